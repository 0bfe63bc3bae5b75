// Builds the hook as a program of its own: a bundle of it and its libraries, and the small file that starts that.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin } from "esbuild";

const root = fileURLToPath(new URL("../..", import.meta.url));

// CommonJS, because Node 20 can cache the code of a script, and not that of a module.
const SCRIPT: BuildOptions = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  outExtension: { ".js": ".cjs" },
};

/** Through `import { z }` esbuild keeps all of zod, with every language's messages. */
const onlyUsedZod: Plugin = {
  name: "only-used-zod",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace('import { z } from "zod"', 'import * as z from "zod"'),
      loader: "ts",
    })),
};

/** esbuild runs a module that is only required when it is asked for, so only a shell command pays for the parser. */
const shellOnDemand: Plugin = {
  name: "shell-on-demand",
  setup: (bundler) =>
    bundler.onLoad({ filter: /shell.src.load-shell\.ts$/ }, () => ({
      contents: 'export const loadShell = () => require("./script.js");',
      loader: "ts",
    })),
};

export async function buildHook(outdir: string): Promise<void> {
  const { metafile } = await build({
    ...SCRIPT,
    entryPoints: ["packages/cli/src/hook/main.ts"],
    entryNames: "sprag-hook-[hash]",
    outdir,
    external: ["better-sqlite3", "pg"],
    mainFields: ["module", "main"],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
    banner: { js: '(function (require, __filename) {"use strict";' },
    footer: { js: "})" },
    legalComments: "none",
    minify: true,
    metafile: true,
    plugins: [shellOnDemand, onlyUsedZod],
  });
  await build({
    ...SCRIPT,
    entryPoints: { "sprag-hook": "packages/cli/src/hook/start.ts" },
    outdir,
    define: { BUNDLE: JSON.stringify(basename(String(Object.keys(metafile.outputs)[0]))) },
  });
  writeFileSync(join(outdir, "sprag-hook.licenses.txt"), licensesOf(Object.keys(metafile.inputs)));
}

/** The licence of each library that the bundle has a copy of. */
function licensesOf(inputs: readonly string[]): string {
  const folders = new Set(inputs.flatMap((input) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const texts = [...folders].sort().map((folder) => {
    const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
    if (!file) throw new Error(`${folder} has no licence file, so the hook cannot carry a copy of it.`);
    return `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(root, folder, file), "utf8")}`;
  });
  return texts.join("\n\n");
}
