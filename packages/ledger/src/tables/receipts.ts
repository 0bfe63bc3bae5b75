import type { Kysely } from "kysely";
import type { Tables } from "../schema.js";
import { type In, type Session, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

/** A receipt's payload, and its signature once it has one. `seq` is its settlement's place in history. */
export type StoredReceipt = Omit<Tables["receipts"], "scope">;

const rows = (db: Kysely<Tables>, scope: string) =>
  db
    .selectFrom("receipts")
    .select(["seq", "mission", "number", "hash", "payload", "kid", "signature"])
    .where("scope", "=", scope);

const selectOne = statement((db, p: In<{ seq: number }>) => rows(db, p.scope).where("seq", "=", p.seq));
const ofScope = statement((db, p: In<{ after: number; limit: number }>) =>
  rows(db, p.scope).where("seq", ">", p.after).orderBy("seq").limit(p.limit),
);
const ofMission = statement((db, p: In<{ mission: string; after: number; limit: number }>) =>
  rows(db, p.scope)
    .where("mission", "=", p.mission)
    .where("number", ">", p.after)
    .orderBy("number")
    .limit(p.limit),
);
const selectHead = statement((db, p: In<{ mission: string }>) =>
  db
    .selectFrom("receipts")
    .select(["number", "hash"])
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .orderBy("number", "desc")
    .limit(1),
);
const selectUnsigned = statement((db, _: In) =>
  db.selectFrom("receipts").select(["scope", "seq"]).where("signature", "is", null),
);
const insert = statement((db, p: In<StoredReceipt>) =>
  db.insertInto("receipts").values({
    scope: p.scope,
    seq: p.seq,
    mission: p.mission,
    number: p.number,
    hash: p.hash,
    payload: p.payload,
    kid: p.kid,
    signature: p.signature,
  }),
);
const updateSignature = statement((db, p: In<{ seq: number; kid: string; signature: string }>) =>
  db
    .updateTable("receipts")
    .set({ kid: p.kid, signature: p.signature })
    .where("scope", "=", p.scope)
    .where("seq", "=", p.seq)
    .where("signature", "is", null),
);

export async function get(tx: Transaction, seq: number): Promise<StoredReceipt | undefined> {
  return (await selectOne(tx, { seq }))[0];
}

/** The end of a mission's chain. */
export async function head(
  tx: Session,
  mission: string,
): Promise<{ number: number; hash: string } | undefined> {
  return (await selectHead(tx, { mission }))[0];
}

export function page(
  tx: Transaction,
  { mission, after, limit }: { mission?: string; after?: StoredReceipt; limit: number },
): Promise<readonly StoredReceipt[]> {
  return mission === undefined
    ? ofScope(tx, { after: after?.seq ?? 0, limit })
    : ofMission(tx, { mission, after: after?.number ?? 0, limit });
}

/** Where the receipts are, in every scope, that a process with no key has left unsigned. */
export function unsigned(tx: Transaction): Promise<readonly { scope: string; seq: number }[]> {
  return selectUnsigned(tx, {});
}

export async function add(tx: Transaction, receipt: StoredReceipt): Promise<void> {
  await insert(tx, receipt);
}

/** Signs a receipt that has no signature yet. The first signature stands. */
export async function addSignature(
  tx: Transaction,
  seq: number,
  signature: { kid: string; signature: string },
): Promise<void> {
  await updateSignature(tx, { seq, ...signature });
}
