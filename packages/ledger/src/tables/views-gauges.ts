import { type SqlBool, sql } from "kysely";
import { type In, statement, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import type { Range } from "./views.js";

/** What a policy says in figures of each kind of gauge. A `max` that is computed for each call is absent. */
interface Figures {
  readonly limit: { readonly max?: number; readonly windowMs?: number };
  readonly breaker: { readonly threshold: number; readonly coolDownMs: number };
}

export type Gauge<Kind extends keyof Figures> = Figures[Kind] & { readonly name: string };

const rows = table("gauges");

const selectDeclared = rows.selecting(["kind"], (query, p: { from: string }) =>
  query.select("body").where("name", ">=", p.from).orderBy("name"),
);
const upsert = rows.upserting((conflict, p) =>
  conflict.doUpdateSet({ body: p.body }).where("gauges.body", "<>", p.body),
);

export async function declare<Kind extends keyof Figures>(
  tx: Transaction,
  kind: Kind,
  gauge: Gauge<Kind>,
): Promise<void> {
  await upsert(tx, { kind, name: gauge.name, body: JSON.stringify(gauge) });
}

/** In order of name, starting at `from`. */
export async function declared<Kind extends keyof Figures>(
  tx: Transaction,
  kind: Kind,
  from: string,
): Promise<Gauge<Kind>[]> {
  return (await selectDeclared(tx, { kind, from })).map(({ body }) => stored(body));
}

/** A limit's counters that have been drawn on after `since`, in order of key. */
export const countersInUse = statement((db, p: In<Range<string> & { name: string; since: number }>) => {
  const entries = table("limit_entries")
    .from(db, p, "name")
    .where("key", "=", sql.ref<string>("limit_totals.key"))
    .where("at", ">", p.since)
    .where("amount", ">", 0);
  return table("limit_totals")
    .from(db, p, "name")
    .select(["key", sql<number>`cast(${entries.select(sql`sum(amount)`.as("sum"))} as bigint)`.as("used")])
    .where("key", ">=", p.from)
    .where(({ exists }) => exists(entries.select("at")))
    .orderBy("key")
    .limit(p.limit);
});

/** A breaker's circuits that have failed `threshold` times in a row, in order of key. */
export const openCircuits = statement((db, p: In<Range<string> & { name: string; threshold: number }>) =>
  table("breakers")
    .from(db, p, "name")
    .select(["key", "failures", "failed_at"])
    .where("key", ">=", p.from)
    .where("failures", ">=", p.threshold)
    .orderBy("key")
    .limit(p.limit),
);

// It is true of every row. The indexes by failures are partial on it, so that no planner takes one for a lookup by key.
const BY_FAILURES = sql<SqlBool>`failures <> 0`;

/** All such circuits, found without reading those that have failed less often. */
export const allOpenCircuits = table("breakers").selecting(["name"], (query, p: { threshold: number }) =>
  query
    .select(["key", "failures", "failed_at"])
    .where(BY_FAILURES)
    .where("failures", ">=", p.threshold)
    .orderBy("failures"),
);

/** The scope of each such circuit in the ledger. */
export const scopesWithOpenCircuits = statement((db, p: In<{ name: string; threshold: number }>) =>
  db
    .selectFrom("breakers")
    .select("scope")
    .where("name", "=", p.name)
    .where(BY_FAILURES)
    .where("failures", ">=", p.threshold)
    .orderBy("failures"),
);
