import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, Option } from "commander";
import ts from "typescript";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";
import { reportCommands } from "./commands.js";
import { reportDeclarations } from "./declarations.js";

const SOURCES = {
  index: 'export { open, Store } from "./store.js"; export * as field from "./field.js";',
  field: "export const size = () => 1;",
  store: `
    interface Deep { ms: number }
    interface Options { wait?: Deep }
    interface Unused { a: 1 }
    /** Opens. */
    export function open(options: Options) { return { id: "a" }; }
    export class Store { private cache = 1; close(): void {} }`,
};

function reportWith(from = "", to = "") {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(SOURCES))
    writeFileSync(join(folder, `${name}.ts`), text.replace(from, to));
  const options = { strict: true, noLib: true, types: [], module: ts.ModuleKind.ESNext };
  return reportDeclarations({ sample: join(folder, "index.ts") }, options);
}

test.each([
  ["a removed export", "{ open, Store }", "{ open }"],
  ["a class that is now only a type", "{ open, Store }", "{ open, type Store }"],
  ["a member of a type that is not exported", "ms: number", "ms: string"],
  ["an option that is now required", "wait?", "wait"],
  ["an inferred result", 'id: "a"', "id: 1"],
  ["a method", "close()", "end()"],
  ["a member of a namespace", "() => 1", '() => ""'],
])("the report shows %s", (_, from, to) => {
  expect(reportWith(from, to)).not.toEqual(reportWith());
});

test.each([
  ["a comment", "Opens.", "Opens a store."],
  ["a private member", "cache", "memo"],
  ["a type that nothing public reaches", "a: 1", "a: 2"],
  ["the order of exports", "{ open, Store }", "{ Store, open }"],
])("the report ignores its folder, and %s", (_, from, to) => {
  expect(reportWith(from, to)).toEqual(reportWith());
});

test("the report has each command's arguments and flags", () => {
  const program = new Command("sprag");
  program
    .command("store")
    .command("move <to> [rest...]", { hidden: true })
    .addOption(new Option("--from <file>").env("FROM").default("a.db"))
    .requiredOption("--as <name>");
  expect(reportCommands(program)).toContain(
    'sprag store move\n  <to>\n  [rest...]\n  --as <name>  (required)\n  --from <file>  (env FROM; default "a.db")\n',
  );
});
