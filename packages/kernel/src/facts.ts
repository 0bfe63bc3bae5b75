import type {
  ApprovalRequest,
  AttemptRecord,
  Basis,
  CallRecord,
  Denial,
  Grant,
  OnRepeat,
  Outlook,
  Reason,
} from "@sprag/core";
import type { CircuitState } from "./breakers.js";
import type { Usage } from "./limits.js";
import type { Needs } from "./needs.js";
import type { RuleInput } from "./policy/types.js";
import type { Refusal } from "./refusal.js";
import type { HeldState } from "./runbook.js";

/** A valid call, with what was read of the world. */
export interface Inquiry {
  readonly call: CallRecord;
  readonly outlook: Outlook;
  readonly input: RuleInput;
  readonly onRepeat: OnRepeat;
  /** How long the target honours an idempotency key. */
  readonly idempotentForMs?: number;
  /** The read before failed, so rules have nothing to look at. */
  readonly unreadable?: Reason;
  /** The expectation could not be worked out from what was read. */
  readonly unworkable?: Reason;
  /** The versions that the caller's evaluation rested on, where they must still be current. */
  readonly evaluatedAt?: Basis;
  /** What the portfolio or the obligation's allowance has against it. */
  readonly capacity?: Refusal;
  /** Why only an owner may let it run, whatever the policy says. */
  readonly ownersOnly?: Reason;
  /** What applies with no matching rule, in place of the policy's default. */
  readonly byDefault?: "allow";
  /** A local effect that will not be applied. Only its failure is recorded, and that needs nobody's leave. */
  readonly withheld?: boolean;
}

/** The latest attempt at the same fingerprint in the mission that is not known to have failed. */
export interface Earlier {
  readonly attempt: AttemptRecord;
  /** No other effect has acted on its targets since. */
  readonly untouched: boolean;
  /** A fresh read still matches its expectation, or it had none. */
  readonly stillTrue: boolean;
}

/** What the ledger holds that bears on one call, read in one transaction. */
export interface Facts {
  readonly now: number;
  readonly basis: Basis;
  readonly highestPolicyVersion: number;
  readonly missionClosed: boolean;
  /** What the call's key is already bound to. */
  readonly keyed?: { readonly fingerprint: string; readonly attempt?: AttemptRecord };
  readonly earlier?: Earlier;
  /** Attempts on its targets or its fingerprint, in any mission, that may or may not have happened. */
  readonly unresolved: readonly AttemptRecord[];
  readonly denials: readonly Denial[];
  /** For an opaque effect: blocks in the mission that it might be a way around, by place in history. */
  readonly standingBlocks: readonly {
    readonly seq: number;
    readonly reason: "rule" | "precondition";
    readonly name: string;
  }[];
  /** The mission's pending and approved requests for this fingerprint. */
  readonly requests: readonly ApprovalRequest[];
  /** Grants that are neither revoked nor ended. */
  readonly grants: readonly Grant[];
  /** The ids of `unknown` attempts that name an owner's authority, which no signature bears out. */
  readonly unproven?: readonly string[];
  readonly needs: Needs;
  readonly usage: readonly Usage[];
  readonly circuits: readonly CircuitState[];
  /** The states among `needs` that have not lapsed, and are neither consumed nor cleared. */
  readonly states: readonly HeldState[];
}
