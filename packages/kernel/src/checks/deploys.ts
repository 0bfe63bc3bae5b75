import { sameJson, stillLasts } from "@sprag/core";
import type { EarlierWording } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { endOfAttempt, isSameCall } from "../facts/wording.js";
import type { Check } from "./check.js";

/**
 * A deploy can change the effect that a call gives, and with it the fingerprint that a repeat is known by. Where the
 * mission has made the same call before, as another effect, only an owner can tell whether this is a retry.
 */
export const deploys: Check<"sameWording"> = {
  appliesTo: ["new"],
  needs: () => ({ sameWording: true }),

  judge(inquiry, { sameWording, prior }) {
    const about = sameWording.find((earlier) => mayBeRetried(earlier, inquiry))?.attempt;
    if (!about || prior.unresolved.some(({ id }) => id === about.id)) return undefined;
    const message = `This mission has made the same call before, when it gave another effect (${about.id}). A changed definition does that, so this may be a retry.`;
    return { ask: [{ reason: { code: "repeat", attemptId: about.id, message }, answerOnly: true, about }] };
  },
};

function mayBeRetried({ attempt, isOutdated }: EarlierWording, inquiry: Inquiry): boolean {
  const { status, claim } = attempt;
  const { call, policy, input } = inquiry;
  const isOpen = status === "running" || status === "unknown";
  if (status === "failed" || (isOpen ? inquiry.repeatable : inquiry.onRepeat === "run")) return false;
  if (isOutdated) return true;
  // Nothing shows that the definition has changed. The effect may come from the clock or the context, and be another.
  const isSecondKey = call.key !== undefined && claim.key !== undefined && call.key !== claim.key;
  const isRecent = isOpen || stillLasts(input.now, endOfAttempt(attempt, input.now), policy.retryWindowMs);
  const isSameKind = claim.effect.type === call.effect.type || inquiry.isUnmapped;
  const isOnSameTargets =
    call.effect.targets.length > 0 && sameJson(claim.effect.targets, call.effect.targets);
  return Boolean(isSameKind) && isRecent && !isSecondKey && (isOnSameTargets || isSameCall(claim, call));
}
