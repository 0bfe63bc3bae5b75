import type { ApprovalRequest } from "@sprag/core";
import type { Inquiry } from "../facts/inquiry.js";
import { reject } from "../facts/refusal.js";
import { approversOf } from "./approvers.js";
import type { Check } from "./check.js";

/** The call that an owner declined is told so. Any later call for the same effect may ask again, and must. */
export const declines: Check<"endedRequests"> = {
  appliesTo: ["new"],
  needs: () => ({ endedRequests: true }),

  judge(inquiry, { endedRequests }) {
    const declined = endedRequests
      .map(({ request }) => request)
      .filter(({ status }) => status === "declined");
    const latest = declined.at(-1);
    if (!latest) return undefined;
    const own = declined.find((request) => isOwn(request, inquiry));
    if (own)
      return {
        block: reject({
          code: "declined",
          message: `${own.answer?.owner} declined this: ${own.answer?.reason}`,
        }),
      };
    const message = `${latest.answer?.owner} has declined this before: ${latest.answer?.reason}`;
    return {
      ask: [
        { reason: { code: "declined", message }, answerOnly: true, formerApprovers: approversOf(latest) },
      ],
    };
  },
};

function isOwn({ id, callId, tool }: ApprovalRequest, { call, askedIn }: Inquiry): boolean {
  return id === askedIn || (callId !== undefined && callId === call.callId && tool === call.tool);
}
