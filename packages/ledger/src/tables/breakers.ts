import type { Keyed } from "@sprag/core";
import { indexable } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

import * as attempts from "./attempts.js";

const rows = table("breakers");

const upsertFailure = rows.upserting((conflict, p) =>
  conflict.doUpdateSet((eb) => ({ failures: eb("breakers.failures", "+", 1), failed_at: p.failed_at })),
);

const indexed = ({ name, key }: Keyed) => ({ name, key: indexable(key) });

/** `trialUntil` is the end of the lease of the circuit's trial call, while that is running. */
export async function get(
  tx: Transaction,
  circuit: Keyed,
): Promise<{ failures: number; failedAt: number; trialUntil?: number }> {
  const { failures = 0, failed_at: failedAt = 0, trial: id } = (await rows.get(tx, indexed(circuit))) ?? {};
  const trial = id ? await attempts.get(tx, id) : undefined;
  return {
    failures,
    failedAt,
    trialUntil: trial && attempts.isLive(trial, tx.now) ? trial.leaseUntil : undefined,
  };
}

export async function startTrial(tx: Transaction, circuit: Keyed, attemptId: string): Promise<void> {
  await rows.update(tx, indexed(circuit), { trial: attemptId });
}

export async function feed(tx: Transaction, circuit: Keyed, health: "success" | "failure"): Promise<void> {
  await (health === "success"
    ? rows.remove(tx, indexed(circuit))
    : upsertFailure(tx, { ...indexed(circuit), failures: 1, failed_at: tx.now, trial: null }));
}
