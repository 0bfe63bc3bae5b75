import type { AttemptRecord, Reason } from "@sprag/core";
import type { Earlier, Facts, Inquiry } from "./facts.js";
import { includes } from "./runbook.js";

/** Whether a call is an operation that the ledger already knows. */
export type Identity =
  | { readonly is: "new" }
  | { readonly is: "same"; readonly attempt: AttemptRecord }
  | { readonly is: "conflict"; readonly reason: Reason }
  /** It may be a retry or a second operation, and only an owner can tell. */
  | { readonly is: "repeat"; readonly attempt: AttemptRecord; readonly reason: Reason };

export function identify({ call, onRepeat }: Inquiry, facts: Facts): Identity {
  const { keyed, earlier } = facts;
  if (keyed && keyed.fingerprint !== call.effect.fingerprint) {
    const message = `The key ${JSON.stringify(call.key)} was already used in this mission for another effect. Give each operation its own key.`;
    return { is: "conflict", reason: { code: "key_conflict", message } };
  }
  if (keyed?.attempt && keyed.attempt.status !== "failed") return { is: "same", attempt: keyed.attempt };
  if (!earlier) return { is: "new" };

  const { attempt } = earlier;
  if (attempt.status === "unknown") return { is: "same", attempt };
  if (onRepeat === "run") return { is: "new" };
  if (attempt.status === "running") return { is: "same", attempt };
  if (onRepeat === "replay" && hasLapsed(attempt, facts)) return { is: "new" };
  const doubt = onRepeat === "ask" ? "it is set to ask before running again" : doubtAbout(earlier);
  if (doubt === undefined) return { is: "same", attempt };
  const message = `This mission has run this effect before, and ${doubt}.`;
  return { is: "repeat", attempt, reason: { code: "repeat", attemptId: attempt.id, message } };
}

/** A step whose state is gone has work to do again. Another attempt's suspending it is no reason to repeat this one. */
function hasLapsed({ status, settlement }: AttemptRecord, { needs, states }: Facts): boolean {
  return needs.states.establishes.some(
    (state) => didEstablish(status, settlement?.reply, state.trustReply) && !includes(states, state),
  );
}

/** Only an independent read establishes a state, unless its step trusts the tool's word. */
export function didEstablish(status: string, reply: string | undefined, trustReply: boolean): boolean {
  return status === "verified" || (trustReply && status === "unverified" && reply === "ok");
}

/** Why the earlier outcome can no longer be given as this call's. */
function doubtAbout({ attempt, untouched, stillTrue }: Earlier): string | undefined {
  if (attempt.status === "mismatch") return "the result was not as expected";
  if (attempt.status === "unverified" && attempt.claim.readsBack) return "the result was never confirmed";
  if (!untouched) return "other effects have acted on its target since";
  return stillTrue ? undefined : "its target no longer shows that result";
}
