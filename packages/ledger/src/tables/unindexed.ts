import { type In, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("unindexed");
const selectScopes = statement((db, _: In) => db.selectFrom("unindexed").select("scope"));

/** The scopes with history from an earlier format that the indexes lack. */
export async function scopes(tx: Transaction): Promise<string[]> {
  return (await selectScopes(tx, {})).map(({ scope }) => scope);
}

export async function range(tx: Transaction): Promise<{ after: number; last: number } | undefined> {
  const row = await rows.get(tx, {});
  return row && { after: row.after_seq, last: row.last_seq };
}

export async function advance(tx: Transaction, after: number, last: number): Promise<void> {
  await (after < last ? rows.update(tx, {}, { after_seq: after }) : rows.remove(tx, {}));
}
