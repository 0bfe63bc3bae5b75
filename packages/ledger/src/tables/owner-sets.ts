import type { Tables } from "../schema.js";
import { type In, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

const selectAfter = statement((db, p: In<{ seq: number }>) =>
  db.selectFrom("owner_sets").selectAll().where("seq", ">", p.seq).orderBy("seq"),
);
const insert = statement((db, p: In<Tables["owner_sets"]>) =>
  db.insertInto("owner_sets").values({ seq: p.seq, body: p.body }),
);

/** The entries after `seq`, oldest first. They serve every scope. */
export function after(tx: Transaction, seq: number): Promise<readonly Tables["owner_sets"][]> {
  return selectAfter(tx, { seq });
}

/** Call it with the whole ledger locked. */
export async function add(tx: Transaction, entry: Tables["owner_sets"]): Promise<void> {
  await insert(tx, entry);
}
