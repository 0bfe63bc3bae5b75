import type { Check } from "./check.js";

/** An effect that changes only the ledger must be possible there, and may need an owner whatever the policy says. */
export const local: Check<never> = {
  appliesTo: ["new"],
  judge: ({ local }) =>
    local && {
      block: local.refusal,
      ask: local.ownersOnly && [{ reason: local.ownersOnly, answerOnly: true }],
    },
};
