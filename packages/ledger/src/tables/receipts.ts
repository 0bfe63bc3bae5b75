import type { Tables } from "../schema.js";
import { type In, type Session, statement } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** A receipt's payload, and its signature once it has one. Both are empty once `erased_by` is set. `seq` is its settlement's place in history. */
export type StoredReceipt = Omit<Tables["receipts"], "scope">;

const rows = table("receipts");
const COLUMNS = ["seq", "mission", "number", "hash", "payload", "kid", "signature", "erased_by"] as const;

const pageBy =
  (order: "seq" | "number") => (query: Select<"receipts">, p: { after: number; limit: number }) =>
    query.select(COLUMNS).where(order, ">", p.after).orderBy(order).limit(p.limit);

const selectOne = rows.selecting(["seq"], (query) => query.select(COLUMNS));
const ofScope = rows.selecting([], pageBy("seq"));
const ofMission = rows.selecting(["mission"], pageBy("number"));
const selectHead = rows.selecting(["mission"], (query) =>
  query.select(["number", "hash"]).orderBy("number", "desc").limit(1),
);
const selectUnsigned = statement((db, _: In) =>
  db.selectFrom("receipts").select(["scope", "seq"]).where("signature", "is", null),
);
const updateSignature = rows.updating(["seq"], (query, p: { kid: string; signature: string }) =>
  query.set({ kid: p.kid, signature: p.signature }).where("signature", "is", null),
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
  const { seq, mission, number, hash, payload, kid, signature } = receipt;
  const revision = selectHead.after(tx, { mission }, () => [{ number, hash }]);
  await rows.insert(tx, { seq, mission, number, hash, payload, kid, signature, erased_by: null }, revision);
}

/** Signs a receipt that has no signature yet. The first signature stands. */
export async function addSignature(
  tx: Transaction,
  seq: number,
  signature: { kid: string; signature: string },
): Promise<void> {
  await updateSignature(tx, { seq, ...signature });
}

const countingErased = (query: Select<"receipts">) =>
  query.select((eb) => eb.fn.count<number>("erased_by").as("count"));
const countInScope = rows.selecting([], countingErased);
const countInMission = rows.selecting(["mission"], countingErased);

/** It reads every receipt of the scope or the mission. */
export async function countErased(tx: Transaction, mission: string | undefined): Promise<number> {
  const [row] = await (mission === undefined ? countInScope(tx, {}) : countInMission(tx, { mission }));
  return row?.count ?? 0;
}
