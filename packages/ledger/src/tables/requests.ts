import type { ApprovalRequest } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { asInserted, type In, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const IS_OPEN = sql<SqlBool>`status in ('pending', 'approved')`;

const selectOne = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("requests").select("body").where("id", "=", p.id).where("scope", "=", p.scope),
);
const selectScope = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("requests").select("scope").where("id", "=", p.id),
);
const selectOpen = statement((db, p: In<{ mission: string; fingerprint: string }>) =>
  db
    .selectFrom("requests")
    .select("body")
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("fingerprint", "=", p.fingerprint)
    .where(IS_OPEN),
);
const selectByStatus = statement((db, p: In<{ status: string }>) =>
  db
    .selectFrom("requests")
    .select("body")
    .where("scope", "=", p.scope)
    .where("status", "=", p.status)
    .orderBy("seq"),
);
const selectDigest = statement((db, p: In<{ id: string; digest: string }>) =>
  db
    .selectFrom("request_digests")
    .select("digest")
    .where("request_id", "=", p.id)
    .where("digest", "=", p.digest),
);
const upsert = statement(
  (
    db,
    p: In<{ id: string; seq: number; mission: string; fingerprint: string; status: string; body: string }>,
  ) =>
    db
      .insertInto("requests")
      .values({
        scope: p.scope,
        id: p.id,
        seq: p.seq,
        mission: p.mission,
        fingerprint: p.fingerprint,
        status: p.status,
        body: p.body,
      })
      .onConflict((conflict) => conflict.column("id").doUpdateSet(asInserted("status", "body"))),
);
const insertDigest = statement((db, p: In<{ id: string; digest: string }>) =>
  db
    .insertInto("request_digests")
    .values({ request_id: p.id, digest: p.digest })
    .onConflict((conflict) => conflict.doNothing()),
);

const parse = ({ body }: { body: string }) => stored<ApprovalRequest>(body);

export async function get(tx: Transaction, id: string): Promise<ApprovalRequest | undefined> {
  return (await selectOne(tx, { id })).map(parse)[0];
}

/** The scope that a request belongs to, for a host that has only its id. */
export async function scopeOf(tx: Transaction, id: string): Promise<string | undefined> {
  return (await selectScope(tx, { id }))[0]?.scope;
}

/** The mission's pending and approved requests for one fingerprint. */
export async function openFor(
  tx: Transaction,
  mission: string,
  fingerprint: string,
): Promise<ApprovalRequest[]> {
  return (await selectOpen(tx, { mission, fingerprint })).map(parse);
}

/** Oldest first. */
export async function withStatus(
  tx: Transaction,
  status: "pending" | "approved",
): Promise<ApprovalRequest[]> {
  return (await selectByStatus(tx, { status })).map(parse);
}

export async function hasHadDigest(tx: Transaction, id: string, digest: string): Promise<boolean> {
  return (await selectDigest(tx, { id, digest })).length > 0;
}

/** Records a new request, or a new wording of a pending one. */
export async function ask(tx: Transaction, request: ApprovalRequest): Promise<void> {
  await save(tx, request);
  await insertDigest(tx, request);
  await marks.append(tx, ["requested", request.id], request.mission, { type: "requested", request });
}

export async function save(tx: Transaction, request: ApprovalRequest): Promise<void> {
  const { id, mission, status, effect } = request;
  await upsert(tx, {
    id,
    seq: tx.nextSeq,
    mission,
    fingerprint: effect.fingerprint,
    status,
    body: JSON.stringify(request),
  });
  if (status !== "pending" && status !== "approved") await marks.add(tx, ["ended", id], tx.nextSeq - 1);
}
