import { defineConfig } from "tsup";

// The package for downstream services has the names of `sprag/receipts`, with what they need of `core` built in.
// Its `exports` names this build only while it is packed, so that the other workspaces always import the source.
export default defineConfig({
  entry: { index: "../sdk/src/receipts.ts" },
  tsconfig: "../../tsconfig.json",
  dts: true,
  format: "esm",
  platform: "neutral",
  target: "es2022",
  noExternal: [/^@sprag\//],
  treeshake: true,
  clean: true,
});
