import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { defineConfig } from "tsup";
import { buildHook } from "./packages/cli/build-hook.js";
import { buildPages } from "./packages/console/src/pages.js";

const subpaths = readdirSync("packages/sdk/src").map((file) => [
  basename(file, ".ts"),
  `packages/sdk/src/${file}`,
]);

const pages = await buildPages();

// One build with shared chunks, so that every subpath sees the same SpragError class.
export default defineConfig(({ outDir = "dist" }) => ({
  entry: { ...Object.fromEntries(subpaths), cli: "packages/cli/src/bin.ts" },
  dts: { entry: Object.fromEntries(subpaths) },
  format: "esm",
  target: "node20",
  splitting: true,
  noExternal: [/^@sprag\//],
  removeNodeProtocol: false,
  clean: true,
  esbuildPlugins: [
    {
      // From source, the console bundles its pages on first use. The package holds the result instead.
      name: "console-pages",
      setup: (build) =>
        build.onLoad({ filter: /packages.console.src.pages\.ts$/ }, () => ({
          contents: `export const buildPages = async () => (${JSON.stringify(pages)});`,
        })),
    },
  ],
  async onSuccess() {
    copyFileSync("packages/policy/policy.schema.json", `${outDir}/policy.schema.json`);
    writeFileSync(`${outDir}/verify.html`, pages.verifier.html);
    await buildHook(outDir);
  },
}));
