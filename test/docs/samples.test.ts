import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";

const run = promisify(execFile);
const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const samples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ts( no-run)?\n(.*?)^```/gms)].map(([, noRun, code], index) => ({
    name: `${page.replace(/\W/g, "-")}-${index + 1}`,
    runs: !noRun,
    code,
  })),
);

const manifest = JSON.parse(read("package.json"));
let folder: string;

// Under node_modules, so that a sample finds the packages that it imports.
beforeAll(async () => {
  mkdirSync(join(root, "node_modules/.cache"), { recursive: true });
  folder = mkdtempSync(join(root, "node_modules/.cache/samples-"));
  for (const { name, code } of samples) writeFileSync(join(folder, `${name}.ts`), code);
  writeFileSync(join(folder, "types.ts"), read("test/docs/types.ts"));
  const config = {
    extends: join(root, "tsconfig.json"),
    include: ["*.ts"],
    exclude: [],
    compilerOptions: { noUnusedLocals: false },
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  await build({
    entryPoints: samples.filter(({ runs }) => runs).map(({ name }) => join(folder, `${name}.ts`)),
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    alias: Object.fromEntries(
      readdirSync(join(root, "packages/sdk/src")).map((file) => [
        `sprag/${file}`.replace(/(\/index)?\.ts$/, ""),
        join(root, "packages/sdk/src", file),
      ]),
    ),
    external: Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }),
    bundle: true,
    splitting: true,
    platform: "node",
    target: "node20",
    format: "esm",
  });
  return () => rmSync(folder, { recursive: true });
});

test("every sample type-checks, and so do the claims about types in types.ts", {
  timeout: 180_000,
}, async () => {
  expect(samples.length).toBeGreaterThan(10);
  const { stdout } = await run(process.execPath, [
    join(root, "node_modules/typescript/bin/tsc"),
    "-p",
    folder,
  ]).catch((error) => ({
    stdout: error.stdout || error.message,
  }));
  expect(stdout).toBe("");
});

test.each(samples.filter(({ runs }) => runs))(
  "$name runs, and prints what it says",
  async ({ name, code }) => {
    const { stdout } = await run(process.execPath, [join(folder, `${name}.mjs`)], {
      cwd: scratchFolder(),
      env: { ...process.env, FORCE_COLOR: "0" },
    });
    const lines = stdout.split("\n");
    for (const [, promised] of code.matchAll(/\/\/ → (.*)/g)) {
      const at = lines.findIndex((line) => line.startsWith(promised));
      expect(at, `"${promised}" in:\n${stdout}`).not.toBe(-1);
      lines.splice(0, at + 1);
    }
  },
);

test.each(pages)("the links of %s lead somewhere", (page) => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, file, anchor]) => {
      const path = file ? join(dirname(page), file) : page;
      return !existsSync(join(root, path)) || (anchor && !anchorsOf(path).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test.each([
  ["packages/core/src/errors.ts", 30],
  ["packages/core/src/reason.ts", 15],
])("docs/errors.md has every code of %s", (source, atLeast) => {
  const codes = [...read(source).matchAll(/^ {2}\| "(\w+)"/gm)].map(([, code]) => code);
  expect(codes.length).toBeGreaterThan(atLeast);
  expect(codes.filter((code) => !read("docs/errors.md").includes(`\`${code}\``))).toEqual([]);
});
