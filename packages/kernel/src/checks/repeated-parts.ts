import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import type { Check, Question } from "./check.js";

const ADVICE = 'An effect that is meant to recur can have onRepeat: "run".';

/**
 * A part cannot be replayed, since its tool runs whole or not at all. So an owner decides where a call would do again
 * what its mission has done in another call, or would do one part twice itself.
 */
export const repeatedParts: Check<"doneBefore"> = {
  appliesTo: ["new"],
  needs: (inquiry) => ({ doneBefore: onceOnly(inquiry).map(({ call }) => call.effect.fingerprint) }),

  judge(inquiry, { doneBefore, prior }) {
    const each = onceOnly(inquiry);
    const ranBefore = each.flatMap(({ call, part }) => {
      const about = doneBefore.get(call.effect.fingerprint);
      if (!about || prior.unresolved.some(({ id }) => id === about.id)) return [];
      const message = `This mission has run this effect before, in another call (${about.id}). ${ADVICE}`;
      return {
        reason: naming({ code: "repeat", attemptId: about.id, message }, part),
        answerOnly: true,
        about,
      };
    });
    return { ask: each.length > 1 ? [...ranBefore, ...doubled(each)] : ranBefore };
  },
};

function onceOnly(inquiry: Inquiry): Inquiry[] {
  return withParts(inquiry).filter(({ onRepeat }) => onRepeat !== "run");
}

/** One question for each effect that is among them more than once. */
function doubled(each: readonly Inquiry[]): Question[] {
  const counts = new Map<string, number>();
  for (const { call } of each)
    counts.set(call.effect.fingerprint, (counts.get(call.effect.fingerprint) ?? 0) + 1);
  return each.flatMap(({ call: { effect }, part }) => {
    const count = counts.get(effect.fingerprint) ?? 0;
    counts.delete(effect.fingerprint);
    if (count < 2) return [];
    const message = `This call would run the same effect ${count} times. ${ADVICE}`;
    return { reason: naming({ code: "repeat", message }, part), answerOnly: true };
  });
}
