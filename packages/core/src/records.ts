import type { ArgumentTypes } from "./argument-types.js";
import type { Constraints } from "./constraints.js";
import type { Effect } from "./effect.js";
import type { Json, JsonObject } from "./json.js";
import type { Difference, SettledStatus } from "./outcome.js";
import type { Reason } from "./reason.js";

/** A call as the ledger keeps it: plain JSON, with secrets scrubbed. */
export interface CallRecord {
  /** Its values have been erased. Its `args`, params and targets are empty, and its fingerprint is a keyed hash. */
  readonly erased?: true;
  readonly scope: string;
  readonly mission: string;
  readonly actor?: string;
  readonly tool: string;
  /** The MCP server that the tool belongs to. */
  readonly server?: string;
  readonly args: Json;
  /** The tool was called with no argument, for which `args` has `null`. @internal */
  readonly withoutArgs?: true;
  /** Where the tool is given a date or the like, for which `args` has text. @internal */
  readonly argTypes?: ArgumentTypes;
  readonly effect: Effect;
  /** The effects that its effect implies. */
  readonly parts?: readonly Effect[];
  readonly facts?: JsonObject;
  readonly key?: string;
  readonly callId?: string;
  readonly obligation?: string;
}

/** The state of the world around a call. Each is absent when the effect has no `read` or no `expect`. */
export interface Outlook {
  readonly before?: Json;
  readonly expected?: Json;
  /** The sentence that the effect's `describe` gave. */
  readonly description?: string;
}

/** The versions that a decision rests on. The last two appear where obligations are involved. */
export interface Basis {
  readonly policy: number;
  readonly portfolio?: number;
  readonly capacity?: number;
}

/** What let an attempt run. */
export type Authority =
  | { readonly kind: "rule"; readonly name: string }
  | { readonly kind: "default" }
  /** Nothing was authorized or done. The receipt of a quarantined run has this. */
  | { readonly kind: "none" }
  | {
      readonly kind: "answer";
      readonly requestId: string;
      /** The last owner to approve. */
      readonly owner: string;
      /** Every owner who approved, where there was more than one. */
      readonly owners?: readonly string[];
      readonly digest: string;
    }
  | { readonly kind: "grant"; readonly grantId: string; readonly owner: string }
  /** The policy asked, and the question was left to the host's own prompt. It does not say that anybody agreed. */
  | { readonly kind: "host" }
  | { readonly kind: "observe" };

/** One owner's "yes" to a request. */
export interface Approval {
  readonly owner: string;
  readonly at: number;
  /** The owner's signature, as a compact JWS, where the ledger has signed owners. */
  readonly signed?: string;
}

/** Owners of whom `quorum` must approve. */
export interface Approvers {
  /** The rule that asks for them. */
  readonly rule?: string;
  readonly owners: readonly string[];
  /** The admins count too. Where there are no admins, every owner does. */
  readonly admins?: true;
  readonly quorum: number;
  /** Who counts too, once the request has waited this long. */
  readonly escalation?: { readonly afterMs: number; readonly to: readonly string[] };
}

/** A question for an owner, with all that is needed to answer it. */
export interface ApprovalRequest extends CallRecord, Outlook {
  readonly id: string;
  /** Names exactly what is asked. An answer quotes it, so that it cannot land on something else. */
  readonly digest: string;
  /**
   * `spent` served its attempt. `withdrawn` was taken back by its host, or overtaken by another answer. `expired` was
   * not answered in time, and `lapsed` was approved and not used in time.
   */
  readonly status:
    | "pending"
    | "approved"
    | "denied"
    | "declined"
    | "spent"
    | "withdrawn"
    | "expired"
    | "lapsed";
  /** Why an owner is asked. */
  readonly reasons: readonly Reason[];
  /** Attempts that the owner should know of: an earlier one of this effect, or unresolved ones. */
  readonly earlier: readonly { readonly attemptId: string; readonly status: string; readonly at: number }[];
  readonly requestedAt: number;
  /** When it stops waiting. One that had ended in a ledger of format 1 has no such time. */
  readonly expiresAt?: number;
  /** Who must approve. Each entry must be satisfied. With none, the admins may, or any owner where there are no admins. */
  readonly approvers?: readonly Approvers[];
  /**
   * It is an owner's change to another request. Any tool of the same server may make it, so its `args` are `null`.
   * `approvers` are those of the other request, who must approve this one too.
   */
  readonly amends?: { readonly requestId: string; readonly approvers: readonly Approvers[] };
  /** How long an approval will last. */
  readonly approvalTtlMs: number;
  /** How many different owners must approve. It is `pending` until they have. */
  readonly quorum: number;
  /** The approvals of its present digest, oldest first. */
  readonly approvals: readonly Approval[];
  /** The denial, the decline with its reason, or the approval that completed its quorum. */
  readonly answer?: { readonly owner: string; readonly at: number; readonly reason?: string };
  /** The attempt that carried the effect out. */
  readonly attemptId?: string;
}

/** How far a denial reaches beyond its own effect: to its whole target, or to all params that fit. */
export type Cover = "target" | Constraints;

/** What an erased denial is matched by. */
export interface DenialRemains {
  /** Keyed hashes of what it covered, and of what comes close to that. */
  readonly hashes: readonly string[];
  /** The params of which its cover named some values. */
  readonly params?: readonly string[];
  /** The types of effect in which hashes cannot show how far it reached. */
  readonly inexact?: readonly string[];
  /** The types of effect in which nothing else counts as close to it. */
  readonly alone?: readonly string[];
}

/** An owner's "no". */
export interface Denial {
  /** Its values have been erased. It still stands. */
  readonly erased?: true;
  /** @internal */
  readonly remains?: DenialRemains;
  readonly id: string;
  /** Its place in the scope's history. */
  readonly seq: number;
  readonly scope: string;
  readonly mission: string;
  readonly requestId: string;
  readonly effect: Effect;
  /** The parts of the call that its owner was asked about. Each is denied by itself too. */
  readonly parts?: readonly Effect[];
  readonly reason: string;
  readonly cover?: Cover;
  /** True when it holds in every mission of the scope. */
  readonly everywhere: boolean;
  /** Who, besides the admins, may lift it or approve what comes close to it. */
  readonly approvers?: readonly string[];
  /** The request for what the owner approved in its place, and that effect's params. */
  readonly amendment?: { readonly requestId: string; readonly params: JsonObject };
  readonly owner: string;
  readonly at: number;
}

/** A standing approval. */
export interface Grant {
  /** Its constraints have been erased, and it has ended. */
  readonly erased?: true;
  readonly id: string;
  /** Its place in the scope's history. */
  readonly seq: number;
  readonly scope: string;
  /** Effect types or globs. */
  readonly effect: readonly string[];
  readonly where?: Constraints;
  readonly mission?: string;
  readonly maxUses: number;
  readonly uses: number;
  /** When it ends, in milliseconds. */
  readonly until: number;
  readonly owner: string;
  readonly at: number;
}

/** One counter of a limit or breaker, or one instance of a state: its name, and what it is kept per. */
export interface Keyed {
  readonly name: string;
  readonly key: string;
}

/** A state, as one attempt established it. */
export interface StateOrigin extends Keyed {
  /** `key` is the alias of one that was erased. */
  readonly isAlias?: true;
  readonly attemptId: string;
}

/** A state that an attempt sets out to establish. */
export interface Establishing extends Keyed {
  readonly trustReply: boolean;
  readonly consumeWithinMs?: number;
}

/** What a claim took, stored with it so that a process without the policy can settle it. */
export interface Holdings {
  /** @internal */
  readonly limits?: readonly (Keyed & { readonly amount: number })[];
  /** @internal */
  readonly breakers?: readonly (Keyed & { readonly refusals: boolean })[];
  /** `attemptId` is the attempt that established a state which had to be consumed in time. @internal */
  readonly consumes?: readonly (Keyed & { readonly attemptId?: string })[];
  /** @internal */
  readonly establishes?: readonly Establishing[];
  /** Every state that the established ones are derived from, directly or not. @internal */
  readonly derivedFrom?: readonly StateOrigin[];
  /** What it draws on its obligation's allowance, by resource. */
  readonly uses?: Readonly<Record<string, number>>;
}

/** Digests of the names of a definition's params, and of the text of its `check`. */
export interface DefinitionMark {
  readonly params: string;
  readonly check?: string;
}

/** What is fixed when an attempt is claimed. */
export interface Claim extends CallRecord, Outlook {
  readonly attemptId: string;
  readonly at: number;
  readonly authority: Authority;
  /** The signed approvals or grant behind `authority`, where the ledger has signed owners. */
  readonly answers?: readonly string[];
  readonly basis: Basis;
  /** Whether the effect has an expectation, by `expect` or `check`. @internal */
  readonly readsBack: boolean;
  /** Whether the expectation held before the tool ran, so that a matching read proves nothing. */
  readonly alreadyTrue: boolean;
  readonly holdings: Holdings;
  /** It was claimed by `begin`, so its host may have stopped the tool before it ran. @internal */
  readonly handedOff?: true;
  /** How long each of its leases lasts. @internal */
  readonly leaseMs?: number;
  /** Its target was not given the idempotency key. @internal */
  readonly keyless?: true;
  /** Tells apart the versions of its effect's definition. @internal */
  readonly definition?: DefinitionMark;
  /** In observe mode: what the policy would have blocked or asked about. */
  readonly wouldHaveStopped?: readonly Reason[];
}

/** What a tool's return or throw means: `error` may still land, and `ended` has finished with an error. */
export type Classification = "ok" | "not_applied" | "error" | "ended";

/** How an attempt ended. */
export interface Settlement {
  readonly attemptId: string;
  readonly status: SettledStatus;
  /** What the tool's reply meant. Absent when the worker was lost, or a later read or an owner settled it. */
  readonly reply?: Classification;
  readonly result?: Json;
  readonly error?: string;
  /** Where the read after the tool was told to look. */
  readonly ref?: string;
  readonly observed?: Json;
  readonly differences?: readonly Difference[];
  /** Real use, by limit or resource. */
  readonly actuals?: Readonly<Record<string, number>>;
  readonly warnings?: readonly string[];
  /** The host reported that the tool ran with other arguments than those of the claim. */
  readonly inputDiffered?: true;
  /** The owner who resolved it. */
  readonly resolvedBy?: string;
}

/** One try at one operation. */
export interface AttemptRecord {
  readonly id: string;
  readonly status: "running" | SettledStatus;
  readonly fence: number;
  /** Names one dispatch, so that a worker can tell its own claim from another's. */
  readonly worker: string;
  readonly leaseUntil: number;
  readonly claim: Claim;
  /** The latest settlement, with its place in the scope's history and its time. */
  readonly settlement?: Settlement & { readonly seq: number; readonly at: number };
}

/** How much an erasure took. `blocks` includes the reads that observe mode noted. */
export type ErasedCounts = Readonly<
  Record<
    | "attempts"
    | "requests"
    | "denials"
    | "blocks"
    | "notes"
    | "grants"
    | "runs"
    | "deferredCalls"
    | "sources"
    | "obligations",
    number
  >
>;

/** What an erasure was told to take. `target` is a keyed hash, and `before` is in milliseconds. */
export type ErasureFilter =
  { readonly mission: string } | { readonly target: string } | { readonly before: number };

/** One transaction of an `erase` or a `prune`. All those of one run share an `id`. */
export interface ErasureRecord {
  readonly id: string;
  /** Counts the scope's records from 1. */
  readonly number: number;
  readonly filter: ErasureFilter;
  readonly owner: string;
  readonly reason?: string;
  readonly counts: ErasedCounts;
}
