import type { EarlierWording } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { isSameCall } from "../facts/wording.js";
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

function mayBeRetried({ attempt: { status, claim }, isOutdated }: EarlierWording, inquiry: Inquiry): boolean {
  const isSameKind = claim.effect.type === inquiry.call.effect.type || inquiry.isUnmapped;
  if (status === "failed" || !(isOutdated || (isSameKind && isSameCall(claim, inquiry.call)))) return false;
  const mayRunAgain =
    status === "running" || status === "unknown" ? inquiry.repeatable : inquiry.onRepeat === "run";
  return !mayRunAgain;
}
