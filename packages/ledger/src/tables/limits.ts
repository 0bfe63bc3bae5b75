import { CLOCK_SLACK_MS, type Keyed } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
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

const selectFreeing = statement((db, p: Counter & { amount: number; newer?: string; older?: string }) =>
  db
    .selectFrom(
      entries
        .from(db, p, "name")
        .where(sql<SqlBool>`key in (${p.key}, ${p.newer}, ${p.older})`)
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

const selectAnyEntry = entries.selecting(["name", "key"], (query) => query.select("at").limit(1));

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

/** A counter, and those to which its erased entries have been moved. The whole scope's has no value to hide. */
function withErased(tx: Transaction, window: Window): Omit<Counter, "scope">[] {
  const own = counter(tx, window);
  return window.key === "" ? [own] : [own, ...tx.aliases.of(own.key).map((key) => ({ ...own, key }))];
}

/** What counts in the window now, what is dated beyond it, and how much of the two is from erased calls. */
export async function used(
  tx: Transaction,
  window: Window,
): Promise<{ used: number; ahead: number; erased: number }> {
  const [own = [], ...others] = await Promise.all(withErased(tx, window).map((one) => selectUsed(tx, one)));
  const sum = (found: typeof own, column: "total" | "ahead") =>
    found.reduce((all, row) => all + row[column], 0);
  const all = [...own, ...others.flat()];
  return {
    used: sum(all, "total") - sum(all, "ahead"),
    ahead: sum(all, "ahead"),
    erased: sum(others.flat(), "total"),
  };
}

/** When `amount` will have left the window, or `undefined` if it never will. */
export async function freedAt(tx: Transaction, window: Window, amount: number): Promise<number | undefined> {
  if (window.windowMs === undefined) return undefined;
  const [own, { key: newer = "" } = {}, { key: older = "" } = {}] = withErased(tx, window);
  const keys = { newer: newer || own?.key, older: older || own?.key };
  const [row] = await selectFreeing(tx, { ...counter(tx, window), ...keys, amount });
  return row && row.at + window.windowMs;
}

/** Reserves `amount`. The other figures are what this transaction read for the same window. */
export async function reserve(
  tx: Transaction,
  draw: Window & {
    readonly amount: number;
    readonly used: number;
    readonly ahead: number;
    readonly erased?: number;
  },
  attemptId: string,
): Promise<void> {
  const own = counter(tx, draw);
  const { name, key, since } = own;
  const { amount } = draw;
  const total = draw.used + draw.ahead - (draw.erased ?? 0) + amount;
  const revision = selectUsed.after(tx, own, ([row]) => [{ total, ahead: row?.ahead ?? 0 }]);
  await totals.put(tx, { name, key, total, since }, revision);
  await entries.insert(tx, { name, key, at: tx.now, attempt_id: attemptId, amount }, revision);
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

/** Moves an erased attempt's entry to the counter under its key's alias. A counter that is left empty goes. */
export async function erase(
  tx: Transaction,
  { name, key: given, at, attemptId }: Keyed & { at: number; attemptId: string },
): Promise<void> {
  const key = indexable(given);
  const [entry, own] = await Promise.all([
    entries.get(tx, { name, key, at, attempt_id: attemptId }),
    totals.get(tx, { name, key }),
  ]);
  if (!entry || !own) return;
  const { since } = own;
  const counted = at > since ? entry.amount : 0;
  const alias = tx.aliases.newest(key);
  const [moved] = await selectUsed(tx, { name, key: alias, since, until: Number.MAX_SAFE_INTEGER });
  await totals.put(tx, { name, key: alias, total: (moved?.total ?? 0) + counted, since });
  await entries.remove(tx, { name, key, at, attempt_id: attemptId });
  await entries.insert(tx, { name, key: alias, at, attempt_id: attemptId, amount: entry.amount });
  const isEmpty = (await selectAnyEntry(tx, { name, key })).length === 0;
  await (isEmpty
    ? totals.remove(tx, { name, key })
    : totals.update(tx, { name, key }, { total: own.total - counted }));
}
