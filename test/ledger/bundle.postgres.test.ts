import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { freshStore, scratchFolder } from "../support/stores.js";
import { bundleApp } from "./bundled-app.js";

const banner = {
  js: 'import { createRequire } from "module"; const require = createRequire(import.meta.url);',
};

test.each([
  ["an ES module with no banner", {}],
  ["an ES module with the usual banner", { banner }],
  ["CommonJS", { format: "cjs" }],
])("an application runs from one file, bundled as %s", async (_, options) => {
  const run = await bundleApp(scratchFolder(), options);
  expect(run((await freshStore()).store)).toBe("unverified\n");
});

test("a bundle that leaves pg out says so, and runs once it is installed", async () => {
  const [folder, { store }] = [scratchFolder(), await freshStore()];
  const run = await bundleApp(folder, { external: ["pg"] });
  expect(run(store)).toMatch(/^store_unavailable .*npm install pg/);
  symlinkSync(fileURLToPath(new URL("../../node_modules", import.meta.url)), join(folder, "node_modules"));
  expect(run(store)).toBe("unverified\n");
});
