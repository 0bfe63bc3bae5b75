import {
  A_COUNT,
  A_DURATION,
  A_FUNCTION,
  A_STRINGS,
  checkOptions,
  digestOf,
  durationMs,
  errorText,
  isObject,
  optionsProblem,
  type Requirement,
  SpragError,
} from "@sprag/core";
import { ancestorMatcher, isPattern, matcher, PATTERNS } from "../resources/patterns.js";
import {
  commandCheck,
  type Examine,
  functionCheck,
  isStandardSchema,
  schemaCheck,
  sqlCheck,
} from "./checks.js";
import type { Check, Contract } from "./types.js";

export type Covers = (resource: string, path: string) => boolean;

export interface CompiledCheck {
  readonly name: string;
  readonly timeoutMs: number;
  readonly message?: string;
  /** The one resource that it looks at. A function or a command is given them all. */
  readonly only?: string;
  readonly examine: Examine;
}

export interface CompiledContract {
  readonly identity: { readonly version: number; readonly digest: string };
  readonly isProtected: Covers;
  readonly leadsToProtected: Covers;
  readonly required: readonly { readonly pattern: string; readonly covers: Covers }[];
  readonly maxChangedFiles: number;
  readonly maxChangedBytes: number;
  readonly isScanned: Covers;
  /** What `secrets.allow` names. */
  readonly allowsSecret: Covers;
  readonly checks: readonly CompiledCheck[];
}

type Kinds = Readonly<Record<string, string>>;
type Fields = Readonly<Record<string, Requirement>>;

const isText = (value: unknown) => typeof value === "string" && value.trim() !== "";
const A_TEXT: Requirement = ["text", isText];
export const A_COMMAND: Requirement = [
  "a line, or a list of a program and its arguments",
  (value) =>
    isText(value) || (Array.isArray(value) && isText(value[0]) && value.every((v) => typeof v === "string")),
];

const CONTRACT: Fields = {
  version: A_COUNT,
  protectedPaths: PATTERNS,
  requiredPaths: PATTERNS,
  maxChangedFiles: A_COUNT,
  maxChangedBytes: A_COUNT,
  secrets: [
    "true, false or { allow: patterns }",
    (value) =>
      typeof value === "boolean" || optionsProblem(value, { allow: PATTERNS }, ["allow"]) === undefined,
  ],
  checks: ["a list of at most 100", (value) => Array.isArray(value) && value.length <= 100],
};

const ANY_CHECK: Fields = {
  name: ["text of 1 to 100 characters", (value) => isText(value) && String(value).length <= 100],
  timeout: A_DURATION,
  message: A_TEXT,
};

const CHECKS: Readonly<Record<string, Fields>> = {
  run: { run: A_FUNCTION },
  command: { command: A_COMMAND, resource: A_TEXT, env: A_STRINGS },
  sql: {
    sql: A_TEXT,
    equals: [
      "text, a number or null",
      (value) => value === null || typeof value === "string" || Number.isFinite(value),
    ],
    resource: A_TEXT,
  },
  schema: {
    schema: ["a Standard Schema or a JSON Schema", (value) => isObject(value) || isStandardSchema(value)],
    resource: A_TEXT,
    path: ["a relative path", isPattern],
  },
};

const invalid = (message: string) => new SpragError("invalid_contract", message);

function covering(patterns: readonly string[], matcherOf = matcher): Covers {
  if (patterns.length === 0) return () => false;
  const matches = matcherOf(patterns);
  return (resource, path) =>
    path === "" ? matches(resource) : matches(path) || matches(`${resource}/${path}`);
}

const namesOfKind = (kinds: Kinds, wanted: readonly string[]) =>
  Object.keys(kinds).filter((name) => wanted.includes(`${kinds[name]}`));

/** The kinds of resource that are folders. Where a root has both, its repository is what a command is meant for. */
function folderKinds(kinds: Kinds): string[] {
  return Object.values(kinds).includes("gitRepository") ? ["gitRepository", "directory"] : ["directory"];
}

/** The folder in which a run's command starts, if there is one. */
export function mainFolder(kinds: Kinds): string | undefined {
  return namesOfKind(kinds, folderKinds(kinds).slice(0, 1))[0];
}

/** The resource that a check names, or else the only one of its kind. */
function resourceFor(check: Check & { resource?: string }, kinds: Kinds, fitting: readonly string[]): string {
  const ofKind = (wanted: readonly string[]) => namesOfKind(kinds, wanted);
  const { resource } = check;
  const found =
    resource === undefined
      ? ofKind(fitting.slice(0, 1))
      : ofKind(fitting).filter((name) => name === resource);
  if (found.length === 1) return found[0] as string;
  const choices = ofKind(fitting).join(", ") || "none";
  throw invalid(
    `The check "${check.name}" needs resource to name a ${fitting.join(" or ")}. This root has: ${choices}.`,
  );
}

async function examinerOf(check: Check, kinds: Kinds): Promise<Pick<CompiledCheck, "only" | "examine">> {
  if ("run" in check) return { examine: functionCheck(check) };
  if ("command" in check) {
    const hasFolder = check.resource !== undefined || mainFolder(kinds) !== undefined;
    return {
      examine: commandCheck(check, hasFolder ? resourceFor(check, kinds, folderKinds(kinds)) : undefined),
    };
  }
  if ("sql" in check) {
    const only = resourceFor(check, kinds, ["sqliteFile"]);
    return { only, examine: sqlCheck(check, only) };
  }
  const only = resourceFor(
    check,
    kinds,
    check.path === undefined ? ["jsonDocument", "httpObject"] : folderKinds(kinds),
  );
  try {
    return { only, examine: await schemaCheck(check, only) };
  } catch (error) {
    throw invalid(`The check "${check.name}" has a schema that cannot be used: ${errorText(error)}`);
  }
}

function checkShape(check: unknown, index: number): void {
  const label = `The contract's checks[${index}]`;
  const [kind, ...others] = Object.keys(CHECKS).filter((key) => isObject(check) && key in check);
  if (kind === undefined || others.length > 0)
    throw invalid(`${label} needs exactly one of: ${Object.keys(CHECKS).join(", ")}.`);
  checkOptions(label, check, { ...ANY_CHECK, ...CHECKS[kind] }, ["name", kind], "invalid_contract");
}

/** Code has no stable text, so a digest covers only that it is there. */
function described(check: Check): unknown {
  if ("run" in check) return { ...check, run: "code" };
  return "schema" in check && isStandardSchema(check.schema) ? { ...check, schema: "code" } : check;
}

/** @throws SpragError `invalid_contract` */
export async function compileContract(contract: Contract, kinds: Kinds): Promise<CompiledContract> {
  checkOptions("The contract", contract, CONTRACT, [], "invalid_contract");
  const { version = 1, protectedPaths = [], requiredPaths = [], secrets = true, checks = [] } = contract;
  const { maxChangedFiles, maxChangedBytes } = contract;
  checks.forEach(checkShape);
  const twin = checks.find(({ name }, index) => checks.findIndex((other) => other.name === name) < index);
  if (twin) throw invalid(`Two checks are named "${twin.name}". Rename one.`);

  const terms = { version, protectedPaths, requiredPaths, maxChangedFiles, maxChangedBytes, secrets };
  const isAllowed = covering(typeof secrets === "object" ? secrets.allow : []);
  return {
    identity: { version, digest: digestOf({ ...terms, checks: checks.map(described) }) },
    isProtected: covering(protectedPaths),
    leadsToProtected: covering(protectedPaths, ancestorMatcher),
    required: requiredPaths.map((pattern) => ({ pattern, covers: covering([pattern]) })),
    maxChangedFiles: maxChangedFiles ?? Number.POSITIVE_INFINITY,
    maxChangedBytes: maxChangedBytes ?? Number.POSITIVE_INFINITY,
    isScanned: (resource, path) => secrets !== false && !isAllowed(resource, path),
    allowsSecret: isAllowed,
    checks: await Promise.all(
      checks.map(async (check) => ({
        name: check.name,
        timeoutMs: durationMs(check.timeout) ?? 60_000,
        message: check.message,
        ...(await examinerOf(check, kinds)),
      })),
    ),
  };
}
