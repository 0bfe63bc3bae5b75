import type { Holdings, Keyed, StateOrigin } from "@sprag/core";
import { ALIAS_MARK } from "@sprag/core";
import { sql } from "kysely";
import { aliasOf, indexable, spellingsOf, stored } from "../statement.js";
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
  // A process that settles may be unable to work out an alias.
  restoreErased: rows.updating(["mission", "name"], (query, p: Taking) =>
    query.set(column, null).where("key", ">", ALIAS_MARK).where(column, "=", p.attemptId),
  ),
});
const consumed = mark("consumed_by");
const renewed = mark("renewed_by");

const at = (mission: string, { name, key }: Keyed) => ({ mission, name, key: indexable(key) });

const selectOfAttempt = rows.selecting(["mission", "name", "attempt_id"], (query) => query.selectAll());

/** Where a state's row may be. One under its own key is newer than any under an alias. */
function placesOf(tx: Transaction, mission: string, { name, key }: Keyed) {
  return spellingsOf(tx, key).map((spelling) => ({ mission, name, key: spelling }));
}

async function find(tx: Transaction, mission: string, state: Keyed) {
  return (await Promise.all(placesOf(tx, mission, state).map((place) => rows.get(tx, place)))).find(Boolean);
}

/** An erased state names its origins by their aliases, whether or not those have been erased too. */
async function findOrigin(tx: Transaction, mission: string, origin: StateOrigin) {
  if (!origin.isAlias) return find(tx, mission, origin);
  const { name, key: alias, attemptId } = origin;
  const moved = await rows.get(tx, { mission, name, key: alias });
  if (moved?.attempt_id === attemptId) return moved;
  const ofAttempt = await selectOfAttempt(tx, { mission, name, attempt_id: attemptId });
  return ofAttempt.find(({ key }) => tx.aliases.of(key).includes(alias));
}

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
  const row = await find(tx, mission, { name, key });
  if (!row) return undefined;
  const renewals = [row.renewed_by];
  const derivedFrom = stored<StateOrigin[]>(row.derived_from);
  for (const origin of derivedFrom) {
    const parent = await findOrigin(tx, mission, origin);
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
  for (const [{ take }, taken] of marksOf(holdings))
    for (const place of taken.flatMap((state) => placesOf(tx, mission, state)))
      await take(tx, { attemptId, ...place });
}

function marksOf({ consumes = [], establishes = [] }: Holdings): [typeof consumed, readonly Keyed[]][] {
  return [
    [consumed, consumes],
    [renewed, establishes],
  ];
}

/** Undoes `take`, for an attempt that is known not to have happened. */
export async function restore(
  tx: Transaction,
  mission: string,
  attemptId: string,
  holdings: Holdings,
): Promise<void> {
  for (const [{ restore, restoreErased }, taken] of marksOf(holdings)) {
    for (const state of taken) {
      await restore(tx, { ...at(mission, state), attemptId });
      if (tx.aliases.inUse) await restoreErased(tx, { mission, name: state.name, attemptId });
    }
  }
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

/** Moves a state to its alias. */
export async function erase(tx: Transaction, mission: string, state: Keyed): Promise<void> {
  const row = await rows.get(tx, at(mission, state));
  if (!row) return;
  const derivedFrom = await Promise.all(
    stored<StateOrigin[]>(row.derived_from).map(async (origin) => {
      if (origin.isAlias) return origin;
      const { key = "" } = (await find(tx, mission, origin)) ?? {};
      return { ...origin, key: key.startsWith(ALIAS_MARK) ? key : aliasOf(tx, origin.key), isAlias: true };
    }),
  );
  const { name, attempt_id, consumed_by, renewed_by } = row;
  await rows.remove(tx, at(mission, state));
  await rows.put(tx, {
    mission,
    name,
    key: aliasOf(tx, state.key),
    attempt_id,
    at: row.at,
    derived_from: JSON.stringify(derivedFrom),
    consumed_by,
    renewed_by,
  });
}
