import { type SqlBool, sql } from "kysely";
import { type In, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** What falls due for a request. */
export type Kind =
  /** It expires, or its approval lapses. */
  | "end"
  /** More owners may approve it. */
  | "escalation"
  /** `runApproved` makes its call, or looks at how that went. */
  | "call"
  /** It has run out, and a person must look at it. */
  | "attention";

const rows = table("deadlines");

// It is true of every row. The indexes by time are partial on it, so that no planner takes one for a lookup by id.
export const BY_TIME = sql<SqlBool>`due_at <> -1`;

const selectDue = rows.selecting(["kind"], (query, p: { by: number }) =>
  query
    .select(["request_id as requestId", "due_at as dueAt"])
    .where(BY_TIME)
    .where("due_at", "<=", p.by)
    .orderBy("due_at"),
);
const selectScopes = statement((db, p: In<{ kind: string; by: number }>) =>
  db
    .selectFrom("deadlines")
    .select("scope")
    .where("kind", "=", p.kind)
    .where(BY_TIME)
    .where("due_at", "<=", p.by),
);

export async function set(tx: Transaction, requestId: string, kind: Kind, dueAt: number): Promise<void> {
  await rows.put(tx, { request_id: requestId, kind, due_at: dueAt });
}

export async function setIfAbsent(
  tx: Transaction,
  requestId: string,
  kind: Kind,
  dueAt: number,
): Promise<void> {
  await rows.insertIfAbsent(tx, { request_id: requestId, kind, due_at: dueAt });
}

/** Moves a deadline, unless it has been cleared. */
export async function move(tx: Transaction, requestId: string, kind: Kind, dueAt: number): Promise<void> {
  await rows.update(tx, { request_id: requestId, kind }, { due_at: dueAt });
}

export async function get(tx: Transaction, requestId: string, kind: Kind): Promise<number | undefined> {
  return (await rows.get(tx, { request_id: requestId, kind }))?.due_at;
}

/** Clears one kind, or all. */
export async function clear(tx: Transaction, requestId: string, kind?: Kind): Promise<void> {
  await rows.remove(tx, kind ? { request_id: requestId, kind } : { request_id: requestId });
}

/** Earliest first. */
export function due(tx: Transaction, kind: Kind, by = tx.now): ReturnType<typeof selectDue> {
  return selectDue(tx, { kind, by });
}

/** The scopes in which something of one of these kinds is due. */
export async function scopesWithDue(tx: Transaction, kinds: readonly Kind[], by = tx.now): Promise<string[]> {
  const found = await Promise.all(kinds.map((kind) => selectScopes(tx, { kind, by })));
  return [...new Set(found.flat().map(({ scope }) => scope))];
}
