import type { Duration } from "@sprag/core";
import type { Breaker, EffectSelector, Limit, Origin, Policy, Rule, StateSpec, Step } from "./types.js";

/** What one value in a policy must be. The description is shown by editors of a policy file. */
export type Shape = { readonly required?: boolean; readonly description?: string } & (
  | { readonly kind: "name" | "tool" | "text" | "flag" | "count" | "positive" | "duration" | "effect" }
  | { readonly kind: "choice"; readonly of: readonly string[] }
  | FunctionShape
  | { readonly kind: "list" | "record"; readonly of: Shape }
  | { readonly kind: "object"; readonly keys: Readonly<Record<string, Shape>> }
);

/** A function in code, and CEL text in a file. `or` is a plain value that may stand in its place. */
export interface FunctionShape {
  readonly kind: "function";
  readonly gives: "flag" | "count" | "key" | "names";
  readonly or?:
    | { readonly kind: "count" }
    | { readonly kind: "choice"; readonly of: readonly string[] }
    | { readonly kind: "list"; readonly of: Shape };
}

/** The shapes that fit a type. It makes the compiler refuse a key that only the type or only the shape has. */
type ShapeOf<T> = { description?: string } & ([T] extends [boolean]
  ? { kind: "flag" }
  : [T] extends [number]
    ? { kind: "count" | "positive" }
    : [T] extends [string]
      ? string extends T
        ? { kind: "name" | "tool" | "text" }
        : { kind: "choice"; of: readonly T[] }
      : [T] extends [Duration]
        ? { kind: "duration" }
        : [EffectSelector] extends [T]
          ? { kind: "effect" }
          : [Extract<T, CallableFunction>] extends [never]
            ? ContainerOf<T>
            : FunctionShape);

type ContainerOf<T> = [T] extends [readonly (infer Item)[]]
  ? { kind: "list"; of: ShapeOf<Item> }
  : string extends keyof T
    ? { kind: "record"; of: ShapeOf<T[keyof T]> }
    : { kind: "object"; keys: KeysOf<T> };

type KeysOf<T> = {
  [Key in keyof T]-?: ShapeOf<NonNullable<T[Key]>> &
    (undefined extends T[Key] ? { required?: false } : { required: true });
};

/** Any name fits the open family, so a stray space or comma would make a rule that silently never matches. */
export const EFFECT_PATTERN = [
  /^[^\s,]+$/,
  "must have no space or comma. For several effects, write a list.",
] as const;
export const EXACT_NAME = [
  /^[^\s,*]{1,196}$/,
  'must be an exact name, with no space, comma or "*".',
] as const;
/** Clients let a server's name have spaces. */
export const TOOL_KEY = [
  /^(?=.{1,400}$)(?:[^\s,][^,]*\/)?[^\s,]*[^\s,/]$/,
  'must be a tool, "server/tool" or a glob, with no comma, and no space in the tool.',
] as const;

const name = { kind: "name", required: true } as const;
const effect = {
  kind: "effect",
  required: true,
  description: "An effect's type, a glob, or a list of those.",
} as const;
const action = { kind: "choice", of: ["allow", "ask", "deny"] } as const;
const names = { kind: "list", of: { kind: "name" } } as const;
const per = (...of: string[]): FunctionShape => ({
  kind: "function",
  gives: "key",
  or: { kind: "choice", of },
});

const RULE: KeysOf<Rule> = {
  name,
  effect,
  when: { kind: "function", gives: "flag" },
  action: { ...action, required: true, description: "deny beats ask, and ask beats allow, in any order." },
  message: { kind: "text", description: "Shown to the model or the owner." },
  quorum: { kind: "positive", description: "With ask: how many different owners must approve." },
  approvers: {
    kind: "function",
    gives: "names",
    or: names,
    description: "With ask: the owners or groups who may approve, as a list, or CEL that names them.",
  },
  expires: { kind: "duration", description: "With ask: how long its request waits." },
  escalate: {
    kind: "object",
    keys: { after: { kind: "duration", required: true }, to: { ...names, required: true } },
    description: "With ask: who may approve too, once the request has waited that long.",
  },
  onlyNarrows: { kind: "flag", description: "The default still applies where only such rules match." },
};

const ORIGIN: KeysOf<Origin> = {
  name,
  effect,
  params: {
    ...names,
    required: true,
    description: "Params, with dots and * for what is nested: methods.*.id.",
  },
  from: {
    ...names,
    required: true,
    description: "The sources that each value must have appeared in: user, a tool, server/tool or a glob.",
  },
  otherwise: { kind: "choice", of: ["ask", "block"], description: "It is ask unless set." },
  compare: {
    kind: "choice",
    of: ["value", "host"],
    description: "With host, a URL passes if its host has appeared.",
  },
  message: { kind: "text", description: "Added to the reason that the model or the owner is shown." },
};

const LIMIT: KeysOf<Limit> = {
  name,
  effect,
  max: { kind: "function", gives: "count", or: { kind: "count" }, required: true },
  window: { kind: "duration", description: "A rolling window. Without one, the limit is for all time." },
  per: per("mission", "actor", "target"),
  amount: { kind: "function", gives: "count" },
  message: { kind: "text", description: "What the model is told when the limit blocks a call." },
};

const BREAKER: KeysOf<Breaker> = {
  name,
  effect,
  failures: {
    kind: "positive",
    required: true,
    description: "How many errors and mismatches in a row open it.",
  },
  coolDown: { kind: "duration", required: true },
  per: per("mission", "actor", "target"),
  refusals: { kind: "flag", description: "Whether a tool's plain refusal counts as a failure." },
};

const STATE: KeysOf<StateSpec> = {
  per: { ...per("mission", "target"), required: true },
  ttl: { kind: "duration" },
  consumeWithin: {
    kind: "duration",
    description: "It needs attention unless a step consumes it within this time.",
  },
};

const STEP: KeysOf<Step> = {
  effect,
  name: { kind: "name" },
  requires: names,
  establishes: names,
  consumes: names,
  trustReply: { kind: "flag", description: "Also establish on a reply that no read confirms." },
  message: { kind: "text", description: "What the model is told when a state that it needs is missing." },
};

/** A policy's keys. The check of a policy, the schema of its file and the compiling of CEL all follow from this. */
export const POLICY_KEYS: Readonly<Record<string, Shape>> = {
  version: {
    kind: "count",
    description: "Shown in receipts. Once a call is decided under it, a worker with a lower one is blocked.",
  },
  default: { ...action, description: "What applies when no rule matches. It is ask unless set." },
  mode: { kind: "choice", of: ["enforce", "observe"] },
  groups: { kind: "record", of: names, description: "Names for lists of owners." },
  admins: {
    ...names,
    description: "Who answers a request that names no approvers, resolves and changes settings.",
  },
  requestTtl: { kind: "duration", description: "How long a request waits. It is a week unless set." },
  approvalTtl: { kind: "duration" },
  retryWindow: {
    kind: "duration",
    description: "How long after an attempt's end the same call counts as a retry. It is an hour unless set.",
  },
  retryLimit: { kind: "count" },
  pass: {
    kind: "list",
    of: { kind: "tool" },
    description: "Tools that only read, as tool, server/tool or a glob. Only deny rules apply to them.",
  },
  readOnly: {
    kind: "list",
    of: { kind: "text" },
    description: "Files that no tool may change, as with this one.",
  },
  keepOut: {
    kind: "list",
    of: { kind: "text" },
    description: "Files that no tool may read or change, as with the ledger.",
  },
  rules: { kind: "list", of: { kind: "object", keys: RULE } },
  origins: { kind: "list", of: { kind: "object", keys: ORIGIN } },
  limits: { kind: "list", of: { kind: "object", keys: LIMIT } },
  breakers: { kind: "list", of: { kind: "object", keys: BREAKER } },
  states: { kind: "record", of: { kind: "object", keys: STATE } },
  steps: { kind: "list", of: { kind: "object", keys: STEP } },
} satisfies KeysOf<Policy>;
