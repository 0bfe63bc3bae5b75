import { type ApprovalRequest, endOfRequest, escalationsOf, isOpenRequest, requestAt } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import { aliasOf, asInserted, type In, indexable, spellingsOf, statement, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as deadlines from "./deadlines.js";
import * as marks from "./marks.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const IS_OPEN = sql<SqlBool>`status in ('pending', 'approved')`;

const rows = table("requests");
const keys = table("request_keys");
const digests = table("request_digests");

const selectScope = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("requests").select("scope").where("id", "=", p.id),
);
const selectOne = rows.selecting(["id"], (query) => query.select(["seq", "body"]));
const selectOpen = rows.selecting(["mission", "fingerprint"], (query) => query.select("body").where(IS_OPEN));
const selectOfMission = rows.selecting(["mission"], (query) => query.select(["seq", "body"]).where(IS_OPEN));
const selectUnderKey = keys.selecting(["key"], (query) => query.select("request_id"));
const selectUnderKeyIn = keys.selecting(["key", "mission"], (query) => query.select("request_id"));
// These three are in the order of their indexes, so that no planner hopes to meet its limit early in a scan.
const someUnderKey = keys.selecting(["key"], (query, p: { limit: number }) =>
  query.select("request_id").orderBy("mission").orderBy("request_id").limit(p.limit),
);
const someUnderPrefix = keys.selecting([], (query, p: { from: string; to: string; limit: number }) =>
  query.select("request_id").where("key", ">=", p.from).where("key", "<", p.to).orderBy("key").limit(p.limit),
);
const someOfMission = rows.selecting(["mission"], (query, p: { limit: number }) =>
  query.select("id as request_id").where(IS_OPEN).orderBy("fingerprint").limit(p.limit),
);
// A request's id is unique. With the scope too, PostgreSQL would sometimes scan the scope's keys.
const deleteKeys = statement((db, p: In<{ id: string }>) =>
  db.deleteFrom("request_keys").where("request_id", "=", p.id),
);
const selectByStatus = rows.selecting(["status"], (query) => query.select("body").orderBy("seq"));
const selectDigests = digests.selecting(["request_id"], (query) => query.select("digest"));
const upsert = rows.upserting((conflict) => conflict.doUpdateSet(asInserted("status", "body")));

/** The key of a request that has ended, and that the next call for its effect must know of. */
export const keyOfEnded = (fingerprint: string): string => `ended:${fingerprint}`;

type Row = { readonly body: string };
const asStored = ({ body }: Row) => stored<ApprovalRequest>(body);
/** Every reader gets a request as it stands now, so one that has run out has ended whether or not that is recorded. */
const standing = (tx: Transaction, found: readonly Row[]) =>
  found.map((row) => requestAt(asStored(row), tx.now));
const oldestFirst = (found: readonly (Row & { seq: number })[]) =>
  found.toSorted((left, right) => left.seq - right.seq);

export async function get(tx: Transaction, id: string): Promise<ApprovalRequest | undefined> {
  return standing(tx, await selectOne(tx, { id }))[0];
}

/** A request with the status that was last recorded, for saving it again without ending it. */
export async function getAsRecorded(tx: Transaction, id: string): Promise<ApprovalRequest | undefined> {
  return (await selectOne(tx, { id })).map(asStored)[0];
}

/** The place in history of a request's first wording. */
export async function placeOf(tx: Transaction, id: string): Promise<number | undefined> {
  return (await selectOne(tx, { id }))[0]?.seq;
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
  return standing(tx, await selectOpen(tx, { mission, fingerprint })).filter(isOpenRequest);
}

/** Those for it that were declined, or ran out and have not been reviewed, since it last ran. */
export async function endedFor(
  tx: Transaction,
  mission: string,
  fingerprint: string,
): Promise<{ request: ApprovalRequest; isRecorded: boolean }[]> {
  const [filed, open] = await Promise.all([
    filedIn(tx, mission, keyOfEnded(fingerprint)),
    selectOpen(tx, { mission, fingerprint }),
  ]);
  const ranOut = standing(tx, open).filter((request) => !isOpenRequest(request));
  return [
    ...(await withIds(tx, filed)).map((request) => ({ request, isRecorded: true })),
    ...ranOut.map((request) => ({ request, isRecorded: false })),
  ];
}

async function filedIn(tx: Transaction, mission: string, text: string): Promise<{ request_id: string }[]> {
  return (
    await Promise.all(spellingsOf(tx, text).map((key) => selectUnderKeyIn(tx, { key, mission })))
  ).flat();
}

async function withIds(
  tx: Transaction,
  filed: readonly { request_id: string }[],
): Promise<ApprovalRequest[]> {
  const ids = new Set(filed.map(({ request_id }) => request_id));
  return standing(tx, oldestFirst((await Promise.all([...ids].map((id) => selectOne(tx, { id })))).flat()));
}

/** The mission's pending and approved requests, oldest first. */
export async function openIn(tx: Transaction, mission: string): Promise<ApprovalRequest[]> {
  return standing(tx, oldestFirst(await selectOfMission(tx, { mission }))).filter(isOpenRequest);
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
  return (await withIds(tx, filed.flat())).filter(isOpenRequest);
}

/** A part of an index: a mission, a key, or the keys that start with some ASCII text. */
export type Place = { readonly mission: string } | { readonly key: string } | { readonly prefix: string };

function someIn(tx: Transaction, place: Place, limit: number): ReturnType<typeof someUnderKey> {
  if ("mission" in place) return someOfMission(tx, { mission: place.mission, limit });
  if ("key" in place) return someUnderKey(tx, { key: indexable(place.key), limit });
  return someUnderPrefix(tx, { from: place.prefix, to: `${place.prefix}\x7f`, limit });
}

/**
 * The open requests in whichever list of places has the fewest, oldest first. It reads more and more of each until one
 * ends, so a long list costs little more than the shortest.
 */
export async function openInShortest(
  tx: Transaction,
  lists: readonly [readonly Place[], ...(readonly Place[])[]],
): Promise<ApprovalRequest[]> {
  for (let limit = lists.length === 1 ? Number.MAX_SAFE_INTEGER : 16; ; limit *= 8) {
    const found = await Promise.all(
      lists.map(async (places) =>
        (await Promise.all(places.map((place) => someIn(tx, place, limit)))).flat(),
      ),
    );
    const shortest = found.reduce((least, next) => (next.length < least.length ? next : least));
    if (shortest.length < limit) return (await withIds(tx, shortest)).filter(isOpenRequest);
  }
}

/** Oldest first. */
export async function withStatus(
  tx: Transaction,
  status: "pending" | "approved",
): Promise<ApprovalRequest[]> {
  return standing(tx, await selectByStatus(tx, { status })).filter(isOpenRequest);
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
  const escalation = escalationsOf(request).find(({ at }) => at > tx.now);
  if (escalation) await deadlines.setIfAbsent(tx, request.id, "escalation", escalation.at);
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
  if (isOpenRequest(request)) {
    await deadlines.set(tx, id, "end", endOfRequest(request));
    await (status === "approved" ? deadlines.set(tx, id, "call", tx.now) : deadlines.clear(tx, id, "call"));
    return;
  }
  await forget(tx, id);
  await marks.add(tx, ["ended", id], tx.nextSeq - 1);
  if (status === "declined") await file(tx, request, [keyOfEnded(effect.fingerprint)]);
}

/** Records that a request has expired, or its approval lapsed. It then needs attention. */
export async function recordRunOut(tx: Transaction, request: ApprovalRequest): Promise<void> {
  const { id, mission, status, effect } = request;
  await tx.append(mission, { type: status === "lapsed" ? "lapsed" : "expired", requestId: id });
  await save(tx, request);
  await file(tx, request, [keyOfEnded(effect.fingerprint)]);
  await deadlines.set(tx, id, "attention", tx.now);
}

/** Takes a request that has ended out of every index, so that it bears on no call and needs no attention. */
export async function forget(tx: Transaction, id: string): Promise<void> {
  await deleteKeys(tx, { id });
  await deadlines.clear(tx, id);
}

const keyOfErased = (fingerprint: string) => `erased:${fingerprint}`;

/** Puts what is `left` of a request that has ended in its place. A decline goes on bearing on its effect, and one that ran out still needs attention. */
export async function erase(tx: Transaction, request: ApprovalRequest, left: ApprovalRequest): Promise<void> {
  const { id, mission, effect } = request;
  const ended = keyOfEnded(effect.fingerprint);
  const stillBears = await keys.get(tx, { key: ended, mission, request_id: id });
  await deleteKeys(tx, { id });
  await deadlines.clear(tx, id, "call");
  await digests.remove(tx, { request_id: id });
  await rows.update(tx, { id }, { fingerprint: left.effect.fingerprint, body: JSON.stringify(left) });
  const under = [keyOfErased(effect.fingerprint), ...(stillBears ? [ended] : [])];
  await file(
    tx,
    request,
    under.map((key) => aliasOf(tx, key)),
  );
}

/** Whether a mission has asked about an effect in a request that is erased, and in none that is open. */
export async function areAllErased(tx: Transaction, mission: string, fingerprint: string): Promise<boolean> {
  if ((await filedIn(tx, mission, keyOfErased(fingerprint))).length === 0) return false;
  return (await openFor(tx, mission, fingerprint)).length === 0;
}
