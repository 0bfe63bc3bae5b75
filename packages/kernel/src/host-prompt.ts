import type { AttemptRecord, Authority, OnRepeat } from "@sprag/core";
import type { Question } from "./checks/check.js";
import type { Facts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";

/**
 * The authority of a host that has offered to prompt its own user. That user is no owner and signs nothing, so the
 * prompt answers only the policy's plain `ask`, and never takes a question away from an owner.
 */
export function hostFor(
  inquiry: Inquiry,
  facts: Facts,
  questions: readonly Question[],
): Authority | undefined {
  if (inquiry.ask !== "host" || inquiry.local || facts.signedOwners || inquiry.policy.admins)
    return undefined;
  if (facts.requests.some(({ status }) => status === "pending")) return undefined;
  const earlier = facts.prior.earlier?.attempt;
  if (earlier?.claim.authority.kind === "host" && gotNoReply(earlier)) return undefined;
  return questions.every(isPlainAsk) ? { kind: "host" } : undefined;
}

function isPlainAsk({ reason: { code }, quorum = 1, answerOnly, approvers }: Question): boolean {
  return (code === "rule" || code === "default") && quorum === 1 && !answerOnly && !approvers;
}

function gotNoReply({ settlement }: AttemptRecord): boolean {
  return settlement?.reply === undefined && settlement?.resolvedBy === undefined;
}

/**
 * Whether a repeat of an `unknown` attempt goes to an owner, and does not replay it. A host that stops a tool after its
 * claim, as when its user says no, sends no reply. That is an everyday event, and must not bar the effect for good.
 */
export function asksAfterNoReply(attempt: AttemptRecord, onRepeat: OnRepeat): boolean {
  const { authority, handedOff } = attempt.claim;
  return gotNoReply(attempt) && (authority.kind === "host" || (handedOff === true && onRepeat === "run"));
}
