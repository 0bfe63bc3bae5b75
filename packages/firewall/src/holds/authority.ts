import type { AttemptRecord } from "@sprag/core";
import type { Facts } from "@sprag/kernel";
import { grants, requests, type Transaction } from "@sprag/ledger";
import { unfileGrant } from "../owners/filing.js";

/** A claim spends its approval, or one use of its grant. Neither is given back, however the attempt ends. */
export async function spendAuthority(
  tx: Transaction,
  { id, claim }: AttemptRecord,
  { requests: open, endedRequests, grant }: Facts,
): Promise<void> {
  const { authority } = claim;
  if (authority.kind === "grant" && grant) {
    await grants.use(tx, grant.id);
    if (grant.uses + 1 >= grant.maxUses) await unfileGrant(tx, grant);
  }
  await settleEnded(tx, endedRequests, id);
  // Other wordings of the same effect are answered by this attempt too. Their approvals must not run it again.
  for (const request of open) {
    const spent = authority.kind === "answer" && authority.requestId === request.id;
    await requests.save(tx, { ...request, status: spent ? "spent" : "withdrawn", attemptId: id });
  }
}

/** A request that has ended bears on nothing more once its effect has been asked about again, or claimed. */
export async function settleEnded(
  tx: Transaction,
  ended: Facts["endedRequests"],
  attemptId?: string,
): Promise<void> {
  for (const { request, isRecorded } of ended) {
    if (!isRecorded) await requests.recordRunOut(tx, { ...request, attemptId });
    await requests.forget(tx, request.id);
  }
}
