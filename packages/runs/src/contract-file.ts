import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import {
  A_DURATION,
  type Duration,
  errorText,
  freezeJson,
  isObject,
  type Json,
  type JsonObject,
  optionsProblem,
  SpragError,
} from "@sprag/core";
import { parseDocument } from "yaml";
import { A_COMMAND } from "./contract/compile.js";
import { directory } from "./resources/directory/index.js";
import { type HttpObjectOptions, httpObject } from "./resources/http-object.js";
import { jsonDocument } from "./resources/json-document.js";
import type { ResourceProvider } from "./resources/resource.js";
import { sqliteFile } from "./resources/sqlite-file.js";
import type { RunsOptions } from "./settings.js";

/** A program that a run may have called after its promotion. */
export interface CommandTool {
  readonly command: string | readonly string[];
  readonly timeout?: Duration;
}

/** A contract file: the contract's own keys, and beside them those options of `openRuns` that are plain data. */
export interface ContractFile {
  readonly options: Omit<RunsOptions, "root" | "tools" | "scope">;
  readonly tools: Readonly<Record<string, CommandTool>>;
  /** Where the file is. Its paths and its tools start from there. */
  readonly folder: string;
}

const MAX_BYTES = 1024 * 1024;

const PROVIDERS = new Map<string, (options: JsonObject) => ResourceProvider<unknown>>([
  ["directory", directory],
  ["sqliteFile", sqliteFile],
  ["jsonDocument", jsonDocument],
  ["httpObject", (options) => httpObject(options as unknown as HttpObjectOptions)],
]);

async function dataIn(path: string): Promise<JsonObject> {
  if (statSync(path).size > MAX_BYTES) throw new Error("It is larger than 1 MiB.");
  const content = await readFile(path);
  if (content.includes(0)) throw new Error("It is not UTF-8. Save it as UTF-8.");
  const text = new TextDecoder("utf-8", { fatal: true }).decode(content).replace(/\r\n?/g, "\n");
  const document = parseDocument(text);
  const [mistake] = [...document.errors, ...document.warnings];
  const hint = /^\s*\/[/*]/m.test(text) ? " A comment starts with #." : "";
  if (mistake) throw new Error(`${mistake.message.split("\n")[0]?.replace(/:$/, ".")}${hint}`);
  const data = freezeJson(document.toJS());
  if (!isObject(data))
    throw new Error("It must be a map of keys, such as protectedPaths. For no terms, write {}.");
  return data as JsonObject;
}

function entriesOf(key: string, value: unknown): [string, unknown][] {
  if (!isObject(value)) throw new Error(`${key} must be a map, by name.`);
  return Object.entries(value);
}

function providerOf(name: string, spec: unknown, folder: string, project: string | undefined) {
  const { kind, ...given } = (isObject(spec) ? spec : { kind: spec }) as JsonObject;
  const provider = PROVIDERS.get(String(kind));
  if (!provider) throw new Error(`resources.${name} needs a kind: ${[...PROVIDERS.keys()].join(", ")}.`);
  const options: Record<string, Json> = { ...given };
  if (typeof given.from === "string") options.from = resolve(folder, given.from);
  if (project !== undefined) options.from = project;
  // An export would otherwise carry an agent's hooks and settings into the project's repository.
  const { ignore = [] } = given;
  if (kind === "directory" && Array.isArray(ignore)) options.ignore = [...ignore, ".git"];
  return provider(options);
}

/**
 * Reads a contract file, in YAML or JSON. `project` is a folder for its first directory to start from.
 *
 * @throws SpragError `invalid_contract`. The contract's own keys are checked by `openRuns`.
 */
export async function loadContract(path: string, project?: string): Promise<ContractFile> {
  try {
    const {
      resources = { workspace: "directory" },
      tools = {},
      timeout,
      maxRepairs,
      keep,
      ...contract
    } = await dataIn(path);
    const folder = dirname(resolve(path));
    const specs = entriesOf("resources", resources);
    const [first] = specs.find(([, spec]) => (isObject(spec) ? spec.kind : spec) === "directory") ?? [];
    if (first === undefined && project !== undefined) throw new Error("It has no directory to import into.");
    for (const [name, tool] of entriesOf("tools", tools)) {
      const problem = /^[a-z][\w-]{0,63}$/i.test(name)
        ? optionsProblem(tool, { command: A_COMMAND, timeout: A_DURATION }, ["command"])
        : "needs a name of letters, digits, - and _.";
      if (problem) throw new Error(`tools.${name} ${problem}`);
    }
    const providers = specs.map(([name, spec]) => [
      name,
      providerOf(name, spec, folder, name === first ? project : undefined),
    ]);
    const options = { resources: Object.fromEntries(providers), contract, timeout, maxRepairs, keep };
    return { options, tools, folder } as unknown as ContractFile;
  } catch (cause) {
    throw new SpragError("invalid_contract", `${path}: ${errorText(cause)}`, { cause });
  }
}
