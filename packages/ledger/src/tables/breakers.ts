import type { Keyed } from "@sprag/core";
import { aliasOf, indexable, spellingsOf } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

import * as attempts from "./attempts.js";

const rows = table("breakers");

const upsertFailure = rows.upserting((conflict, p) =>
  conflict.doUpdateSet((eb) => ({ failures: eb("breakers.failures", "+", 1), failed_at: p.failed_at })),
);

const indexed = ({ name, key }: Keyed) => ({ name, key: indexable(key) });

/** `trialUntil` is the end of the lease of the circuit's trial call, while that is running. It is never past. */
export async function get(
  tx: Transaction,
  circuit: Keyed,
): Promise<{ failures: number; failedAt: number; trialUntil?: number }> {
  const { name } = circuit;
  const found = await Promise.all(spellingsOf(tx, circuit.key).map((key) => rows.get(tx, { name, key })));
  const { failures = 0, failed_at: failedAt = 0, trial: id } = found.find(Boolean) ?? {};
  const trial = id ? await attempts.get(tx, id) : undefined;
  return {
    failures,
    failedAt,
    trialUntil: trial && attempts.isLive(tx, trial) ? Math.max(trial.leaseUntil, tx.now + 1) : undefined,
  };
}

/** Brings a circuit back from its alias for a claim, so that a process with no `secretKey` can settle that. */
export async function recall(
  tx: Transaction,
  circuit: Keyed & { readonly failures: number; readonly failedAt: number },
): Promise<void> {
  const { name, failures, failedAt } = circuit;
  if (!tx.aliases.inUse || failures === 0) return;
  await rows.insertIfAbsent(tx, { ...indexed(circuit), failures, failed_at: failedAt, trial: null });
  for (const key of spellingsOf(tx, circuit.key).slice(1)) await rows.remove(tx, { name, key });
}

export async function erase(tx: Transaction, circuit: Keyed): Promise<void> {
  const row = await rows.get(tx, indexed(circuit));
  if (!row) return;
  const { name, failures, failed_at } = row;
  await rows.remove(tx, indexed(circuit));
  await rows.put(tx, { name, key: aliasOf(tx, circuit.key), failures, failed_at, trial: null });
}

export async function startTrial(tx: Transaction, circuit: Keyed, attemptId: string): Promise<void> {
  await rows.update(tx, indexed(circuit), { trial: attemptId });
}

export async function feed(tx: Transaction, circuit: Keyed, health: "success" | "failure"): Promise<void> {
  await (health === "success"
    ? rows.remove(tx, indexed(circuit))
    : upsertFailure(tx, { ...indexed(circuit), failures: 1, failed_at: tx.now, trial: null }));
}
