import type { Keyed } from "@sprag/core";
import { type In, indexable, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("breakers");

const select = statement((db, p: In<Keyed>) =>
  db
    .selectFrom("breakers as b")
    .leftJoin("attempts as a", (join) =>
      join.onRef("a.scope", "=", "b.scope").onRef("a.id", "=", "b.trial").on("a.status", "=", "running"),
    )
    .select(["b.failures", "b.failed_at", "a.lease_until"])
    .where("b.scope", "=", p.scope)
    .where("b.name", "=", p.name)
    .where("b.key", "=", p.key),
);
const upsertFailure = rows.upserting((conflict, p) =>
  conflict.doUpdateSet((eb) => ({ failures: eb("breakers.failures", "+", 1), failed_at: p.failed_at })),
);

const indexed = ({ name, key }: Keyed) => ({ name, key: indexable(key) });

/** `trialUntil` is the lease of the circuit's trial call, while that is running. */
export async function get(
  tx: Transaction,
  circuit: Keyed,
): Promise<{ failures: number; failedAt: number; trialUntil?: number }> {
  const [row] = await select(tx, indexed(circuit));
  return {
    failures: row?.failures ?? 0,
    failedAt: row?.failed_at ?? 0,
    trialUntil: row?.lease_until ?? undefined,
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
