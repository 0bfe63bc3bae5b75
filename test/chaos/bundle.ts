import { readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** One change to one source file, which is made only in a bundle. */
export interface Removal {
  readonly file: string;
  readonly find: string;
  readonly replace: string;
}

/**
 * Bundles a program with the product's source into an empty `folder`, and returns the bundle's path.
 * It throws unless a removal applies exactly once.
 */
export async function bundle(entry: string, folder: string, removal?: Removal): Promise<string> {
  const outfile = join(folder, "bundle.mjs");
  let applied = false;
  await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    external: ["better-sqlite3", "pg-native"],
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    logLevel: "silent",
    plugins: [
      {
        name: "removal",
        setup: (bundler) =>
          bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
            if (!removal || path !== resolve(ROOT, removal.file)) return undefined;
            const parts = readFileSync(path, "utf8").split(removal.find);
            applied = parts.length === 2;
            return { contents: parts.join(removal.replace), loader: "ts" };
          }),
      },
    ],
  });
  if (removal && !applied) {
    throw new Error(`${removal.file} no longer has exactly one \`${removal.find}\`. Update the removal.`);
  }
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return outfile;
}
