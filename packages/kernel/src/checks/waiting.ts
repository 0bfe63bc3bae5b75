import { approversOf } from "./approvers.js";
import type { Check } from "./check.js";

/**
 * An operation that has asked an owner waits for an owner, even where this worker's policy would not have asked.
 * Otherwise any process with a looser policy could make the call while its question was still open.
 */
export const waiting: Check<"requests"> = {
  appliesTo: ["new"],
  needs: () => ({ requests: true }),

  judge(_, { prior: { named }, requests }) {
    if (!named || named.attempt) return undefined;
    const quorum = Math.max(1, ...requests.map((request) => request.quorum));
    const message = "This operation has asked an owner, so it runs only on an owner's word.";
    return {
      ask: [{ reason: { code: "waiting", message }, quorum, formerApprovers: requests.flatMap(approversOf) }],
    };
  },
};
