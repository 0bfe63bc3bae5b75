import type { AttemptRecord, Claim, Settlement } from "@sprag/core";
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, type Session, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";

// Written out, because a partial index is used only by a query with the same literal condition.
export const IS_OPEN = sql<SqlBool>`status in ('running', 'unknown')`;

function records(db: Kysely<Tables>, scope: string) {
  const event = (seq: string) =>
    db.selectFrom("events").select("body").where("scope", "=", scope).where("seq", "=", sql.ref<number>(seq));
  return db
    .selectFrom("attempts as a")
    .select(["a.id", "a.status", "a.fence", "a.worker", "a.lease_until", "a.settle_seq"])
    .select([event("a.claim_seq").as("claim"), event("a.settle_seq").as("end")])
    .where("a.scope", "=", scope)
    .$narrowType<{ claim: string }>();
}

const selectOne = statement((db, p: In<{ id: string }>) => records(db, p.scope).where("a.id", "=", p.id));
const selectLatest = statement((db, p: In<{ mission: string; fingerprint: string }>) =>
  records(db, p.scope)
    .where("a.mission", "=", p.mission)
    .where("a.fingerprint", "=", p.fingerprint)
    .where("a.status", "<>", "failed")
    .orderBy("a.claim_seq", "desc")
    .limit(1),
);
const selectOpen = statement((db, p: In) => records(db, p.scope).where(IS_OPEN).orderBy("a.claim_seq"));
const selectOpenScopes = statement((db, _: In) =>
  db.selectFrom("attempts").select("scope").distinct().where(IS_OPEN),
);
const selectByStatus = statement((db, p: In<{ mission: string; status: string }>) =>
  db
    .selectFrom("attempts")
    .select(["id", "status"])
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("status", "=", p.status)
    .limit(1),
);

const insert = statement(
  (
    db,
    p: In<{
      id: string;
      mission: string;
      fingerprint: string;
      seq: number;
      worker: string;
      leaseUntil: number;
    }>,
  ) =>
    db.insertInto("attempts").values({
      scope: p.scope,
      id: p.id,
      mission: p.mission,
      fingerprint: p.fingerprint,
      status: "running",
      fence: p.seq,
      worker: p.worker,
      lease_until: p.leaseUntil,
      claim_seq: p.seq,
    }),
);

const selectState = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("attempts").select(["status", "fence"]).where("scope", "=", p.scope).where("id", "=", p.id),
);
const updateSettled = statement((db, p: In<{ id: string; status: string; seq: number; worker: string }>) =>
  db
    .updateTable("attempts")
    .set({ status: p.status, settle_seq: p.seq, worker: p.worker })
    .where("scope", "=", p.scope)
    .where("id", "=", p.id),
);

type Swap = In<{ id: string; wasStatus: string; wasFence: number }>;

/** Updates an attempt only if its status and fence are still the ones that the caller saw. */
function swap(db: Kysely<Tables>, p: Swap) {
  return db
    .updateTable("attempts")
    .where("scope", "=", p.scope)
    .where("id", "=", p.id)
    .where("status", "=", p.wasStatus)
    .where("fence", "=", p.wasFence)
    .returning("id");
}

const swapLease = statement((db, p: Swap & { leaseUntil: number }) =>
  swap(db, p).set({ lease_until: p.leaseUntil }),
);
const swapResent = statement((db, p: Swap & { fence: number; worker: string; leaseUntil: number }) =>
  swap(db, p).set({ status: "running", fence: p.fence, worker: p.worker, lease_until: p.leaseUntil }),
);

const seen = ({ id, status, fence }: AttemptRecord) => ({ id, wasStatus: status, wasFence: fence });

function recordOf(row: Awaited<ReturnType<typeof selectOne>>[number]): AttemptRecord {
  const { type: _claimed, ...claim } = stored<Claim & { type: string }>(row.claim);
  return {
    id: row.id,
    status: row.status as AttemptRecord["status"],
    fence: row.fence,
    worker: row.worker,
    leaseUntil: row.lease_until,
    claim,
    ...(row.end !== null && { settlement: { ...stored<Settlement>(row.end), seq: Number(row.settle_seq) } }),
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
  return (await selectLatest(tx, { mission, fingerprint })).map(recordOf)[0];
}

/** The scope's attempts that are running or `unknown`, oldest first. */
export async function open(tx: Transaction): Promise<AttemptRecord[]> {
  return (await selectOpen(tx, {})).map(recordOf);
}

/** The names of the scopes that have open attempts. */
export async function scopesWithOpen(tx: Transaction): Promise<string[]> {
  return (await selectOpenScopes(tx, {})).map(({ scope }) => scope);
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
  await insert(tx, { id, mission, fingerprint: effect.fingerprint, seq, worker, leaseUntil });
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
  await swapResent(tx, { ...seen(attempt), fence, worker, leaseUntil });
  return { ...attempt, status: "running", fence, worker, leaseUntil };
}

/** Extends a lease. It returns false when the attempt is no longer the caller's. */
export async function renew(tx: Transaction, attempt: AttemptRecord, leaseUntil: number): Promise<boolean> {
  return (await swapLease(tx, { ...seen(attempt), leaseUntil })).length > 0;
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
  await updateSettled(tx, { id, status, seq, worker });
  return { id, status, fence, worker, leaseUntil, claim, settlement: { seq, ...settlement } };
}

/** Whether a worker holds the attempt under a lease that has not run out. */
export function isLive({ status, leaseUntil }: AttemptRecord, now: number): boolean {
  return status === "running" && now < leaseUntil;
}
