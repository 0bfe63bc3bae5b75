import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { errorText, formatPath, type Json } from "@sprag/core";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { parseDocument } from "../resources/json-document.js";
import type { Paths } from "../resources/resource.js";
import { argvOf, runCommand } from "../system/command.js";
import { codeOf, readPlainFile } from "../system/disk.js";
import type { CommandCheck, FunctionCheck, SchemaCheck, SealedCandidate, SqlCheck } from "./types.js";

/** Why a check failed, as the rest of a sentence. */
export interface Failure {
  readonly problem: string;
  readonly output?: string;
}

/** `run` starts a command on the copy. */
export type Examine = (candidate: SealedCandidate, run: typeof runCommand) => Promise<Failure | undefined>;

const MAX_DOCUMENT_BYTES = 16 * 1024 * 1024;
const MAX_ISSUES = 10;

const folderOf = (paths: Paths) => dirname(Object.values(paths)[0] as string);

/** How a child process finds each resource, and nothing around them. */
export function pathVariables(paths: Paths): Record<string, string> {
  return Object.fromEntries([
    ...Object.entries(paths).map(([name, path]) => [`SPRAG_PATH_${name.toUpperCase()}`, path]),
    // In a copy that has no repository, `git reset --hard` would climb to any that lies above.
    ["GIT_CEILING_DIRECTORIES", dirname(folderOf(paths))],
  ]);
}

/** A check may run code that the agent wrote, so it is not handed the host's credentials. */
function plainEnvironment(): NodeJS.ProcessEnv {
  const { PATH, HOME, LANG, TMPDIR } = process.env;
  return { PATH, HOME, LANG, TMPDIR };
}

export function functionCheck(check: FunctionCheck): Examine {
  return async (candidate) => {
    const verdict: unknown = await check.run(candidate);
    if (verdict === true) return undefined;
    if (typeof verdict === "string") return { problem: `failed: ${verdict}` };
    return { problem: verdict === false ? "failed." : `gave ${typeof verdict}, and only true passes.` };
  };
}

export function commandCheck({ command, env }: CommandCheck, folder: string | undefined): Examine {
  return async ({ paths, signal }, run) => {
    const { failure, output } = await run(argvOf(command), {
      cwd: folder === undefined ? folderOf(paths) : paths[folder],
      env: { ...plainEnvironment(), ...env, ...pathVariables(paths) },
      signal,
    });
    return failure === undefined ? undefined : { problem: `${failure}.`, output };
  };
}

/** A query cannot be interrupted, and a run can define a view that never ends. So it gets a process of its own. */
const QUERY = `
const [driver, path, sql] = process.argv.slice(1);
try {
  const rows = [];
  for (const row of new (require(driver))(path, { readonly: true }).prepare(sql).raw().iterate()) {
    rows.push(row.map((value) => (Buffer.isBuffer(value) ? { blob: value.length } : value)));
    if (rows.length > 5) break;
  }
  console.log(JSON.stringify(rows));
} catch (error) {
  console.log(error.message);
  process.exitCode = 1;
}`;

export function sqlCheck({ sql, equals }: SqlCheck, resource: string): Examine {
  const driver = createRequire(import.meta.url).resolve("better-sqlite3");
  const wanted = JSON.stringify(equals === undefined ? [] : [[equals]]);
  return async ({ paths, signal }) => {
    const { failure, output } = await runCommand(
      [
        process.execPath,
        "--input-type=commonjs",
        "--eval",
        QUERY,
        "--",
        driver,
        paths[resource] as string,
        sql,
      ],
      { env: {}, signal },
    );
    if (failure !== undefined) return { problem: `could not query ${resource}: ${output.trim() || failure}` };
    if (output.trim() === wanted) return undefined;
    const must = equals === undefined ? "no rows" : JSON.stringify(equals);
    return { problem: `needs this to give ${must}: ${sql}\nIts first rows are: ${output.trim()}` };
  };
}

export function isStandardSchema(value: unknown): value is StandardSchemaV1 {
  return typeof Object(value)["~standard"]?.validate === "function";
}

async function validatorOf(schema: SchemaCheck["schema"]): Promise<(value: Json) => Promise<string[]>> {
  if (isStandardSchema(schema)) {
    return async (value) => {
      const { issues } = await schema["~standard"].validate(value);
      if (issues?.length === 0) return ["it was refused"];
      return (issues ?? []).map(({ path = [], message }) => {
        const keys = path.map((step) => (typeof step === "object" ? step.key : step));
        return `${formatPath(keys.map((key) => (typeof key === "number" ? key : String(key))))}: ${message}`;
      });
    };
  }
  const { Ajv2020 } = await import("ajv/dist/2020.js");
  // An unknown keyword or format is refused, since it would check nothing.
  const validate = new Ajv2020({ allErrors: true, strictTypes: false, strictTuples: false }).compile(schema);
  if ("$async" in validate) throw new Error("$async is not supported.");
  return async (value) =>
    validate(value)
      ? []
      : (validate.errors ?? []).map(({ instancePath, message }) => `${instancePath}: ${message}`);
}

export async function schemaCheck({ schema, path = "" }: SchemaCheck, resource: string): Promise<Examine> {
  const issuesOf = await validatorOf(schema);
  const label = join(resource, path);
  return async ({ paths }) => {
    let value: Json;
    try {
      value = parseDocument(readPlainFile(join(paths[resource] as string, path), MAX_DOCUMENT_BYTES));
    } catch (error) {
      return {
        problem: `needs ${label} to be JSON: ${codeOf(error) === "ENOENT" ? "it is missing." : errorText(error)}`,
      };
    }
    const issues = (await issuesOf(value)).slice(0, MAX_ISSUES).map((issue) => issue.replace(/^: /, ""));
    return issues.length > 0
      ? { problem: `needs ${label} to fit its schema. ${issues.join("; ")}` }
      : undefined;
  };
}
