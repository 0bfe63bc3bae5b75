import { type ApprovalRequest, type Approvers, endOfRequest, isOpenRequest } from "@sprag/core";
import type { PendingFilter } from "@sprag/firewall";
import { type Admins, approversOf } from "@sprag/kernel";
import { callRows, countText, type Row, timeText } from "./layout.js";

function approvalsText({ quorum, approvals, approvers = [] }: ApprovalRequest): string {
  const names = approvals.map(({ owner }) => owner).join(", ");
  // Several sets of approvers have no one number between them.
  const count =
    approvers.length > 1 ? countText(approvals.length, "owner") : `${approvals.length} of ${quorum} owners`;
  return `${count}${names && `: ${names}`}`;
}

export function afterApproval(request: ApprovalRequest): string {
  const { status, quorum, approvals, approvers = [] } = request;
  if (status === "spent") return "This approval has been used already, and nothing more will run.";
  if (status === "approved")
    return "It runs when the agent makes the same call again, or when a worker in your application makes it.";
  const lacking =
    approvers.length > 1 ? "its other approvers" : countText(quorum - approvals.length, "more owner");
  return `It has ${approvalsText(request)}. It waits for ${lacking}.`;
}

export function noneWaiting(filter: PendingFilter, scope: string): string {
  const isFiltered = Object.values(filter).some((value) => value !== undefined);
  return `No ${isFiltered ? "such " : ""}request is waiting in the scope "${scope}".`;
}

export function requestHeading({ id, requestedAt }: ApprovalRequest): string {
  return `Request ${id}, asked at ${timeText(requestedAt)}`;
}

function approversText(approvers: Approvers, requestedAt: number, admins: Admins): string {
  const { quorum, escalation, rule } = approvers;
  if (approvers.admins && !admins) return quorum > 1 ? `any ${quorum} owners` : "any owner";
  const names = [...new Set([...approvers.owners, ...((approvers.admins && admins) || [])])];
  const who = quorum > 1 ? `${quorum} of ${names.join(", ")}` : names.join(" or ");
  const later = escalation
    ? `; from ${timeText(requestedAt + escalation.afterMs)} also ${escalation.to.join(", ")}`
    : "";
  return `${who}${later}${rule === undefined ? "" : ` (the rule ${rule})`}`;
}

/** What a request asks, who may approve it, and until when. Each `needs` row must be satisfied. */
export function requestRows(request: ApprovalRequest, admins: Admins): Row[] {
  const { reasons, earlier, requestedAt, quorum, approvals } = request;
  const needs = new Set(approversOf(request).map((one) => approversText(one, requestedAt, admins)));
  return [
    // An amendment has no arguments until a tool makes them.
    ...callRows(request).filter(([label]) => label !== "call" || !request.amends),
    ...reasons.map(({ message }): Row => ["why", message]),
    ...earlier.map(
      ({ attemptId, status, at }): Row => ["earlier", `${attemptId}, ${status}, ${timeText(at)}`],
    ),
    ...[...needs].map((text): Row => ["needs", text]),
    ["quorum", quorum > 1 || approvals.length > 0 ? approvalsText(request) : undefined],
    ["until", isOpenRequest(request) ? timeText(endOfRequest(request)) : undefined],
  ];
}
