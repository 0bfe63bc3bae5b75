import { type ApprovalRequest, SpragError } from "@sprag/core";
import { approversOf, mayApprove } from "@sprag/kernel";
import type { Acting } from "../engine/extensions.js";

type Asker = Pick<Acting, "owner" | "admins">;

/** @throws SpragError `not_an_approver` unless the owner is an admin or one of `others`, or there are no admins. */
export function requireAdmin({ owner, admins }: Asker, action: string, others: readonly string[] = []): void {
  if (!admins || admins.includes(owner) || others.includes(owner)) return;
  throw refusal(owner, action, [...others, ...admins]);
}

/** @throws SpragError `not_an_approver` */
export function requireApprover(
  { tx, owner, admins }: Acting,
  action: string,
  request: ApprovalRequest,
): void {
  if (mayApprove(request, owner, tx.now, admins)) return;
  const named = approversOf(request).flatMap(({ owners, escalation }) => [
    ...owners,
    ...(escalation?.to ?? []),
  ]);
  const able = [...named, ...(admins ?? [])].filter((name) => mayApprove(request, name, tx.now, admins));
  throw refusal(owner, `${action} request ${request.id}`, able);
}

function refusal(owner: string, action: string, able: readonly string[]): SpragError {
  const names = [...new Set(able)].map((name) => JSON.stringify(name)).join(", ");
  return new SpragError(
    "not_an_approver",
    `${JSON.stringify(owner)} may not ${action}. These may: ${names}.`,
  );
}
