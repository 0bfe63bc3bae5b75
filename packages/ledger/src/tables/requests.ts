import type { ApprovalRequest } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { asInserted, type In, statement, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const IS_OPEN = sql<SqlBool>`status in ('pending', 'approved')`;

const rows = table("requests");
const digests = table("request_digests");

const selectScope = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("requests").select("scope").where("id", "=", p.id),
);
const selectOne = rows.selecting(["id"], (query) => query.select("body"));
const selectOpen = rows.selecting(["mission", "fingerprint"], (query) => query.select("body").where(IS_OPEN));
const selectByStatus = rows.selecting(["status"], (query) => query.select("body").orderBy("seq"));
const selectDigests = digests.selecting(["request_id"], (query) => query.select("digest"));
const upsert = rows.upserting((conflict) => conflict.doUpdateSet(asInserted("status", "body")));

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

/** Every digest that a request has had. */
export async function digestsOf(tx: Transaction, id: string): Promise<string[]> {
  return (await selectDigests(tx, { request_id: id })).map(({ digest }) => digest);
}

export async function hasHadDigest(tx: Transaction, id: string, digest: string): Promise<boolean> {
  return (await digests.get(tx, { request_id: id, digest })) !== undefined;
}

/** Records a new request, or a new wording of a pending one. */
export async function ask(tx: Transaction, request: ApprovalRequest): Promise<void> {
  await save(tx, request);
  await digests.insertIfAbsent(tx, { request_id: request.id, digest: request.digest });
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
