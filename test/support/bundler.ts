import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("../..", import.meta.url));

/**
 * Bundles programs, given as paths by name, into a new folder as `name.mjs`. Their libraries are bundled too, since
 * finding and loading hundreds of modules is most of a short process's work. The folder is under node_modules, where
 * the programs find the packages that cannot be bundled.
 */
export async function bundlePrograms(programs) {
  mkdirSync(join(root, "node_modules/.cache"), { recursive: true });
  const folder = mkdtempSync(join(root, "node_modules/.cache/programs-"));
  await build({
    absWorkingDir: root,
    entryPoints: programs,
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    external: ["better-sqlite3", "pg", "esbuild"],
    // Some libraries' CommonJS builds hide their requires from a bundler.
    mainFields: ["module", "main"],
    bundle: true,
    splitting: true,
    platform: "node",
    target: "node20",
    format: "esm",
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  });
  return folder;
}
