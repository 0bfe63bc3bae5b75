import { type Approval, type ApprovalRequest, type Approvers, canonicalJson } from "@sprag/core";
import type { Question } from "./check.js";

/** The admins, where a policy or its ledger has any. */
export type Admins = readonly string[] | undefined;

const theAdmins = (quorum: number): Approvers => ({ owners: [], admins: true, quorum });

/** Whether an owner counts among some approvers, once their request has waited for `waitedMs`. */
export function isAmong(
  { owners, admins, escalation }: Approvers,
  owner: string,
  waitedMs: number,
  all: Admins,
): boolean {
  if (owners.includes(owner) || (admins && (all?.includes(owner) ?? true))) return true;
  return escalation !== undefined && waitedMs >= escalation.afterMs && escalation.to.includes(owner);
}

export function approversOf({ approvers, quorum }: ApprovalRequest): readonly Approvers[] {
  return approvers ?? [theAdmins(quorum)];
}

/** Whether an owner's approval of a request would count now. */
export function mayApprove(request: ApprovalRequest, owner: string, now: number, admins: Admins): boolean {
  return approversOf(request).some((approvers) =>
    isAmong(approvers, owner, now - request.requestedAt, admins),
  );
}

/** How many approvals are still lacking. Each counts only where its owner was an approver when it was given. */
export function missingApprovals(
  needed: readonly Approvers[],
  approvals: readonly Approval[],
  requestedAt: number,
  admins: Admins,
): number {
  const lacking = new Map<string, number>();
  for (const approvers of needed) {
    const given = approvals.filter(({ owner, at }) => isAmong(approvers, owner, at - requestedAt, admins));
    // Rules that name the same owners are satisfied by the same approvals.
    const who = canonicalJson([approvers.owners, approvers.admins ?? false]);
    lacking.set(who, Math.max(lacking.get(who) ?? 0, approvers.quorum - given.length));
  }
  return [...lacking.values()].reduce((sum, count) => sum + count, 0);
}

const isByPolicy = ({ reason: { code } }: Question) =>
  code === "rule" || code === "default" || code === "replan" || code === "origin";

/**
 * Who must answer some questions. The policy's go to the admins unless they name approvers. The ledger's, such as a
 * repeat, go to whoever a rule asks anyway, and to the admins if no rule does. The approvers of a rule that only narrows,
 * and those of a near miss, answer for that alone.
 */
export function approversFor(questions: readonly Question[]): Approvers[] {
  const addedBy = ({ onlyNarrows, approvers }: Question) => (onlyNarrows && approvers) || [];
  const others = questions.filter((question) => addedBy(question).length === 0);
  return [...questions.flatMap(addedBy), ...sharedApprovers(others)];
}

function sharedApprovers(questions: readonly Question[]): Approvers[] {
  const named = questions.flatMap(
    (question) => question.approvers ?? (isByPolicy(question) ? theAdmins(question.quorum ?? 1) : []),
  );
  const former = questions.some(isByPolicy)
    ? []
    : questions.flatMap(({ formerApprovers = [] }) => formerApprovers);
  const asked = [...named, ...former];
  // Otherwise a customer could deny something, and by its near miss come to approve a second refund.
  const lacksAdmins =
    questions.some(({ approvers, formerApprovers }) => !approvers && !formerApprovers) &&
    asked.length > 0 &&
    asked.every(({ rule, owners }) => rule === undefined && owners.length > 0);
  const all = lacksAdmins ? [...asked, theAdmins(1)] : asked;
  const distinct = [...new Map(all.map((one) => [canonicalJson(one), one])).values()];
  const quorum = quorumOf(questions);
  if (questions.length === 0 || (quorumOf(distinct) >= quorum && distinct.length > 0)) return distinct;
  const [first = theAdmins(quorum), ...others] = distinct;
  return [{ ...first, quorum }, ...others];
}

/** How many different owners must approve a call. */
export function quorumOf(demands: readonly { readonly quorum?: number }[]): number {
  return demands.reduce((most, { quorum = 1 }) => Math.max(most, quorum), 1);
}

/** Whether some approvers are anything but the admins, or any owner where there are no admins. */
export function namesAnybody(needed: readonly Approvers[]): boolean {
  return needed.some(({ owners, escalation }) => owners.length > 0 || escalation !== undefined);
}

/**
 * Who may undo an owner's denial of a request, besides the admins: its approvers. Where it had several kinds, only those
 * of the denier's own kind, so that a customer cannot undo what finance has refused.
 */
export function approversOfDenial(request: ApprovalRequest, denier: string, now: number): string[] {
  const waitedMs = now - request.requestedAt;
  const all = approversOf(request);
  const own = all.filter((approvers) => isAmong(approvers, denier, waitedMs, []));
  const kinds = own.length > 0 ? own : all;
  const named = new Set(kinds.flatMap(({ owners, escalation }) => [...owners, ...(escalation?.to ?? [])]));
  return [...named].filter((owner) => kinds.every((approvers) => isAmong(approvers, owner, waitedMs, [])));
}
