import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";
import { bundleApp } from "./bundled-app.js";

/** Where the installed driver has its binary. Version 12 compiles one, and 13 ships several. */
function binaryPath() {
  new Database(":memory:").close();
  const loaded = Object.keys(createRequire(import.meta.url).cache);
  return loaded.map((path) => /better-sqlite3\/.*\.node$/.exec(path)?.[0]).find(Boolean);
}

test("a SQLite driver that is missing, not built or built for something else gets one line with the fix", async () => {
  const folder = scratchFolder();
  const run = await bundleApp(folder);
  const install = (path) =>
    cpSync(
      fileURLToPath(new URL(`../../node_modules/${path}`, import.meta.url)),
      join(folder, "node_modules", path),
      {
        recursive: true,
      },
    );
  const refusal = (cause) =>
    new RegExp(`^store_unavailable .*${cause}.*npm install better-sqlite3@1[23].*\\n$`);
  expect(run(":memory:")).toMatch(refusal("Cannot find module"));

  for (const path of ["better-sqlite3/package.json", "better-sqlite3/lib", "bindings", "file-uri-to-path"])
    install(path);
  expect(run(":memory:")).toMatch(
    refusal("(Could not locate the bindings|Cannot find module .*better_sqlite3.node)"),
  );

  const binary = binaryPath();
  mkdirSync(join(folder, "node_modules", binary, ".."), { recursive: true });
  writeFileSync(join(folder, "node_modules", binary), "for another machine\n".repeat(100));
  expect(run(":memory:")).toMatch(refusal(binary));

  install(binary);
  expect(run(":memory:")).toBe("unverified\n");
});
