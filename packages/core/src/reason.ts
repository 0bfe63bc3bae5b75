import type { Effect } from "./effect.js";
import type { JsonObject } from "./json.js";
import type { Interval } from "./time.js";

/** `ADMITTABLE` fits now. `REPLAN` does not fit as asked, and the reasons say what would. */
export type Decision = "ADMITTABLE" | "REPLAN" | "REJECT";

export type ReasonCode =
  // Why a call is blocked
  | "invalid_effect"
  | "key_conflict"
  | "stale"
  | "closed"
  | "denied"
  | "declined"
  | "read_failed"
  | "rule"
  | "rule_error"
  | "precondition"
  | "breaker"
  | "limit"
  | "capacity"
  | "origin"
  | "aborted"
  // Why an owner is asked, besides a rule
  | "default"
  | "near_miss"
  | "opaque"
  | "repeat"
  | "unresolved"
  | "replan"
  | "waiting"
  | "amended"
  // Why nothing new will run
  | "replay";

/** Why a call was blocked, or why an owner is asked. Which other fields it has depends on `code`. */
export interface Reason {
  readonly code: ReasonCode;
  readonly message: string;
  /** The rule, limit, breaker or state. */
  readonly name?: string;
  /** The one of the call's `parts` that it is about. */
  readonly part?: Pick<Effect, "type" | "targets" | "fingerprint">;
  /** `invalid_effect` and `origin`: the field at fault. */
  readonly field?: string;
  /** `origin`: the sources that the values must come from. */
  readonly from?: readonly string[];
  /** `origin`: up to 20 of the values that were checked, with those that fail first. */
  readonly origins?: readonly ValueOrigin[];
  /** `denied` and `near_miss`: the denial. */
  readonly denialId?: string;
  /** `denied`: the params that an owner has approved in place of these. */
  readonly suggested?: JsonObject;
  /** `limit` and `precondition`: the policy wrote the message, and the model is given no other advice. */
  readonly custom?: true;
  /** `repeat`, `unresolved` and `replay`: the other attempt. */
  readonly attemptId?: string;
  /** `limit`: how much is left. */
  readonly remaining?: number;
  /** `limit` and `breaker`: when the same call could pass, in milliseconds. */
  readonly retryAt?: number;
  /** `precondition`: the steps that establish the missing state. */
  readonly established_by_steps?: readonly string[];
  /** `precondition`: every step that must run first, in order. */
  readonly plan?: readonly string[];
  /** `capacity`: the resource, by how much it is over, and in which window if it is timed. */
  readonly resource?: string;
  readonly over?: number;
  readonly window?: Interval;
  /** `stale`: the versions that have changed. */
  readonly moved?: readonly string[];
}

/** Where one value of a call has appeared in its mission. */
export interface ValueOrigin {
  /** Its place in the params, with dots: `methods.0.id`. */
  readonly param: string;
  readonly value: string;
  /** Up to 10 of the sources that it appeared in. With none, the model may have made it up. */
  readonly sources: readonly string[];
  /** It appeared in a source that the policy names. */
  readonly accepted: boolean;
}
