import type { ApprovalRequest } from "@sprag/core";

/** A request as it stands now. An approval that lapsed while it waited for the others no longer counts. */
export function asOf(now: number, request: ApprovalRequest): ApprovalRequest {
  if (request.status !== "pending") return request;
  return { ...request, approvals: request.approvals.filter(({ at }) => now < at + request.approvalTtlMs) };
}
