import type { ApprovalRequest } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { asInserted, type In, indexable, statement, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const IS_OPEN = sql<SqlBool>`status in ('pending', 'approved')`;

const rows = table("requests");
const keys = table("request_keys");
const digests = table("request_digests");

const selectScope = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("requests").select("scope").where("id", "=", p.id),
);
const selectOne = rows.selecting(["id"], (query) => query.select("body"));
const selectOpen = rows.selecting(["mission", "fingerprint"], (query) => query.select("body").where(IS_OPEN));
const selectOfMission = rows.selecting(["mission"], (query) => query.select(["seq", "body"]).where(IS_OPEN));
const selectUnderKey = keys.selecting(["key"], (query) => query.select("request_id"));
const selectUnderKeyIn = keys.selecting(["key", "mission"], (query) => query.select("request_id"));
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

/** The mission's pending and approved requests, oldest first. */
export async function openIn(tx: Transaction, mission: string): Promise<ApprovalRequest[]> {
  return (await selectOfMission(tx, { mission })).toSorted((left, right) => left.seq - right.seq).map(parse);
}

/** Files an open request under some keys, until it ends. */
export async function file(
  tx: Transaction,
  { id, mission }: ApprovalRequest,
  under: readonly string[],
): Promise<void> {
  for (const key of under) await keys.insertIfAbsent(tx, { key: indexable(key), mission, request_id: id });
}

/** The open requests that are filed under any of some keys, in one mission or in all. */
export async function openUnder(
  tx: Transaction,
  under: readonly string[],
  mission?: string,
): Promise<ApprovalRequest[]> {
  const filed = await Promise.all(
    under
      .map(indexable)
      .map((key) =>
        mission === undefined ? selectUnderKey(tx, { key }) : selectUnderKeyIn(tx, { key, mission }),
      ),
  );
  const ids = new Set(filed.flat().map(({ request_id }) => request_id));
  return (await Promise.all([...ids].map((id) => selectOne(tx, { id })))).flat().map(parse);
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
  if (status === "pending" || status === "approved") return;
  await keys.remove(tx, { request_id: id });
  await marks.add(tx, ["ended", id], tx.nextSeq - 1);
}
