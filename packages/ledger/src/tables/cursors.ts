import { type In, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

/** That one consumer is to be told of one wording of a request. `seq` and `tries` together name one try. */
export interface Notice {
  readonly consumer: string;
  readonly requestId: string;
  readonly seq: number;
  readonly digest: string;
  readonly tries: number;
}

const selectCursor = statement((db, p: In<{ consumer: string }>) =>
  db.selectFrom("cursors").select("seq").where("scope", "=", p.scope).where("consumer", "=", p.consumer),
);
const upsertCursor = statement((db, p: In<{ consumer: string; seq: number }>) =>
  db
    .insertInto("cursors")
    .values({ scope: p.scope, consumer: p.consumer, seq: p.seq })
    .onConflict((conflict) => conflict.columns(["scope", "consumer"]).doUpdateSet({ seq: p.seq })),
);
const upsertNotice = statement((db, p: In<Omit<Notice, "tries"> & { now: number }>) => {
  const wording = { seq: p.seq, digest: p.digest, tries: 0, due_at: p.now };
  return db
    .insertInto("notices")
    .values({ scope: p.scope, consumer: p.consumer, request_id: p.requestId, ...wording })
    .onConflict((conflict) => conflict.columns(["request_id", "consumer"]).doUpdateSet(wording));
});
const selectDue = statement((db, p: In<{ consumer: string; by: number }>) =>
  db
    .selectFrom("notices")
    .select(["consumer", "request_id as requestId", "seq", "digest", "tries"])
    .where("consumer", "=", p.consumer)
    .where("scope", "=", p.scope)
    .where("due_at", "<=", p.by)
    .orderBy("due_at")
    .orderBy("seq")
    .limit(1),
);
const updateNotice = statement((db, p: In<Notice & { dueAt: number }>) =>
  db
    .updateTable("notices")
    .set({ tries: p.tries, due_at: p.dueAt })
    .where("request_id", "=", p.requestId)
    .where("consumer", "=", p.consumer)
    .where("seq", "=", p.seq)
    .where("tries", "<=", p.tries),
);
const deleteNotice = statement((db, p: In<Notice>) =>
  db
    .deleteFrom("notices")
    .where("request_id", "=", p.requestId)
    .where("consumer", "=", p.consumer)
    .where("seq", "=", p.seq),
);

/** The `seq` of the last event that a consumer has read, unless it is new. */
export async function position(tx: Transaction, consumer: string): Promise<number | undefined> {
  return (await selectCursor(tx, { consumer }))[0]?.seq;
}

export async function moveTo(tx: Transaction, consumer: string, seq: number): Promise<void> {
  await upsertCursor(tx, { consumer, seq });
}

/** Makes a notice due now, in place of any for an earlier wording of its request. */
export async function post(tx: Transaction, notice: Omit<Notice, "tries">): Promise<void> {
  await upsertNotice(tx, { ...notice, now: tx.now });
}

/** Of the notices that were due `by` then, the one that has waited longest. */
export async function due(tx: Transaction, consumer: string, by: number): Promise<Notice | undefined> {
  return (await selectDue(tx, { consumer, by }))[0];
}

/** It changes nothing if a later try or a later wording has taken the notice's place. */
export async function postpone(tx: Transaction, notice: Notice, dueAt: number): Promise<void> {
  await updateNotice(tx, { ...notice, dueAt });
}

/** It leaves the notice of a later wording. */
export async function remove(tx: Transaction, notice: Notice): Promise<void> {
  await deleteNotice(tx, notice);
}
