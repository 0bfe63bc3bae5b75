import type { StateOrigin } from "@sprag/core";
import { ALIAS_MARK } from "@sprag/core";
import { type In, indexable, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import { BY_TIME } from "./deadlines.js";

/** The time of a state that an owner has reviewed. It needs no more attention, and is still not consumed. */
const REVIEWED = Number.MAX_SAFE_INTEGER;

const rows = table("unconsumed");
const FIELDS = ["mission", "attempt_id as attemptId", "name", "due_at as dueAt"] as const;

const selectOverdue = rows.selecting([], (query, p: { now: number }) =>
  query.select(FIELDS).where(BY_TIME).where("due_at", "<=", p.now).orderBy("due_at"),
);
const selectFirstIn = rows.selecting(["mission"], (query) => query.select(FIELDS).limit(1));
const selectOfAttempt = rows.selecting(["mission", "attempt_id"], (query) => query.select("due_at"));
const selectScopes = statement((db, p: In<{ now: number }>) =>
  db.selectFrom("unconsumed").select("scope").where("due_at", "<=", p.now),
);

const keyOf = (mission: string, { attemptId, name, key }: StateOrigin) => ({
  mission,
  attempt_id: attemptId,
  name,
  key: indexable(key),
});

export async function add(
  tx: Transaction,
  mission: string,
  state: StateOrigin,
  dueAt: number,
): Promise<void> {
  await rows.insertIfAbsent(tx, { due_at: dueAt, ...keyOf(mission, state) });
}

export async function remove(tx: Transaction, mission: string, state: StateOrigin): Promise<void> {
  await rows.remove(tx, keyOf(mission, state));
  if (tx.aliases.inUse) await rows.remove(tx, { ...keyOf(mission, state), key: ALIAS_MARK });
}

/** An erased state keeps no key at all, since a process that settles its use may be unable to work out an alias. */
export async function erase(tx: Transaction, mission: string, state: StateOrigin): Promise<void> {
  const row = await rows.get(tx, keyOf(mission, state));
  if (!row) return;
  await rows.remove(tx, keyOf(mission, state));
  await rows.insertIfAbsent(tx, { due_at: row.due_at, ...keyOf(mission, state), key: ALIAS_MARK });
}

export function overdue(tx: Transaction): ReturnType<typeof selectOverdue> {
  return selectOverdue(tx, { now: tx.now });
}

export async function scopesWithOverdue(tx: Transaction): Promise<string[]> {
  return (await selectScopes(tx, { now: tx.now })).map(({ scope }) => scope);
}

/** One of a mission's, whether or not it is overdue or reviewed. */
export async function anyIn(
  tx: Transaction,
  mission: string,
): Promise<{ attemptId: string; name: string } | undefined> {
  return (await selectFirstIn(tx, { mission }))[0];
}

/** Marks an attempt's states as reviewed. It says whether that was new, or gives nothing if the attempt has none. */
export async function markReviewed(
  tx: Transaction,
  mission: string,
  attemptId: string,
): Promise<boolean | undefined> {
  const found = await selectOfAttempt(tx, { mission, attempt_id: attemptId });
  if (found.length === 0) return undefined;
  await rows.update(tx, { mission, attempt_id: attemptId }, { due_at: REVIEWED });
  return found.some(({ due_at }) => due_at !== REVIEWED);
}
