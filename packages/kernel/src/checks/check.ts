import type { Approvers, AttemptRecord, Authority, Holdings, Keyed, Reason } from "@sprag/core";
import type { Kind, Known, Loaded, Needs } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import type { Refusal } from "../facts/refusal.js";

/** The kind of call that is being decided. */
export type Mode =
  /** `repeat` is set where it may also be a retry of an earlier attempt, and only an owner can tell. */
  | { readonly is: "new"; readonly repeat?: Question }
  /** An `unknown` attempt at an idempotent effect, which would go out again under its idempotency key. */
  | { readonly is: "resend"; readonly attempt: AttemptRecord }
  /** A tool that only reads, which gets no attempt and no receipt. */
  | { readonly is: "read" };

/** A reason to ask an owner. */
export interface Question {
  readonly reason: Reason;
  /** The place in history where the reason arose. Only an authority that is newer answers it. */
  readonly since?: number;
  /** No grant will do, but only an answer to this very request. */
  readonly answerOnly?: boolean;
  /** It is about the values of these params, so only a grant that constrains them will do. */
  readonly params?: readonly string[];
  /** How many different owners must approve. It is 1 unless set. */
  readonly quorum?: number;
  /** Who must answer it. */
  readonly approvers?: readonly Approvers[];
  /** Its approvers answer no other question. */
  readonly onlyNarrows?: boolean;
  /** Who was asked about the effect before. They answer it where today's policy asks nobody. */
  readonly formerApprovers?: readonly Approvers[];
  /** How long its request waits, where that is not the policy's `requestTtl`. */
  readonly expiresMs?: number;
  /** An attempt that the owner must be shown. */
  readonly about?: AttemptRecord;
}

/** What a check makes of a call. With none of these, it has nothing to say. */
export interface Finding {
  readonly block?: Refusal;
  /** With a block for a missing state: the instances that did not hold. */
  readonly missing?: readonly Keyed[];
  readonly ask?: readonly Question[];
  /** What the claim must take, if the call runs. */
  readonly hold?: Holdings;
  /** What lets the call run, if no check blocks or asks. */
  readonly allow?: Authority;
}

/** One thing that a call must pass. It is pure, and can read only the kinds of fact that it asks for. */
export interface Check<Asked extends Kind = Kind> {
  readonly appliesTo: readonly Mode["is"][];
  /** The policy is behind it, so observe mode only records what it finds. */
  readonly byPolicy?: boolean;
  /** A policy's function that fails on the way is added to `faults`, and blocks the call. */
  needs?(inquiry: Inquiry, faults: Reason[]): Pick<Needs, Asked>;
  judge(inquiry: Inquiry, facts: Known & Pick<Loaded, Asked>, mode: Mode): Finding | undefined;
}
