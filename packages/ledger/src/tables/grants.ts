import type { Grant } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const NOT_REVOKED = sql<SqlBool>`ends_at <> 0`;

const rows = table("grants");

const selectLive = rows.selecting([], (query, p: { now: number }) =>
  query.select(["body", "uses"]).where(NOT_REVOKED).where("ends_at", ">", p.now),
);
const selectAll = rows.selecting([], (query) => query.select(["body", "uses"]));
const addUse = rows.updating(["id"], (query) => query.set((eb) => ({ uses: eb("uses", "+", 1) })));

const parse = ({ body, uses }: { body: string; uses: number }): Grant => ({ ...stored<Grant>(body), uses });
const oldestFirst = (left: Grant, right: Grant) => left.seq - right.seq;

/** The grants that are neither revoked nor past their time, oldest first. */
export async function live(tx: Transaction): Promise<Grant[]> {
  return (await selectLive(tx, { now: tx.now })).map(parse).sort(oldestFirst);
}

/** Every grant that the scope has had, oldest first. */
export async function all(tx: Transaction): Promise<Grant[]> {
  return (await selectAll(tx, {})).map(parse).sort(oldestFirst);
}

export async function get(
  tx: Transaction,
  id: string,
): Promise<{ grant: Grant; revoked: boolean } | undefined> {
  const row = await rows.get(tx, { id });
  return row && { grant: parse(row), revoked: row.ends_at === 0 };
}

export async function add(
  tx: Transaction,
  given: Omit<Grant, "seq" | "uses">,
  signed?: string,
): Promise<Grant> {
  const grant = { ...given, seq: tx.nextSeq, uses: 0 };
  await marks.append(tx, ["granted", grant.id], grant.mission, { type: "granted", grant, signed });
  const { id, seq, until } = grant;
  await rows.insert(tx, { id, seq, ends_at: until, uses: 0, body: JSON.stringify(grant) });
  return grant;
}

export async function use(tx: Transaction, id: string): Promise<void> {
  await addUse(tx, { id });
}

/** Ends a grant for good, as of the latest event. */
export async function end(tx: Transaction, id: string): Promise<void> {
  await rows.update(tx, { id }, { ends_at: 0 });
  await marks.add(tx, ["ended", id], tx.nextSeq - 1);
}

export async function replace(tx: Transaction, grant: Grant): Promise<void> {
  await rows.update(tx, { id: grant.id }, { body: JSON.stringify(grant) });
}
