import type { Grant } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { type In, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const NOT_REVOKED = sql<SqlBool>`ends_at <> 0`;

const selectLive = statement((db, p: In<{ now: number }>) =>
  db
    .selectFrom("grants")
    .select(["body", "uses"])
    .where("scope", "=", p.scope)
    .where(NOT_REVOKED)
    .where("ends_at", ">", p.now),
);
const selectOne = statement((db, p: In<{ id: string }>) =>
  db
    .selectFrom("grants")
    .select(["body", "uses", "ends_at"])
    .where("scope", "=", p.scope)
    .where("id", "=", p.id),
);
const insert = statement((db, p: In<{ id: string; seq: number; until: number; body: string }>) =>
  db
    .insertInto("grants")
    .values({ scope: p.scope, id: p.id, seq: p.seq, ends_at: p.until, uses: 0, body: p.body }),
);
const addUse = statement((db, p: In<{ id: string }>) =>
  db
    .updateTable("grants")
    .set((eb) => ({ uses: eb("uses", "+", 1) }))
    .where("scope", "=", p.scope)
    .where("id", "=", p.id),
);
const end = statement((db, p: In<{ id: string }>) =>
  db.updateTable("grants").set({ ends_at: 0 }).where("scope", "=", p.scope).where("id", "=", p.id),
);

const parse = ({ body, uses }: { body: string; uses: number }): Grant => ({ ...stored<Grant>(body), uses });

/** The grants that are neither revoked nor past their time, oldest first. */
export async function live(tx: Transaction): Promise<Grant[]> {
  return (await selectLive(tx, { now: tx.now })).map(parse).sort((left, right) => left.seq - right.seq);
}

export async function get(
  tx: Transaction,
  id: string,
): Promise<{ grant: Grant; revoked: boolean } | undefined> {
  const [row] = await selectOne(tx, { id });
  return row && { grant: parse(row), revoked: row.ends_at === 0 };
}

export async function add(
  tx: Transaction,
  given: Omit<Grant, "seq" | "uses">,
  signed?: string,
): Promise<Grant> {
  const grant = { ...given, seq: tx.nextSeq, uses: 0 };
  await marks.append(tx, ["granted", grant.id], grant.mission, { type: "granted", grant, signed });
  await insert(tx, { id: grant.id, seq: grant.seq, until: grant.until, body: JSON.stringify(grant) });
  return grant;
}

export async function use(tx: Transaction, id: string): Promise<void> {
  await addUse(tx, { id });
}

export async function revoke(tx: Transaction, grant: Grant, owner: string, signed?: string): Promise<void> {
  await end(tx, grant);
  await marks.append(tx, ["ended", grant.id], grant.mission, {
    type: "revoked",
    grantId: grant.id,
    owner,
    signed,
  });
}
