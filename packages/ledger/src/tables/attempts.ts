import { type AttemptRecord, CLOCK_SLACK_MS, type Claim, isAlias, type Settlement } from "@sprag/core";
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { aliasOf, type In, type Session, spellingsOf, statement, stored } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const IS_OPEN = sql<SqlBool>`status in ('running', 'unknown')`;

const rows = table("attempts");

function withEvents(query: Select<"attempts">, p: In, db: Kysely<Tables>) {
  const event = (seq: string) => table("events").from(db, p).where("seq", "=", sql.ref<number>(seq));
  return query
    .select(["id", "status", "fence", "worker", "lease_until", "settle_seq"])
    .select([
      event("attempts.claim_seq").select("body").as("claim"),
      event("attempts.settle_seq").select("body").as("end"),
      event("attempts.settle_seq").select("at").as("ended_at"),
    ])
    .$narrowType<{ claim: string }>();
}

const selectOne = rows.selecting(["id"], withEvents);
const selectLatest = rows.selecting(["mission", "fingerprint"], (query, p: In, db) =>
  withEvents(query, p, db).where("status", "<>", "failed").orderBy("claim_seq", "desc").limit(1),
);
const selectOpen = rows.selecting([], (query, p: In, db) =>
  withEvents(query, p, db).where(IS_OPEN).orderBy("claim_seq"),
);
const selectOpenScopes = statement((db, _: In) =>
  db.selectFrom("attempts").select("scope").distinct().where(IS_OPEN),
);
const selectByStatus = rows.selecting(["mission", "status"], (query) =>
  query.select(["id", "status"]).limit(1),
);
const selectOpenIn = rows.selecting(["mission"], (query) =>
  query.select(["id", "status"]).where(IS_OPEN).limit(1),
);
const selectState = rows.selecting(["id"], (query) => query.select(["status", "fence"]));

// These update an attempt only if its status and fence are still the ones that the caller saw.
const swapLease = rows.updating(["id", "status", "fence"], (query, p: { leaseUntil: number }) =>
  query.set({ lease_until: p.leaseUntil }).returning("id"),
);
const swapResent = rows.updating(
  ["id", "status", "fence"],
  (query, p: { next: number; worker: string; leaseUntil: number }) =>
    query
      .set({ status: "running", fence: p.next, worker: p.worker, lease_until: p.leaseUntil })
      .returning("id"),
);

function recordOf(row: Awaited<ReturnType<typeof selectOne>>[number]): AttemptRecord {
  const { type: _claimed, ...claim } = stored<Claim & { type: string }>(row.claim);
  return {
    id: row.id,
    status: row.status as AttemptRecord["status"],
    fence: row.fence,
    worker: row.worker,
    leaseUntil: row.lease_until,
    claim,
    ...(row.end !== null && {
      settlement: { ...stored<Settlement>(row.end), seq: Number(row.settle_seq), at: Number(row.ended_at) },
    }),
  };
}

export async function get(tx: Transaction, id: string): Promise<AttemptRecord | undefined> {
  return (await selectOne(tx, { id })).map(recordOf)[0];
}

/** The mission's latest attempt at a fingerprint that is not known to have failed. */
export async function latest(
  tx: Transaction,
  mission: string,
  fingerprint: string,
): Promise<AttemptRecord | undefined> {
  const found = await Promise.all(
    spellingsOf(tx, fingerprint).map((one) => selectLatest(tx, { mission, fingerprint: one })),
  );
  return found
    .flat()
    .map(recordOf)
    .sort((left, right) => right.fence - left.fence)[0];
}

/** The scope's attempts that are running or `unknown`, oldest first. */
export async function open(tx: Transaction): Promise<AttemptRecord[]> {
  return (await selectOpen(tx, {})).map(recordOf);
}

/** The names of the scopes that have open attempts. */
export async function scopesWithOpen(tx: Transaction): Promise<string[]> {
  return (await selectOpenScopes(tx, {})).map(({ scope }) => scope);
}

export async function anyOpenIn(
  tx: Transaction,
  mission: string,
): Promise<{ id: string; status: string } | undefined> {
  return (await selectOpenIn(tx, { mission }))[0];
}

export async function anyWithStatus(
  tx: Transaction,
  mission: string,
  statuses: readonly AttemptRecord["status"][],
): Promise<{ id: string; status: string } | undefined> {
  return (await Promise.all(statuses.map((status) => selectByStatus(tx, { mission, status })))).flat()[0];
}

/** Records a claim. Its fence is its place in history, so fences rise with every claim in the scope. */
export async function claim(
  tx: Transaction,
  record: Claim,
  worker: string,
  leaseUntil: number,
): Promise<AttemptRecord> {
  const { attemptId: id, mission, effect } = record;
  const seq = await tx.append(mission, { type: "claimed", ...record });
  await rows.insert(tx, {
    id,
    mission,
    fingerprint: effect.fingerprint,
    status: "running",
    fence: seq,
    worker,
    lease_until: leaseUntil,
    claim_seq: seq,
    settle_seq: null,
  });
  return { id, status: "running", fence: seq, worker, leaseUntil, claim: record };
}

/** Claims an `unknown` attempt again, under a higher fence. It must have been read in this transaction. */
export async function resend(
  tx: Transaction,
  attempt: AttemptRecord,
  worker: string,
  leaseUntil: number,
): Promise<AttemptRecord> {
  const fence = await tx.append(attempt.claim.mission, { type: "resent", attemptId: attempt.id });
  await swapResent(tx, { ...attempt, next: fence, worker, leaseUntil });
  return { ...attempt, status: "running", fence, worker, leaseUntil };
}

/** Extends a lease. It returns false when the attempt is no longer the caller's. */
export async function renew(tx: Transaction, attempt: AttemptRecord, leaseUntil: number): Promise<boolean> {
  return (await swapLease(tx, { ...attempt, leaseUntil })).length > 0;
}

/** Whether an attempt's status and fence are still the ones that the caller saw. Under the scope's lock, they stay so. */
export async function isCurrent(session: Session, { id, status, fence }: AttemptRecord): Promise<boolean> {
  const [row] = await selectState(session, { id });
  return row?.status === status && row.fence === fence;
}

/** Records the settlement of an attempt that this transaction has found to be current. */
export async function settle(
  tx: Transaction,
  { id, fence, leaseUntil, claim }: AttemptRecord,
  settlement: Settlement,
  worker: string,
): Promise<AttemptRecord> {
  const { status } = settlement;
  const seq = await tx.append(claim.mission, { type: "settled", ...settlement });
  await rows.update(tx, { id }, { status, settle_seq: seq, worker });
  return { id, status, fence, worker, leaseUntil, claim, settlement: { seq, at: tx.now, ...settlement } };
}

export async function isErased(tx: Transaction, id: string): Promise<boolean> {
  return isAlias((await rows.get(tx, { id }))?.fingerprint ?? "");
}

export async function erase(tx: Transaction, id: string, fingerprint: string): Promise<void> {
  await rows.update(tx, { id }, { fingerprint: aliasOf(tx, fingerprint), worker: "" });
}

/** A lease has lapsed if it ended by this time. No worker can renew while the store is paused, so none lapses then. */
export function lapsedBy({ connection, now }: Pick<Transaction, "connection" | "now">): number {
  return connection.isPaused?.() ? 0 : now;
}

/** Whether a worker holds the attempt under a lease. One that would outlast its own length was dated by a wrong clock. */
export function isLive(tx: Transaction, { status, leaseUntil, claim }: AttemptRecord): boolean {
  const longestMs = claim.leaseMs ?? leaseUntil - claim.at;
  return (
    status === "running" && leaseUntil > lapsedBy(tx) && leaseUntil - tx.now <= longestMs + CLOCK_SLACK_MS
  );
}
