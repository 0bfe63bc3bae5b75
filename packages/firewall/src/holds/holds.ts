import type { AttemptRecord, Settlement } from "@sprag/core";
import type { Loaded } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";
import { breakersHold } from "./breakers.js";
import type { Hold } from "./hold.js";
import { limitsHold } from "./limits.js";
import { statesHold } from "./states.js";

export async function takeHolds(
  tx: Transaction,
  attempt: AttemptRecord,
  facts: Loaded,
  allowances: Hold<"allowance">,
): Promise<void> {
  await limitsHold.take(tx, attempt, facts.counters);
  await breakersHold.take(tx, attempt, facts.circuits);
  await statesHold.take(tx, attempt, facts.states);
  await allowances.take(tx, attempt, facts.allowance);
}

export async function settleHolds(
  tx: Transaction,
  attempt: AttemptRecord,
  settlement: Settlement,
  allowances: Hold<"allowance">,
): Promise<void> {
  for (const hold of [limitsHold, breakersHold, statesHold, allowances])
    await hold.settle(tx, attempt, settlement);
}
