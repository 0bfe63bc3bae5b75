import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { beforeAll } from "vitest";

const root = fileURLToPath(new URL("../..", import.meta.url));
const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

/**
 * Bundles programs once for a test file, so that each process starts quickly. It returns a function from a program's
 * name to its path. They lie under node_modules, to find the packages that they import.
 */
export function bundled(...programs) {
  let folder: string;
  beforeAll(async () => {
    mkdirSync(join(root, "node_modules/.cache"), { recursive: true });
    folder = mkdtempSync(join(root, "node_modules/.cache/programs-"));
    await build({
      entryPoints: Object.fromEntries(programs.map((path) => [basename(path, ".ts"), join(root, path)])),
      outdir: folder,
      outExtension: { ".js": ".mjs" },
      external: Object.keys({ ...dependencies, ...devDependencies }),
      bundle: true,
      splitting: true,
      platform: "node",
      target: "node20",
      format: "esm",
    });
    return () => rmSync(folder, { recursive: true });
  });
  return (name) => join(folder, `${name}.mjs`);
}
