import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildHook } from "../../packages/cli/build-hook.js";
import { bundlePrograms } from "../support/bundler.js";

/** Bundles the command once for a run of the tests, since it then starts several times faster than under tsx. */
export default async function setup({ provide }) {
  const folder = await bundlePrograms({ sprag: "packages/cli/src/bin.ts" });
  await buildHook(folder);
  symlinkSync("sprag.mjs", join(folder, "sprag"));
  provide("commandFolder", folder);
  return () => rmSync(folder, { recursive: true });
}
