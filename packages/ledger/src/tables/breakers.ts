import type { Keyed } from "@sprag/core";
import { type In, indexable, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

type Circuit = In<{ name: string; key: string }>;

const select = statement((db, p: Circuit) =>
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
const updateTrial = statement((db, p: Circuit & { attemptId: string }) =>
  db
    .updateTable("breakers")
    .set({ trial: p.attemptId })
    .where("scope", "=", p.scope)
    .where("name", "=", p.name)
    .where("key", "=", p.key),
);
const upsertFailure = statement((db, p: Circuit & { now: number }) =>
  db
    .insertInto("breakers")
    .values({ scope: p.scope, name: p.name, key: p.key, failures: 1, failed_at: p.now })
    .onConflict((conflict) =>
      conflict
        .columns(["scope", "name", "key"])
        .doUpdateSet((eb) => ({ failures: eb("breakers.failures", "+", 1), failed_at: p.now })),
    ),
);
const remove = statement((db, p: Circuit) =>
  db.deleteFrom("breakers").where("scope", "=", p.scope).where("name", "=", p.name).where("key", "=", p.key),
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
  await updateTrial(tx, { ...indexed(circuit), attemptId });
}

export async function feed(tx: Transaction, circuit: Keyed, health: "success" | "failure"): Promise<void> {
  await (health === "success"
    ? remove(tx, indexed(circuit))
    : upsertFailure(tx, { ...indexed(circuit), now: tx.now }));
}
