import { copyFileSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { defineConfig } from "tsup";

const subpaths = readdirSync("packages/sdk/src").map((file) => [
  basename(file, ".ts"),
  `packages/sdk/src/${file}`,
]);

// One build with shared chunks, so that every subpath sees the same SpragError class.
export default defineConfig({
  entry: { ...Object.fromEntries(subpaths), cli: "packages/cli/src/bin.ts" },
  dts: { entry: Object.fromEntries(subpaths) },
  format: "esm",
  target: "node20",
  splitting: true,
  noExternal: [/^@sprag\//],
  removeNodeProtocol: false,
  clean: true,
  onSuccess: async () => copyFileSync("packages/policy/policy.schema.json", "dist/policy.schema.json"),
});
