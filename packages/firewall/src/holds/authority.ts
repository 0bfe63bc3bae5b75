import type { ApprovalRequest, AttemptRecord } from "@sprag/core";
import { grants, requests, type Transaction } from "@sprag/ledger";

/** A claim spends its approval, or one use of its grant. Neither is given back, however the attempt ends. */
export async function spendAuthority(
  tx: Transaction,
  { id, claim }: AttemptRecord,
  open: readonly ApprovalRequest[],
): Promise<void> {
  const { authority } = claim;
  if (authority.kind === "grant") await grants.use(tx, authority.grantId);
  // Other wordings of the same effect are answered by this attempt too. Their approvals must not run it again.
  for (const request of open) {
    const spent = authority.kind === "answer" && authority.requestId === request.id;
    await requests.save(tx, { ...request, status: spent ? "spent" : "withdrawn", attemptId: id });
  }
}
