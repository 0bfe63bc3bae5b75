import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import ts from "typescript";
import { beforeAll, expect, test } from "vitest";
import { bundled } from "../support/bundle.js";
import { scratchFolder } from "../support/stores.js";
import { LATE_APPROVALS } from "./late-approvals.js";

const run = promisify(execFile);
const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const workerIn = (code) => /^export const work =.*/ms.exec(code)?.[0];
const adapterIn = (code) => /governTool } from "(.*)"/.exec(code)?.[1];

const samples = pages.flatMap((page) =>
  [...read(page).matchAll(/^```ts( no-run)?\n(.*?)^```/gms)].map(([, noRun, code], index) => ({
    name: `${page.replace(/\W/g, "-")}-${index + 1}`,
    runs: !noRun,
    written: code,
    code: workerIn(code) ? code + LATE_APPROVALS[adapterIn(code)] : code,
  })),
);

const runnable = samples.filter(({ runs }) => runs);

// The folder has the project's settings and packages, so that a sample compiles there as it would in the checkout.
const folder = join(tmpdir(), `sprag-samples-${randomUUID()}`);
const pathOf = (name) => join(folder, `${name}.ts`);
const config = {
  extends: join(root, "tsconfig.json"),
  include: ["*.ts"],
  compilerOptions: { noUnusedLocals: false },
};

beforeAll(() => {
  mkdirSync(folder);
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  for (const { name, code } of [...samples, { name: "types", code: read("test/docs/types.ts") }])
    writeFileSync(pathOf(name), code);
  return () => rmSync(folder, { recursive: true });
});
const program = bundled(...runnable.map(({ name }) => pathOf(name)));

test("every sample type-checks, and so do the claims about types in types.ts", { timeout: 180_000 }, () => {
  expect(samples.length).toBeGreaterThan(10);
  const { fileNames, options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, folder);
  expect(fileNames).toHaveLength(samples.length + 1);
  const host = ts.createCompilerHost(options);
  const compiler = ts.createProgram(fileNames, options, {
    ...host,
    jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
  });
  // Only the samples: checking the packages that they import takes far longer, and `npm run typecheck` does that.
  const found = fileNames
    .map((name) => compiler.getSourceFile(name))
    .flatMap((file) => [...compiler.getSyntacticDiagnostics(file), ...compiler.getSemanticDiagnostics(file)]);
  expect(ts.formatDiagnostics([...errors, ...found], host)).toBe("");
});

test.each(runnable)("$name runs, and prints what it says", async ({ name, code }) => {
  const { stdout } = await run(process.execPath, [program(name)], {
    cwd: scratchFolder(),
    env: { ...process.env, FORCE_COLOR: "0" },
  });
  const lines = stdout.split("\n");
  for (const [, promised] of code.matchAll(/\/\/ → (.*)/g)) {
    const at = lines.findIndex((line) => line.startsWith(promised));
    expect(at, `"${promised}" in:\n${stdout}`).not.toBe(-1);
    lines.splice(0, at + 1);
  }
});

test.each(Object.keys(LATE_APPROVALS))("a late approval with %s takes under 20 lines", (adapter) => {
  const { written } = samples.find(({ written }) => workerIn(written) && adapterIn(written) === adapter);
  expect(workerIn(written).split("\n").length).toBeLessThan(20);
});

test.each(pages.slice(1))("the README leads to %s", (page) => {
  expect(read("README.md")).toContain(`](${page})`);
});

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
