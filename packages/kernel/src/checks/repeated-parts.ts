import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import type { Check } from "./check.js";

/** What a mission has done as a part of a call, or would now do again as one, cannot be replayed. An owner decides. */
export const repeatedParts: Check<"doneBefore"> = {
  appliesTo: ["new"],
  needs: (inquiry) => ({ doneBefore: onceOnly(inquiry).map(({ call }) => call.effect.fingerprint) }),

  judge: (inquiry, { doneBefore, prior }) => ({
    ask: onceOnly(inquiry).flatMap(({ call, part }) => {
      const about = doneBefore.get(call.effect.fingerprint);
      if (!about || prior.unresolved.some(({ id }) => id === about.id)) return [];
      const message = `This mission has run this effect before, in another call (${about.id}). An effect that is meant to recur can have onRepeat: "run".`;
      return {
        reason: naming({ code: "repeat", attemptId: about.id, message }, part),
        answerOnly: true,
        about,
      };
    }),
  }),
};

function onceOnly(inquiry: Inquiry): Inquiry[] {
  return withParts(inquiry).filter(({ onRepeat }) => onRepeat !== "run");
}
