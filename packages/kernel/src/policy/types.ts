import type { Duration, JsonObject, NamedEffect } from "@sprag/core";

/** A definition, a type, a glob such as `"file.*"`, or a list of those. */
export type EffectSelector = NamedEffect<unknown> | string | readonly (NamedEffect<unknown> | string)[];

/** What has happened in a call's mission so far. */
export interface MissionPast {
  /** The names of its sources. A server's tool is there under its own name, and as `server/tool`. */
  readonly seen: readonly string[];
  /** The names of the rules, origins, limits, breakers and states that have blocked in it, or else the reasons' codes. */
  readonly blocked: readonly string[];
}

/** What a policy's functions are given. It is frozen. */
export interface RuleInput<Params = Readonly<Record<string, unknown>>, Before = unknown> extends MissionPast {
  readonly params: Params;
  /** What the effect's `read` gave: `null` for absent, or when it has no `read`. */
  readonly before: Before;
  /** The effect's targets, always as a list. */
  readonly target: readonly string[];
  readonly actor: string | undefined;
  readonly mission: string;
  readonly facts: JsonObject;
  readonly tool: string;
  /** The MCP server that the tool belongs to, where the host names one. */
  readonly server?: string;
  /** The time in milliseconds. */
  readonly now: number;
}

/** The input for a selector: typed where it names definitions. */
export type InputFor<Selector> = [Selector] extends [NamedEffect<infer Params, infer Before>]
  ? RuleInput<Params, Before>
  : [Selector] extends [readonly NamedEffect<unknown>[]]
    ? RuleInput<
        NonNullable<Selector[number]["~types"]>["params"],
        NonNullable<Selector[number]["~types"]>["before"]
      >
    : RuleInput;

/** Written as a method, so that a rule typed for one effect fits in a list of rules for any. */
type Reader<Input, Output> = { read(input: Input): Output }["read"];

/** What a limit or breaker keeps a separate count for. */
export type Per<Input = RuleInput> = "mission" | "actor" | "target" | Reader<Input, string | number>;

export type Action = "allow" | "ask" | "deny";

/** `deny` beats `ask`, and `ask` beats `allow`, in any order. */
export interface Rule<Selector = EffectSelector> {
  readonly name: string;
  readonly effect: Selector;
  /** Must return a boolean, synchronously. If it throws or returns anything else, the call is blocked. */
  readonly when?: Reader<InputFor<Selector>, boolean>;
  readonly action: Action;
  /** Shown to the model or the owner. */
  readonly message?: string;
  /** With `ask`: how many different owners must approve. It is 1 unless set. Above 1, no grant will do. */
  readonly quorum?: number;
  /**
   * With `ask`: the owners or groups who may approve, or a function that names them. The policy then needs `admins`.
   * If the function names nobody, the call is blocked.
   */
  readonly approvers?: readonly string[] | Reader<InputFor<Selector>, string | readonly string[] | undefined>;
  /** With `ask`: how long its request waits. It is the policy's `requestTtl` unless set. */
  readonly expires?: Duration;
  /** With `ask`: the owners or groups who may approve too, once the request has waited this long. */
  readonly escalate?: { readonly after: Duration; readonly to: readonly string[] };
  /**
   * The policy's default still applies where only such rules match. So under `default: "deny"`, it opens nothing. Its
   * approvers answer for it alone.
   */
  readonly onlyNarrows?: boolean;
}

/** Says where the values of some params must have come from. */
export interface Origin {
  readonly name: string;
  readonly effect: EffectSelector;
  /** Names with dots, in which `*` is any item or key: `"to"`, `"methods.*.id"`. An absent param passes. */
  readonly params: readonly string[];
  /** The sources: `"user"`, a tool, `server/tool`, a glob, or a name that the host gives to `firewall.saw`. */
  readonly from: readonly string[];
  /** What becomes of a call with any other value. It is `"ask"` unless set. */
  readonly otherwise?: "ask" | "block";
  /** With `"host"`, a URL passes if its host has appeared. */
  readonly compare?: "value" | "host";
  /** Added to the reason that the model or the owner is shown. */
  readonly message?: string;
}

/** A budget. The claim reserves from it, so it holds under any concurrency. */
export interface Limit<Selector = EffectSelector> {
  readonly name: string;
  readonly effect: Selector;
  readonly max: number | Reader<InputFor<Selector>, number>;
  /** A rolling window. Without one, the limit is for all time. */
  readonly window?: Duration;
  /** Without it, there is one count for the scope. */
  readonly per?: Per<InputFor<Selector>>;
  /** A number, 0 or more, which is rounded up. Without it, each call counts 1. */
  readonly amount?: Reader<InputFor<Selector>, number>;
  /** What the model is told when the limit blocks a call, in place of its figures. */
  readonly message?: string;
}

/** Stops calls to something that keeps failing. After the cool-down, one trial call passes. */
export interface Breaker<Selector = EffectSelector> {
  readonly name: string;
  readonly effect: Selector;
  /** How many errors and mismatches in a row open it. */
  readonly failures: number;
  readonly coolDown: Duration;
  readonly per?: Per<InputFor<Selector>>;
  /** Whether a tool's plain refusal (`not_applied`) counts as a failure. */
  readonly refusals?: boolean;
}

/** Something that a mission has shown to be so, such as `backup_taken`. */
export interface StateSpec {
  /** What the state is about, so that a backup of staging never unlocks production. */
  readonly per: "mission" | "target" | Reader<RuleInput, string | number>;
  readonly ttl?: Duration;
  /** A step must consume it within this time, as a booking must follow a charge. Otherwise it needs attention. */
  readonly consumeWithin?: Duration;
}

/** One step of a runbook. Steps only restrict: rules still decide. */
export interface Step {
  readonly effect: EffectSelector;
  /** What a blocked agent is told to run. It is the effect's type unless set. */
  readonly name?: string;
  readonly requires?: readonly string[];
  /** Established when the attempt ends `verified`. */
  readonly establishes?: readonly string[];
  /** Required, and used up by the attempt. */
  readonly consumes?: readonly string[];
  /** Also establish on an `ok` reply that is `unverified`. */
  readonly trustReply?: boolean;
  /** What the model is told when a state that this step needs is missing, in place of the steps to run. */
  readonly message?: string;
}

type Selectors = readonly EffectSelector[];

/** Named apart, so that the empty side of `condition ? [rule] : []` is not what the types are inferred from. */
type None = [] | never[];

/** The type parameters are inferred, and give each rule the types of the effect that it names. */
export interface Policy<
  Rules extends readonly unknown[] = Selectors,
  Limits extends readonly unknown[] = Selectors,
  Breakers extends readonly unknown[] = Selectors,
> {
  /** Shown in receipts. Once a call is decided under it, a worker with a lower one is blocked, `stale`. */
  readonly version?: number;
  /** What applies when no rule matches. It is `"ask"` unless set. */
  readonly default?: Action;
  /** With `"observe"`, what the policy would have stopped is recorded and runs. Owners' denials still hold. */
  readonly mode?: "enforce" | "observe";
  /** Names for lists of owners, for use in `approvers`, `escalate` and `admins`. */
  readonly groups?: Readonly<Record<string, readonly string[]>>;
  /** Where it is set, only these answer a request that names no approvers, resolve, review or change settings. */
  readonly admins?: readonly string[];
  /** How long a request waits for an answer. It is a week unless set. */
  readonly requestTtl?: Duration;
  /** How long an approval lasts. It is a day unless set. */
  readonly approvalTtl?: Duration;
  /** How long after an attempt's end the same call counts as a retry of it. It is an hour unless set. */
  readonly retryWindow?: Duration;
  /** After this many blocks for one missing state, an agent is told to stop and ask. It is 3 unless set. */
  readonly retryLimit?: number;
  /**
   * Tools that only read. A host may let them through with no attempt, and only deny rules apply to them. Each is
   * `tool`, `server/tool` or a glob, and one that starts with `!` is an exception.
   */
  readonly pass?: readonly string[];
  /** Files that no tool may change, whatever the rules say. A policy file adds itself and the agents' hook settings. */
  readonly readOnly?: readonly string[];
  /** Files that no tool may read either. The ledger and the key beside it are always among them. */
  readonly keepOut?: readonly string[];
  readonly rules?: { readonly [Index in keyof Rules]: Rule<Rules[Index]> } | None;
  readonly origins?: readonly Origin[];
  readonly limits?: { readonly [Index in keyof Limits]: Limit<Limits[Index]> } | None;
  readonly breakers?: { readonly [Index in keyof Breakers]: Breaker<Breakers[Index]> } | None;
  readonly states?: Readonly<Record<string, StateSpec>>;
  readonly steps?: readonly Step[];
}

/**
 * Returns its argument. Use it to get typed rules in a policy that is written apart from `openFirewall`.
 *
 * @example
 * const policy = definePolicy({
 *   rules: [{ name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 }],
 * });
 */
export function definePolicy<
  Rules extends readonly unknown[],
  Limits extends readonly unknown[],
  Breakers extends readonly unknown[],
>(policy: Policy<Rules, Limits, Breakers>): Policy {
  return policy as Policy;
}
