import { expect, test } from "vitest";
import {
  againstTheLayers,
  folderCycles,
  impurities,
  layersIn,
  load,
  pastAnEntryPoint,
  undeclared,
} from "./rules.js";
import { browserSources, parse, read, sources, workspaces } from "./sources.js";

const layers = layersIn(read("docs/architecture.md"));
const manifest = JSON.parse(read("package.json"));
const manifestOf = (workspace) => JSON.parse(read(`packages/${workspace}/package.json`));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
const inKernel = (text, name = "a") => parse(`packages/kernel/src/${name}.ts`, text);

test("packages import only what docs/architecture.md says", () => {
  expect([...layers.keys()].toSorted()).toEqual(workspaces.toSorted());
  expect(againstTheLayers(sources, layers)).toEqual([]);
  expect(
    againstTheLayers([inKernel('import type { A } from "@sprag/ledger"; import("sprag/policy");')], layers),
  ).toHaveLength(2);
});

test("packages meet only at their entry points", () => {
  expect(pastAnEntryPoint(sources, manifestOf)).toEqual([]);
  const sneak = inKernel('import "../../core/src/json.js"; export * from "@sprag/core/json";');
  expect(pastAnEntryPoint([sneak], manifestOf)).toHaveLength(2);
});

test("whatever is imported is declared", () => {
  // The build replaces this module with the pages that it makes.
  const shipped = sources.filter(({ path }) => path !== "packages/console/src/pages.ts");
  expect(undeclared(shipped, manifestOf, installed)).toEqual([]);
  expect(undeclared([inKernel('import "vitest"; import "@sprag/cli";')], manifestOf, installed)).toHaveLength(
    2,
  );
});

test("no files load each other in a cycle", () => {
  const cyclesOf = (files) =>
    load(
      files,
      files.map(({ path }) => path),
    ).cycles;
  expect(cyclesOf(sources)).toEqual([]);
  const a = inKernel('export { b } from "./b.js";');
  expect(cyclesOf([a, inKernel('import { a } from "./a.js";', "b")])).toHaveLength(1);
  expect(cyclesOf([a, inKernel('import type { A } from "./a.js";', "b")])).toEqual([]);
});

test("no folders of a package import each other, types included", () => {
  expect(folderCycles([...sources, ...browserSources])).toEqual([]);
  const down = inKernel('import { b } from "./inner/b.js";');
  expect(folderCycles([down, inKernel('import type { C } from "../c.js";', "inner/b")])).toHaveLength(1);
  expect(folderCycles([down, inKernel('import "./d.js";', "inner/b")])).toEqual([]);
});

test("the kernel has no I/O, clock or randomness", () => {
  expect(impurities(sources.filter(({ workspace }) => workspace === "kernel"))).toEqual([]);
  for (const text of [
    'import "node:fs"',
    'import { systemRuntime as time } from "@sprag/core"',
    "Date.now()",
    "new Date()",
    "Math.random()",
    "process.env.TZ",
    "a.localeCompare(b)",
    "async () => 1",
  ])
    expect(impurities([inKernel(text)]), text).toHaveLength(1);
});

test("importing sprag loads no optional peer, and of the packages above the firewall only the built-in effects", () => {
  const loadedBy = (entry) => load(sources, [`packages/sdk/src/${entry}.ts`]).reached;
  const everyday = [
    "sdk",
    "builtins",
    "obligations",
    "audit",
    "runs/src/ledger",
    "firewall",
    ...layers.get("firewall"),
  ];
  const extras = loadedBy("index").filter((name) =>
    name.startsWith("packages/")
      ? !everyday.some((folder) => name.startsWith(`packages/${folder}/`))
      : name in manifest.peerDependencies,
  );
  expect(extras).toEqual([]);
  expect(loadedBy("otel")).toContain("@opentelemetry/api");
});
