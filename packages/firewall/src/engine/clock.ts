import { CLOCK_SLACK_MS, isOpenRequest, liveApprovals, requestAt } from "@sprag/core";
import { cursors, grants, requests, type Transaction } from "@sprag/ledger";
import { endGrant } from "../owners/filing.js";

export function hasSteppedBack({ lastAt, now }: Transaction): boolean {
  return lastAt > now + CLOCK_SLACK_MS;
}

/** What had expired by the time of the scope's latest event stays expired, though the clock now says otherwise. */
export async function endWhatHadExpired(tx: Transaction): Promise<void> {
  const [approved, pending, live] = await Promise.all([
    requests.withStatus(tx, "approved"),
    requests.withStatus(tx, "pending"),
    grants.live(tx),
  ]);
  for (const request of [...approved, ...pending]) {
    const then = requestAt(request, tx.lastAt);
    const revived = liveApprovals(request, tx.now).length > liveApprovals(request, tx.lastAt).length;
    if (!isOpenRequest(then)) await requests.recordRunOut(tx, then);
    else if (revived) await requests.save(tx, { ...request, status: "withdrawn" });
  }
  for (const grant of live) if (grant.until <= tx.lastAt) await endGrant(tx, grant);
  await cursors.makeAllDue(tx);
}
