import type { Keyed } from "@sprag/core";
import { type Kysely, sql } from "kysely";
import type { Tables } from "../schema.js";
import { asInserted, type In, indexable, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

type Counter = In<{ name: string; key: string }>;

const entries = (db: Kysely<Tables>, p: Counter) =>
  db
    .selectFrom("limit_entries")
    .where("scope", "=", p.scope)
    .where("name", "=", p.name)
    .where("key", "=", p.key);

// The stored total counts the entries after `since`. Only the entries between that time and the window's
// start are summed, so the cost is that of what has left the window since the last claim. The second sum
// is for a window that a new policy has made longer.
const selectUsed = statement((db, p: Counter & { since: number }) => {
  const sum = entries(db, p).select(sql<number>`coalesce(sum(amount), 0)`.as("amount"));
  const stored = sql.ref<number>("limit_totals.since");
  const left = sum.where("at", ">", stored).where("at", "<=", p.since);
  const returned = sum.where("at", ">", p.since).where("at", "<=", stored);
  return db
    .selectFrom("limit_totals")
    .select(sql<number>`cast(total - ${left} + ${returned} as bigint)`.as("used"))
    .where("scope", "=", p.scope)
    .where("name", "=", p.name)
    .where("key", "=", p.key);
});

const selectFreeing = statement((db, p: Counter & { since: number; amount: number }) =>
  db
    .selectFrom(
      entries(db, p)
        .select(["at", sql<number>`sum(amount) over (order by at rows unbounded preceding)`.as("freed")])
        .where("at", ">", p.since)
        .as("leaving"),
    )
    .select("at")
    .where("freed", ">=", p.amount)
    .limit(1),
);

const upsertTotal = statement((db, p: Counter & { total: number; since: number }) =>
  db
    .insertInto("limit_totals")
    .values({ scope: p.scope, name: p.name, key: p.key, total: p.total, since: p.since })
    .onConflict((conflict) =>
      conflict.columns(["scope", "name", "key"]).doUpdateSet(asInserted("total", "since")),
    ),
);

type Entry = Counter & { at: number; attemptId: string; amount: number };

const insertEntry = statement((db, p: Entry) =>
  db.insertInto("limit_entries").values({
    scope: p.scope,
    name: p.name,
    key: p.key,
    at: p.at,
    attempt_id: p.attemptId,
    amount: p.amount,
  }),
);
const correctTotal = statement((db, p: Entry) => {
  const was = entries(db, p).select("amount").where("at", "=", p.at).where("attempt_id", "=", p.attemptId);
  return db
    .updateTable("limit_totals")
    .set({ total: sql`total + ${p.amount} - ${was}` })
    .where("scope", "=", p.scope)
    .where("name", "=", p.name)
    .where("key", "=", p.key)
    .where("since", "<", p.at);
});
const correctEntry = statement((db, p: Entry) =>
  db
    .updateTable("limit_entries")
    .set({ amount: p.amount })
    .where("scope", "=", p.scope)
    .where("name", "=", p.name)
    .where("key", "=", p.key)
    .where("at", "=", p.at)
    .where("attempt_id", "=", p.attemptId),
);

/** One counter of a limit, and how far back it looks. */
export interface Window extends Keyed {
  readonly windowMs?: number;
}

function counter(
  tx: Transaction,
  { name, key, windowMs }: Window,
): { name: string; key: string; since: number } {
  return {
    name,
    key: indexable(key),
    since: windowMs === undefined ? Number.MIN_SAFE_INTEGER : tx.now - windowMs,
  };
}

export async function used(tx: Transaction, window: Window): Promise<number> {
  return (await selectUsed(tx, counter(tx, window)))[0]?.used ?? 0;
}

/** When `amount` will have left the window, or `undefined` if it never will. */
export async function freedAt(tx: Transaction, window: Window, amount: number): Promise<number | undefined> {
  if (window.windowMs === undefined) return undefined;
  const [row] = await selectFreeing(tx, { ...counter(tx, window), amount });
  return row && row.at + window.windowMs;
}

/** Reserves `amount`. `used` is what this transaction read for the same window. */
export async function reserve(
  tx: Transaction,
  draw: Window & { readonly amount: number; readonly used: number },
  attemptId: string,
): Promise<void> {
  const at = counter(tx, draw);
  await upsertTotal(tx, { total: draw.used + draw.amount, ...at });
  await insertEntry(tx, { at: tx.now, attemptId, amount: draw.amount, ...at });
}

/** Changes what an attempt that was claimed at `at` counts for. */
export async function correct(
  tx: Transaction,
  entry: Keyed & { at: number; attemptId: string; amount: number },
): Promise<void> {
  const indexed = { ...entry, key: indexable(entry.key) };
  await correctTotal(tx, indexed);
  await correctEntry(tx, indexed);
}
