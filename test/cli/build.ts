import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Bundles the command once for a run of the tests, since it then starts several times faster than under tsx. */
export default async function setup({ provide }) {
  // It is kept where it can find its drivers.
  mkdirSync(join(root, "node_modules/.cache"), { recursive: true });
  const bin = mkdtempSync(join(root, "node_modules/.cache/sprag-"));
  await build({
    entryPoints: [join(root, "packages/cli/src/bin.ts")],
    outfile: join(bin, "sprag"),
    bundle: true,
    platform: "node",
    external: ["better-sqlite3", "pg"],
    format: "esm",
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  });
  writeFileSync(join(bin, "package.json"), '{ "type": "module" }');
  provide("commandFolder", bin);
  return () => rmSync(bin, { recursive: true });
}
