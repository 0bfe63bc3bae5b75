import {
  A_NAME,
  A_SIGNAL,
  A_WAIT,
  checkOptions,
  errorText,
  freezeJson,
  isObject,
  type JsonObject,
  type Requirement,
  SpragError,
} from "@sprag/core";

/** Who is calling, and for what. It comes from the host, never from a model's arguments. */
export interface Context {
  /** A tenant. Nothing in the ledger crosses scopes. It is `"default"` unless set. */
  readonly scope?: string;
  /** One piece of work, such as a ticket or a conversation. It is `"default"` unless set. */
  readonly mission?: string;
  readonly actor?: string;
  /** JSON for rules to read. */
  readonly facts?: object;
  /** Names one operation in its mission. A call under the same key replays its outcome. */
  readonly key?: string;
  /** A framework's id for one call, with its place in the conversation. With the same tool and arguments, it replays. */
  readonly callId?: string;
  /** The accepted obligation whose allowance this call draws on. */
  readonly obligation?: string;
  /** How long to wait for an owner before returning `pending`. */
  readonly waitMs?: number;
  /** Ends a wait, and reaches the tool as `attempt.signal`. */
  readonly signal?: AbortSignal;
}

/** A context that has been checked, with its defaults filled in. */
export interface FullContext extends Context {
  readonly scope: string;
  readonly mission: string;
  readonly facts?: JsonObject;
}

export const DEFAULT_NAME = "default";

export const A_KEY: Requirement = [
  "a string of 1 to 4096 characters",
  (value) => typeof value === "string" && value !== "" && value.length <= 4096 && value.isWellFormed(),
];

const FIELDS: Readonly<Record<keyof Context, Requirement>> = {
  scope: A_NAME,
  mission: A_NAME,
  actor: A_NAME,
  facts: ["an object", isObject],
  key: A_KEY,
  callId: A_KEY,
  obligation: A_NAME,
  waitMs: A_WAIT,
  signal: A_SIGNAL,
};

const NOTHING_SET: Context = Object.freeze({});
/** The contexts that `fullContext` has made. They are frozen, so one check is enough. */
const checked = new WeakSet<Context>();

/** Checks a context, and fills in its defaults. What `overrides` sets wins. @throws SpragError `invalid_context` */
export function fullContext(context: Context = NOTHING_SET, overrides: Context = NOTHING_SET): FullContext {
  if (overrides === NOTHING_SET && checked.has(context)) return context as FullContext;
  for (const given of [context, overrides])
    if (given !== NOTHING_SET) checkOptions("The context", given, FIELDS, [], "invalid_context");
  // Each is read by name, because a spread would miss a class's getters.
  const read = <Name extends keyof Context>(name: Name) => overrides[name] ?? context[name];
  const facts = read("facts");
  const full = Object.freeze({
    scope: read("scope") ?? DEFAULT_NAME,
    mission: read("mission") ?? DEFAULT_NAME,
    actor: read("actor"),
    facts: facts && frozenFacts(facts),
    key: read("key"),
    callId: read("callId"),
    obligation: read("obligation"),
    waitMs: read("waitMs"),
    signal: read("signal"),
  });
  checked.add(full);
  return full;
}

function frozenFacts(facts: object): JsonObject {
  try {
    return freezeJson(facts) as JsonObject;
  } catch (cause) {
    throw new SpragError("invalid_context", `The context's facts must be JSON: ${errorText(cause)}`, {
      cause,
    });
  }
}
