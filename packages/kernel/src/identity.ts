import type { AttemptRecord, Reason } from "@sprag/core";
import type { Mode } from "./checks/check.js";
import type { EarlierAttempt, Facts, PriorAttempts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";
import { didEstablish, includes, unspentStates } from "./facts/states.js";
import { asksAfterNoReply } from "./host-prompt.js";

/** A call is checked in one of the modes, unless the operation that it names decides it. */
export type Identity =
  | Mode
  | { readonly is: "replay"; readonly attempt: AttemptRecord }
  | { readonly is: "conflict"; readonly reason: Reason };

/** Whether a call is an operation that the ledger already knows. */
export function identify(inquiry: Inquiry, facts: Facts): Identity {
  const { call, onRepeat } = inquiry;
  const { named, earlier } = facts.prior;
  if (inquiry.isRead) return { is: "read" };
  if (named && named.fingerprint !== call.effect.fingerprint) {
    const message = `The key ${JSON.stringify(call.key)} was already used in this mission for another effect. Give each operation its own key.`;
    return { is: "conflict", reason: { code: "key_conflict", message } };
  }
  const resendable = attemptToResend(inquiry, facts.prior);
  if (resendable) return { is: "resend", attempt: resendable };
  if (named?.attempt && named.attempt.status !== "failed") return { is: "replay", attempt: named.attempt };
  if (!earlier) return { is: "new" };

  const { attempt } = earlier;
  if (attempt.status === "unknown" && !inquiry.exactKey)
    return asksAfterNoReply(attempt, onRepeat) ? { is: "new" } : { is: "replay", attempt };
  if (onRepeat === "run") return { is: "new" };
  if (attempt.status === "running") return { is: "replay", attempt };
  if (onRepeat === "replay" && hasLapsed(inquiry, facts, attempt)) return { is: "new" };
  const doubt = onRepeat === "ask" ? "it is set to ask before running again" : doubtAbout(earlier);
  if (doubt === undefined) return { is: "replay", attempt };
  const message = `This mission has run this effect before, and ${doubt}.`;
  return {
    is: "new",
    repeat: { reason: { code: "repeat", attemptId: attempt.id, message }, answerOnly: true, about: attempt },
  };
}

/** The call's own attempt, if that is `unknown` and its target honours idempotency keys. */
export function attemptToResend(
  { idempotentForMs, exactKey }: Inquiry,
  { named, earlier }: PriorAttempts,
): AttemptRecord | undefined {
  const own = named?.attempt?.status === "failed" ? undefined : named?.attempt;
  const attempt = own ?? (exactKey ? undefined : earlier?.attempt);
  return idempotentForMs !== undefined && attempt?.status === "unknown" ? attempt : undefined;
}

/** A step whose state is gone has work to do again. Another attempt's suspending it is no reason to repeat this one. */
function hasLapsed(inquiry: Inquiry, { states }: Facts, { settlement }: AttemptRecord): boolean {
  const unspent = unspentStates(inquiry, states.recorded);
  return states.establishes.some(
    (state) => settlement && didEstablish(settlement, state.trustReply) && !includes(unspent, state),
  );
}

/** Why the earlier outcome can no longer be given as this call's. */
function doubtAbout({ attempt, untouched, stillTrue }: EarlierAttempt): string | undefined {
  if (attempt.status === "mismatch") return "the result was not as expected";
  if (attempt.status === "unverified" && attempt.claim.readsBack) return "the result was never confirmed";
  if (!untouched) return "other effects have acted on its target since";
  return stillTrue ? undefined : "its target no longer shows that result";
}
