import type { AttemptRecord, Claim, Settlement } from "@sprag/core";
import { attempts, type Transaction } from "@sprag/ledger";

/** An attempt as it stands. One whose worker has gone silent is `unknown`, though nothing has settled it. */
export interface AttemptView {
  readonly id: string;
  readonly status: AttemptRecord["status"];
  readonly claim: Claim;
  readonly settlement?: Settlement;
}

export async function attemptView(tx: Transaction, id: string): Promise<AttemptView | undefined> {
  const attempt = await attempts.get(tx, id);
  if (!attempt) return undefined;
  const { status, claim, settlement } = attempt;
  const lost = status === "running" && !attempts.isLive(attempt, tx.now);
  return { id, status: lost ? "unknown" : status, claim, ...(settlement && { settlement }) };
}
