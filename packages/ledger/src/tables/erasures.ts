import type { Tables } from "../schema.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import { pinnedSecretKey } from "./meta.js";

export type StoredErasure = Omit<Tables["erasures"], "scope">;

const rows = table("erasures");
const keys = table("erasure_keys");
const settings = table("settings");
const events = table("events");
const receipts = table("receipts");

const selectLast = rows.selecting([], (query) => query.selectAll().orderBy("number", "desc").limit(1));
const updateEvent = events.updating(["seq"], (query, p: { body: string; number: number }) =>
  query.set({ body: p.body, erased_by: p.number }),
);
const updateReceipt = receipts.updating(["seq"], (query, p: { number: number }) =>
  query.set({ payload: "", kid: "", signature: "", erased_by: p.number }),
);

/** The seqs of the events that an erasure takes, in the form that the database's guards read. */
export const listOfSeqs = (seqs: readonly number[]): string => `,${seqs.join(",")},`;

export const seqsIn = (list: string): number[] => list.split(",").filter(Boolean).map(Number);

export async function last(tx: Transaction): Promise<StoredErasure | undefined> {
  return (await selectLast(tx, {}))[0];
}

export function get(tx: Transaction, number: number): Promise<StoredErasure | undefined> {
  return rows.get(tx, { number });
}

/** It must come first in its transaction, since the database refuses to change an event that it does not list. */
export async function add(tx: Transaction, { number, taken, record, signed }: StoredErasure): Promise<void> {
  await rows.insert(tx, { number, taken, record, signed });
}

/** Puts what is left of an event, as JSON, in its place. */
export function replaceEvent(tx: Transaction, number: number, seq: number, body: string): Promise<unknown> {
  return updateEvent(tx, { seq, body, number });
}

/** A settlement's receipt keeps only its hash. */
export function emptyReceipt(tx: Transaction, number: number, seq: number): Promise<unknown> {
  return updateReceipt(tx, { seq, number });
}

/** An erasure's hashes rest on the ledger's `secretKey`, if it has one. */
async function keyWanted(tx: Transaction): Promise<number> {
  return Number((await pinnedSecretKey(tx)) !== undefined);
}

/** Whether the newest key of aliases is one that an erasure may use. */
export async function hasKey(tx: Transaction): Promise<boolean> {
  return tx.aliases.rows.at(-1)?.with_secret === (await keyWanted(tx));
}

/** Whether the next erasure would be the first whose hashes rest on the `secretKey`. */
export async function wouldNeedSecretKey(tx: Transaction): Promise<boolean> {
  return (await keyWanted(tx)) === 1 && !(await hasKey(tx));
}

/** Adds such a key, unless there is one. Call it with the whole ledger locked. @throws SpragError `wrong_secret_key` */
export async function addKey(tx: Transaction, salt: string): Promise<void> {
  if (await hasKey(tx)) return;
  const row = { number: tx.aliases.rows.length + 1, salt, with_secret: await keyWanted(tx) };
  // This throws in a process that lacks the `secretKey`, before a key that it could not use is stored.
  tx.aliases.under([row]).newest("");
  await keys.insert(tx, row);
}

export const UNFINISHED = "erasing:";

/** Notes that an erasure has taken events, and has yet to clear up after them. */
export async function noteUnfinished(tx: Transaction, number: number): Promise<void> {
  await settings.put(tx, { name: UNFINISHED + tx.scope, body: String(number) });
}

/** The number of the scope's last erasure, if nothing has cleared up after it. */
export async function unfinished(tx: Transaction): Promise<number | undefined> {
  const row = await settings.get(tx, { name: UNFINISHED + tx.scope });
  return row && Number(row.body);
}

/** It leaves the note of a later erasure. */
export async function noteFinished(tx: Transaction, number: number): Promise<void> {
  await settings.remove(tx, { name: UNFINISHED + tx.scope, body: String(number) });
}
