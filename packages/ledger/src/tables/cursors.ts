import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** That one consumer is to be told of one wording of a request. `seq` and `tries` together name one try. */
export interface Notice {
  readonly consumer: string;
  readonly requestId: string;
  readonly seq: number;
  readonly digest: string;
  readonly tries: number;
}

const cursors = table("cursors");
const notices = table("notices");

const selectDue = notices.selecting(["consumer"], (query, p: { by: number }) =>
  query
    .select(["consumer", "request_id as requestId", "seq", "digest", "tries"])
    .where("due_at", "<=", p.by)
    .orderBy("due_at")
    .orderBy("seq")
    .limit(1),
);
const bringForward = notices.updating([], (query, p: { now: number }) =>
  query.set({ due_at: p.now }).where("due_at", ">", p.now),
);
const updateNotice = notices.updating(
  ["request_id", "consumer", "seq"],
  (query, p: Notice & { dueAt: number }) =>
    query.set({ tries: p.tries, due_at: p.dueAt }).where("tries", "<=", p.tries),
);

/** The `seq` of the last event that a consumer has read, unless it is new. */
export async function position(tx: Transaction, consumer: string): Promise<number | undefined> {
  return (await cursors.get(tx, { consumer }))?.seq;
}

export async function moveTo(tx: Transaction, consumer: string, seq: number): Promise<void> {
  await cursors.put(tx, { consumer, seq });
}

/** Makes a notice due now, in place of any for an earlier wording of its request. */
export async function post(tx: Transaction, notice: Omit<Notice, "tries">): Promise<void> {
  const { consumer, requestId, seq, digest } = notice;
  await notices.put(tx, { consumer, request_id: requestId, seq, digest, tries: 0, due_at: tx.now });
}

/** Of the notices that were due `by` then, the one that has waited longest. */
export async function due(tx: Transaction, consumer: string, by: number): Promise<Notice | undefined> {
  return (await selectDue(tx, { consumer, by }))[0];
}

/** It changes nothing if a later try or a later wording has taken the notice's place. */
export async function postpone(tx: Transaction, notice: Notice, dueAt: number): Promise<void> {
  await updateNotice(tx, { ...notice, request_id: notice.requestId, dueAt });
}

/** It leaves the notice of a later wording. */
export async function remove(tx: Transaction, notice: Notice): Promise<void> {
  await notices.remove(tx, { request_id: notice.requestId, consumer: notice.consumer, seq: notice.seq });
}

/** Makes every notice of the scope due now. */
export async function makeAllDue(tx: Transaction): Promise<void> {
  await bringForward(tx, { now: tx.now });
}

/** Drops every consumer's notices of a request. */
export async function forget(tx: Transaction, requestId: string): Promise<void> {
  await notices.remove(tx, { request_id: requestId });
}
