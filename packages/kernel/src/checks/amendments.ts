import { quorumOf } from "./approvers.js";
import type { Check } from "./check.js";

/** An amended effect runs on its amendment alone, which needs the approvers of the original too. */
export const amendments: Check<"requests"> = {
  appliesTo: ["new"],
  needs: () => ({ requests: true }),

  judge: ({ call }, { requests }) => ({
    ask: requests.flatMap(({ amends, server }) => {
      if (!amends || server !== call.server) return [];
      const { requestId, approvers } = amends;
      const message = `An owner has amended request ${requestId} to this.`;
      const quorum = quorumOf(approvers);
      return { reason: { code: "amended", message } as const, answerOnly: true, approvers, quorum };
    }),
  }),
};
