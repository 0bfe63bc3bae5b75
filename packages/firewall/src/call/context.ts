import { errorText, freezeJson, isObject, type JsonObject, SpragError } from "@sprag/core";
import { A_NAME, A_WAIT, checkFields, type Requirement } from "../arguments.js";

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

const FIELDS: Readonly<Record<keyof Context, Requirement>> = {
  scope: A_NAME,
  mission: A_NAME,
  actor: A_NAME,
  facts: ["an object", isObject],
  key: [
    "a string of 1 to 4096 characters",
    (value) => typeof value === "string" && value !== "" && value.length <= 4096 && value.isWellFormed(),
  ],
  obligation: A_NAME,
  waitMs: A_WAIT,
  signal: ["an AbortSignal", (value) => value instanceof AbortSignal],
};

/** @throws SpragError `invalid_context` */
export function fullContext(context: Context = {}): FullContext {
  checkFields("The context", context, FIELDS, { code: "invalid_context" });
  const { scope = DEFAULT_NAME, mission = DEFAULT_NAME, facts, ...rest } = context;
  return Object.freeze({ ...rest, scope, mission, ...(facts && { facts: frozenFacts(facts) }) });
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
