import { type AttemptRecord, type Reason, stillLasts } from "@sprag/core";
import type { Mode } from "./checks/check.js";
import type { EarlierAttempt, Facts, PriorAttempts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";
import { didEstablish, includes, unspentStates } from "./facts/states.js";
import { endOfAttempt } from "./facts/wording.js";
import { asksAfterNoReply } from "./host-prompt.js";

/** A call is checked in one of the modes, unless the operation that it names decides it. */
export type Identity =
  | Mode
  /** With `inDoubt`, the call is told of an unresolved attempt, and may yet turn out to be another operation. */
  | { readonly is: "replay"; readonly attempt: AttemptRecord; readonly inDoubt?: boolean }
  | { readonly is: "conflict"; readonly reason: Reason };

const WAS_ERASED =
  "This mission has run this before, and its record has been erased, so it cannot be replayed.";

/** Whether a call is an operation that the ledger already knows. */
export function identify(inquiry: Inquiry, facts: Facts): Identity {
  const { call, policy, input } = inquiry;
  const { named, earlier } = facts.prior;
  if (inquiry.isRead) return { is: "read" };
  if (named?.conflicts) {
    const message = `The key ${JSON.stringify(call.key)} was already used in this mission for another effect. Give each operation its own key.`;
    return { is: "conflict", reason: { code: "key_conflict", message } };
  }
  const resendable = attemptToResend(inquiry, facts.prior);
  if (resendable) return { is: "resend", attempt: resendable };

  const own = ownAttempt(inquiry, facts.prior);
  // An erased key may come back with another effect. The owner must then be shown that one's earlier attempt.
  if (own?.claim.erased) return askOwner(earlier?.attempt ?? own, WAS_ERASED);
  if (own && hasIdRecurred(named, input.now, policy.retryWindowMs))
    return askOwner(
      own,
      "This call's id was used before, longer ago than retryWindow. It may be a retry, or a new call.",
    );
  if (own) return { is: "replay", attempt: own };
  return earlier ? identifyRepeat(inquiry, facts, earlier) : { is: "new" };
}

/** The mission has attempted the same effect, and no name of the call says that it is that operation. */
function identifyRepeat(inquiry: Inquiry, facts: Facts, earlier: EarlierAttempt): Identity {
  const { call, onRepeat, repeatable, exactKey } = inquiry;
  const { attempt } = earlier;
  const unlike = whyNotARetry(inquiry, earlier);
  const isWaiting = isAsking(facts.prior);
  const inDoubt = unlike !== undefined || isWaiting;
  if (attempt.status === "unknown") {
    const isAnother = repeatable || exactKey || call.server !== attempt.claim.server;
    return isAnother || asksAfterNoReply(attempt, onRepeat)
      ? { is: "new" }
      : { is: "replay", attempt, inDoubt };
  }
  if (onRepeat === "run") return { is: "new" };
  if (attempt.status === "running") return { is: "replay", attempt, inDoubt };
  if (attempt.claim.erased) return askOwner(attempt, WAS_ERASED);
  if (onRepeat === "replay" && hasLapsed(inquiry, facts, attempt)) return { is: "new" };
  // A claim ends every open request for its effect, so this operation asked after that attempt, and is not it.
  const askedSince =
    isWaiting && facts.requests.length > 0 ? "this call has asked an owner since" : undefined;
  const doubt =
    onRepeat === "ask"
      ? "it is set to ask before running again"
      : (unlike ?? whyNotCurrent(earlier) ?? askedSince);
  if (doubt === undefined) return { is: "replay", attempt };
  const advice = onRepeat === "ask" ? "" : ' An effect that is meant to recur can have onRepeat: "run".';
  return askOwner(attempt, `This mission has run this effect before, and ${doubt}.${advice}`);
}

function isAsking({ named }: PriorAttempts): boolean {
  return named !== undefined && named.attempt === undefined;
}

function askOwner(about: AttemptRecord, message: string): Identity {
  return {
    is: "new",
    repeat: { reason: { code: "repeat", attemptId: about.id, message }, answerOnly: true, about },
  };
}

/** The attempt that a name of the call is tied to, unless the operation may be tried again. */
function ownAttempt({ repeatable }: Inquiry, { named }: PriorAttempts): AttemptRecord | undefined {
  const status = named?.attempt?.status;
  return status === "failed" || (status === "unknown" && repeatable) ? undefined : named?.attempt;
}

/** Whether a call id matches an attempt that ended so long ago that the id may have been given out again. */
export function hasIdRecurred(named: PriorAttempts["named"], now: number, retryWindowMs: number): boolean {
  const status = named?.attempt?.status;
  if (!named?.byCallId || !named.attempt || status === "running" || status === "unknown") return false;
  return !stillLasts(now, endOfAttempt(named.attempt, now), retryWindowMs);
}

/** The call's own attempt, if that is `unknown` and its target honours idempotency keys. */
export function attemptToResend(inquiry: Inquiry, prior: PriorAttempts): AttemptRecord | undefined {
  const { named, earlier } = prior;
  if (inquiry.idempotentForMs === undefined || isAsking(prior)) return undefined;
  const own = named?.attempt?.status === "failed" ? undefined : named?.attempt;
  const attempt = own ?? (earlier && !isAnotherOperation(inquiry, earlier) ? earlier.attempt : undefined);
  return attempt?.status === "unknown" ? attempt : undefined;
}

function isAnotherOperation({ call, exactKey }: Inquiry, { attempt, hasKey }: EarlierAttempt): boolean {
  return exactKey || call.server !== attempt.claim.server || (call.key !== undefined && hasKey);
}

function whyNotARetry(
  { call, policy, input }: Inquiry,
  { attempt, hasKey }: EarlierAttempt,
): string | undefined {
  if (call.server !== attempt.claim.server) return "that was through another server";
  if (call.key !== undefined && hasKey) return "that was under another key";
  return stillLasts(input.now, endOfAttempt(attempt, input.now), policy.retryWindowMs)
    ? undefined
    : "that was longer ago than retryWindow";
}

/** A step whose state is gone has work to do again. Another attempt's suspending it is no reason to repeat this one. */
function hasLapsed(inquiry: Inquiry, { states }: Facts, { settlement }: AttemptRecord): boolean {
  const unspent = unspentStates(inquiry, states.recorded);
  return states.establishes.some(
    (state) => settlement && didEstablish(settlement, state.trustReply) && !includes(unspent, state),
  );
}

/** Why the earlier outcome can no longer be given as this call's. */
function whyNotCurrent({ attempt, untouched, stillTrue }: EarlierAttempt): string | undefined {
  if (attempt.status === "mismatch") return "the result was not as expected";
  if (attempt.status === "unverified" && attempt.claim.readsBack) return "the result was never confirmed";
  if (!untouched) return "other effects have acted on its target since";
  return stillTrue ? undefined : "its target no longer shows that result";
}
