import { existsSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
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
import { A_COMMAND, mainFolder } from "./contract/compile.js";
import { projectOf } from "./resources/copies/project.js";
import { directory } from "./resources/directory/index.js";
import { type GitRepositoryOptions, gitRepository } from "./resources/git/index.js";
import { workTreeOf } from "./resources/git/project.js";
import { type HttpObjectOptions, httpObject } from "./resources/http-object.js";
import { jsonDocument } from "./resources/json-document.js";
import type { ResourceProvider } from "./resources/resource.js";
import { sqliteFile } from "./resources/sqlite-file.js";
import { siteFolder } from "./root/root.js";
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

/** Which project a contract's first folder follows. */
export interface ProjectChoice {
  /** The root, whose earlier choice stands. */
  readonly root?: string;
  /** The folder that the user named. */
  readonly from?: string;
  /** For a new root, where neither the user nor the contract names one. */
  readonly otherwise?: string;
}

const MAX_BYTES = 1024 * 1024;

const PROVIDERS = new Map<string, (options: JsonObject) => ResourceProvider<unknown>>([
  ["directory", directory],
  ["gitRepository", (options) => gitRepository(options as unknown as GitRepositoryOptions)],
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

const specOf = (spec: unknown) => (isObject(spec) ? spec : { kind: spec }) as JsonObject;

/** The first folder's settings, once it is tied to its project. A new root takes a git work tree as a repository. */
async function withProject(name: string, spec: JsonObject, { root, from, otherwise }: ProjectChoice) {
  const site = root === undefined ? undefined : siteFolder(root, name);
  const followed = site === undefined ? undefined : projectOf(site);
  const isNew = !followed && !(site !== undefined && existsSync(join(site, "blobs.db")));
  const project =
    from ?? (spec.from === undefined ? (followed?.from ?? (isNew ? otherwise : undefined)) : undefined);
  if (project === undefined) return spec;
  const isRepository = isNew
    ? spec.kind === "gitRepository" ||
      (existsSync(project) && (await workTreeOf(project)) === realpathSync(project))
    : followed?.kind === "gitRepository";
  const { follow = true, ...rest } = spec;
  return { ...rest, from: resolve(project), ...(isRepository ? { kind: "gitRepository" } : { follow }) };
}

function providerOf(name: string, { kind, ...given }: JsonObject, folder: string) {
  const provider = PROVIDERS.get(String(kind));
  if (!provider) throw new Error(`resources.${name} needs a kind: ${[...PROVIDERS.keys()].join(", ")}.`);
  const options: Record<string, Json> = { ...given };
  if (typeof given.from === "string") options.from = resolve(folder, given.from);
  // An export would otherwise carry an agent's hooks and settings into the project's repository.
  const { ignore = [] } = given;
  if (kind === "directory" && Array.isArray(ignore)) options.ignore = [...ignore, ".git"];
  return provider(options);
}

/**
 * Reads a contract file, in YAML or JSON. With no `path` there are no terms.
 *
 * @throws SpragError `invalid_contract`. The contract's own keys are checked by `openRuns`.
 */
export async function loadContract(
  path: string | undefined,
  choice: ProjectChoice = {},
): Promise<ContractFile> {
  try {
    const {
      resources = { workspace: "directory" },
      tools = {},
      timeout,
      maxRepairs,
      keep,
      ...contract
    } = path === undefined ? ({} as JsonObject) : await dataIn(path);
    const folder = path === undefined ? resolve() : dirname(resolve(path));
    const specs = new Map(entriesOf("resources", resources).map(([name, spec]) => [name, specOf(spec)]));
    const first = mainFolder(Object.fromEntries([...specs].map(([name, { kind }]) => [name, String(kind)])));
    if (first !== undefined)
      specs.set(first, await withProject(first, specs.get(first) as JsonObject, choice));
    else if (choice.from !== undefined) throw new Error("It has no directory to import into.");
    for (const [name, tool] of entriesOf("tools", tools)) {
      const problem = /^[a-z][\w-]{0,63}$/i.test(name)
        ? optionsProblem(tool, { command: A_COMMAND, timeout: A_DURATION }, ["command"])
        : "needs a name of letters, digits, - and _.";
      if (problem) throw new Error(`tools.${name} ${problem}`);
    }
    const providers = [...specs].map(([name, spec]) => [name, providerOf(name, spec, folder)]);
    const options = { resources: Object.fromEntries(providers), contract, timeout, maxRepairs, keep };
    return { options, tools, folder } as unknown as ContractFile;
  } catch (cause) {
    if (cause instanceof SpragError && cause.code === "resource_unavailable") throw cause;
    throw new SpragError("invalid_contract", `${path}: ${errorText(cause)}`, { cause });
  }
}
