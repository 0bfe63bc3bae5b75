// Writes the report of the public API to api/. With --check it writes nothing, and fails if the report is out of date.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { createTwoFilesPatch } from "diff";
import ts from "typescript";
import { createProgram } from "../../packages/cli/src/program.js";
import { reportCommands } from "./commands.js";
import { reportDeclarations } from "./declarations.js";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const root = fileURLToPath(new URL("../..", import.meta.url));
const folder = join(root, "api");
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile).config,
  ts.sys,
  root,
);

const subpaths = Object.keys(manifest.exports).sort();
const nameOf = (subpath) => `sprag${subpath.slice(1)}`;
const { entries, reached } = reportDeclarations(
  Object.fromEntries(
    subpaths
      .filter((subpath) => manifest.exports[subpath].types)
      .map((subpath) => [
        nameOf(subpath),
        join(root, "packages/sdk/src", `${subpath.slice(2) || "index"}.ts`),
      ]),
  ),
  options,
);
const report = {
  ...Object.fromEntries(
    Object.entries(entries).map(([name, text]) => [`${name.replace("/", "-")}.txt`, text]),
  ),
  "reached.txt": reached,
  "commands.txt": reportCommands(createProgram()),
  "subpaths.txt": `${subpaths.map(nameOf).join("\n")}\n`,
};

mkdirSync(folder, { recursive: true });
const stored = readdirSync(folder).filter((name) => name.endsWith(".txt"));
for (const name of new Set([...Object.keys(report), ...stored])) {
  const path = join(folder, name);
  const before = stored.includes(name) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n") : "";
  const after = report[name] ?? "";
  if (before === after) continue;
  if (check) {
    console.log(createTwoFilesPatch(`api/${name}`, `api/${name}`, before, after, "committed", "now"));
    process.exitCode = 1;
  } else if (name in report) writeFileSync(path, after);
  else rmSync(path);
}
if (process.exitCode)
  console.error("The public API has changed. If that is meant, run `npm run api` and commit api/.");
