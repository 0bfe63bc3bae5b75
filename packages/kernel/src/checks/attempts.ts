import type { AttemptRecord } from "@sprag/core";
import type { Check, Question } from "./check.js";

/** An owner decides while an attempt on the same thing is unresolved, and when the call may be a retry of another. */
export const attempts: Check<"unverifiedAttempts"> = {
  appliesTo: ["new"],
  needs: () => ({ unverifiedAttempts: true }),

  judge: ({ call, repeatable }, { prior, unverifiedAttempts }, mode) => ({
    ask: [
      ...[...prior.unresolved, ...unverifiedAttempts]
        .filter(({ claim }) => !repeatable || claim.effect.fingerprint !== call.effect.fingerprint)
        .map(askAbout),
      ...(mode.is === "new" && mode.repeat ? [mode.repeat] : []),
    ],
  }),
};

function askAbout(attempt: AttemptRecord): Question {
  const message = `Whether the earlier ${attempt.claim.effect.type} (${attempt.id}) happened is not known, and this acts on the same thing.`;
  return { reason: { code: "unresolved", attemptId: attempt.id, message }, answerOnly: true, about: attempt };
}
