import type { Tables } from "../schema.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("owner_sets");

const selectAfter = rows.selecting([], (query, p: { seq: number }) =>
  query.selectAll().where("seq", ">", p.seq).orderBy("seq"),
);

/** The entries after `seq`, oldest first. They serve every scope. */
export function after(tx: Transaction, seq: number): Promise<readonly Tables["owner_sets"][]> {
  return selectAfter(tx, { seq });
}

/** Call it with the whole ledger locked. */
export async function add(tx: Transaction, { seq, body }: Tables["owner_sets"]): Promise<void> {
  await rows.insert(tx, { seq, body });
}
