import type { Approval, ApprovalRequest } from "./records.js";
import { CLOCK_SLACK_MS, stillLasts } from "./time.js";

export function isOpenRequest({ status }: Pick<ApprovalRequest, "status">): boolean {
  return status === "pending" || status === "approved";
}

/** A request's approvals that have not expired, one for each owner. */
export function liveApprovals({ approvals, approvalTtlMs }: ApprovalRequest, now: number): Approval[] {
  const live = approvals.filter(({ at }) => stillLasts(now, at, approvalTtlMs));
  return [...new Map(live.map((approval) => [approval.owner, approval])).values()];
}

/** When an open request expires, or its last approval lapses. */
export function endOfRequest({ status, approvals, approvalTtlMs, expiresAt }: ApprovalRequest): number {
  if (status !== "approved") return expiresAt ?? Number.MAX_SAFE_INTEGER;
  return approvals.reduce((latest, { at }) => Math.max(latest, at + approvalTtlMs), 0);
}

/** A request as it stands at a time, whether or not any process has recorded that it ran out. */
export function requestAt(request: ApprovalRequest, now: number): ApprovalRequest {
  const { status, requestedAt } = request;
  // A reader whose clock is behind must not lose a question. Only one that is dated further ahead than its own length
  // is taken to come from a wrong clock.
  const end = endOfRequest(request);
  if (status === "pending" && (now >= end || requestedAt - now > end - requestedAt + CLOCK_SLACK_MS))
    return { ...request, status: "expired" };
  return status === "approved" && liveApprovals(request, now).length === 0
    ? { ...request, status: "lapsed" }
    : request;
}

/** When each of a request's escalations begins, earliest first. */
export function escalationsOf({
  approvers = [],
  requestedAt,
}: ApprovalRequest): { at: number; to: readonly string[] }[] {
  return approvers
    .flatMap(({ escalation }) =>
      escalation ? { at: requestedAt + escalation.afterMs, to: escalation.to } : [],
    )
    .sort((left, right) => left.at - right.at);
}
