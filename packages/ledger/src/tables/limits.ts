import { CLOCK_SLACK_MS, type Keyed } from "@sprag/core";
import { sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, indexable, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const totals = table("limit_totals");
const entries = table("limit_entries");

type Counter = In<Keyed & { since: number; until: number }>;

// The stored total counts the entries after `since`. Only the entries between that time and the window's
// start are summed, so the cost is that of what has left the window since the last claim. The second sum
// is for a window that a new policy has made longer.
const selectUsed = totals.selecting(["name", "key"], (query, p: Counter, db) => {
  const sum = entries.from(db, p, "name", "key").select(sql<number>`coalesce(sum(amount), 0)`.as("amount"));
  const stored = sql.ref<number>("limit_totals.since");
  const left = sum.where("at", ">", stored).where("at", "<=", p.since);
  const returned = sum.where("at", ">", p.since).where("at", "<=", stored);
  return query.select([
    sql<number>`cast(total - ${left} + ${returned} as bigint)`.as("total"),
    sql<number>`cast(${sum.where("at", ">", p.until)} as bigint)`.as("ahead"),
  ]);
});

const selectFreeing = statement((db, p: Counter & { amount: number }) =>
  db
    .selectFrom(
      entries
        .from(db, p, "name", "key")
        .select(["at", sql<number>`sum(amount) over (order by at rows unbounded preceding)`.as("freed")])
        .where("at", ">", p.since)
        .where("at", "<=", p.until)
        .as("leaving"),
    )
    .select("at")
    .where("freed", ">=", p.amount)
    .limit(1),
);

const correctTotal = totals.updating(["name", "key"], (query, p: Tables["limit_entries"], db) => {
  const was = entries.from(db, p, "name", "key", "at", "attempt_id").select("amount");
  return query.set({ total: sql`total + ${p.amount} - ${was}` }).where("since", "<", p.at);
});

/** One counter of a limit, and how far back it looks. */
export interface Window extends Keyed {
  readonly windowMs?: number;
}

/** An entry that is dated more than a window ahead came from a wrong clock. It counts once its time comes. */
function counter(tx: Transaction, { name, key, windowMs }: Window): Omit<Counter, "scope"> {
  const forEver = windowMs === undefined;
  return {
    name,
    key: indexable(key),
    since: forEver ? Number.MIN_SAFE_INTEGER : tx.now - windowMs,
    until: forEver ? Number.MAX_SAFE_INTEGER : tx.now + windowMs + CLOCK_SLACK_MS,
  };
}

/** What counts in the window now, and what is dated beyond it. */
export async function used(tx: Transaction, window: Window): Promise<{ used: number; ahead: number }> {
  const [{ total, ahead } = { total: 0, ahead: 0 }] = await selectUsed(tx, counter(tx, window));
  return { used: total - ahead, ahead };
}

/** When `amount` will have left the window, or `undefined` if it never will. */
export async function freedAt(tx: Transaction, window: Window, amount: number): Promise<number | undefined> {
  if (window.windowMs === undefined) return undefined;
  const [row] = await selectFreeing(tx, { ...counter(tx, window), amount });
  return row && row.at + window.windowMs;
}

/** Reserves `amount`. `used` and `ahead` are what this transaction read for the same window. */
export async function reserve(
  tx: Transaction,
  draw: Window & { readonly amount: number; readonly used: number; readonly ahead: number },
  attemptId: string,
): Promise<void> {
  const { name, key, since } = counter(tx, draw);
  await totals.put(tx, { name, key, total: draw.used + draw.ahead + draw.amount, since });
  await entries.insert(tx, { name, key, at: tx.now, attempt_id: attemptId, amount: draw.amount });
}

/** Changes what an attempt that was claimed at `at` counts for. */
export async function correct(
  tx: Transaction,
  { name, key, at, attemptId, amount }: Keyed & { at: number; attemptId: string; amount: number },
): Promise<void> {
  const entry = { name, key: indexable(key), at, attempt_id: attemptId };
  await correctTotal(tx, { ...entry, amount });
  await entries.update(tx, entry, { amount });
}
