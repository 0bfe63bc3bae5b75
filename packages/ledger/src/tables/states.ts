import type { Holdings, Keyed, StateOrigin } from "@sprag/core";
import { sql } from "kysely";
import { indexable, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("states");
const KEY = ["mission", "name", "key"] as const;

type Taking = { attemptId: string };

// A second attempt's mark becomes `*`, which nothing restores: one attempt's failing must not undo what the other did.
const mark = (column: "consumed_by" | "renewed_by") => ({
  take: rows.updating(KEY, (query, p: Taking) =>
    query.set(
      column,
      sql`case when coalesce(${sql.ref(column)}, ${p.attemptId}) = ${p.attemptId} then ${p.attemptId} else '*' end`,
    ),
  ),
  restore: rows.updating(KEY, (query, p: Taking) => query.set(column, null).where(column, "=", p.attemptId)),
});
const consumed = mark("consumed_by");
const renewed = mark("renewed_by");

const at = (mission: string, { name, key }: Keyed) => ({ mission, name, key: indexable(key) });

/** A state, with the attempts that have used it up or have set out to establish it, or one above it, again. */
interface Recorded extends StateOrigin {
  readonly at: number;
  readonly derivedFrom: readonly StateOrigin[];
  readonly consumedBy?: string;
  readonly suspendedBy: readonly string[];
}

/**
 * A state, if it is recorded and was derived from states that have not been established again since. Checking that
 * here, and not clearing ahead, also covers a step that settles late.
 */
export async function get(
  tx: Transaction,
  mission: string,
  { name, key }: Keyed,
): Promise<Recorded | undefined> {
  const row = await rows.get(tx, at(mission, { name, key }));
  if (!row) return undefined;
  const renewals = [row.renewed_by];
  const derivedFrom = stored<StateOrigin[]>(row.derived_from);
  for (const origin of derivedFrom) {
    const parent = await rows.get(tx, at(mission, origin));
    if (parent?.attempt_id !== origin.attemptId) return undefined;
    renewals.push(parent.renewed_by);
  }
  const suspendedBy = renewals.filter((id) => id !== null);
  return {
    name,
    key,
    attemptId: row.attempt_id,
    at: row.at,
    derivedFrom,
    consumedBy: row.consumed_by ?? undefined,
    suspendedBy,
  };
}

/**
 * Reserves what an attempt consumes. It also suspends what the attempt establishes, because a new backup that
 * goes wrong may have overwritten the good one.
 */
export async function take(
  tx: Transaction,
  mission: string,
  attemptId: string,
  holdings: Holdings,
): Promise<void> {
  for (const state of holdings.consumes ?? []) await consumed.take(tx, { ...at(mission, state), attemptId });
  for (const state of holdings.establishes ?? [])
    await renewed.take(tx, { ...at(mission, state), attemptId });
}

/** Undoes `take`, for an attempt that is known not to have happened. */
export async function restore(
  tx: Transaction,
  mission: string,
  attemptId: string,
  holdings: Holdings,
): Promise<void> {
  for (const state of holdings.consumes ?? [])
    await consumed.restore(tx, { ...at(mission, state), attemptId });
  for (const state of holdings.establishes ?? [])
    await renewed.restore(tx, { ...at(mission, state), attemptId });
}

export async function establish(
  tx: Transaction,
  mission: string,
  origin: StateOrigin & { readonly at: number },
  derivedFrom: readonly StateOrigin[],
): Promise<void> {
  await rows.put(tx, {
    ...at(mission, origin),
    attempt_id: origin.attemptId,
    at: origin.at,
    derived_from: JSON.stringify(derivedFrom),
    consumed_by: null,
    renewed_by: null,
  });
}
