import { defineConfig } from "tsup";

// The package for downstream services has the names of `sprag/receipts`, with what they need of `core` built in.
// Its `exports` names this build only while it is packed, so that the other workspaces always import the source.
export default defineConfig({
  entry: { index: "../sdk/src/receipts.ts" },
  tsconfig: "../../tsconfig.json",
  dts: { compilerOptions: { baseUrl: "../.." } },
  format: "esm",
  platform: "neutral",
  target: "es2022",
  noExternal: [/^@sprag\//],
  minify: true,
  // Node prints the line that an uncaught error came from.
  esbuildOptions: (options) => Object.assign(options, { lineLimit: 200 }),
  clean: true,
});
