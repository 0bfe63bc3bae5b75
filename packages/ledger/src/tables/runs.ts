import { indexable, stored } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** What the ledger looks a run up by. */
export interface Entry {
  readonly id: string;
  readonly number: number;
  readonly root: string;
  readonly kept: boolean;
}

const roots = table("run_roots");
const runs = table("runs");

const pageOf = (query: Select<"runs">, p: { before: number; limit: number }) =>
  query.select("body").where("number", "<", p.before).orderBy("number", "desc").limit(p.limit);

const selectKept = runs.selecting(["root"], (query) => query.select("body").where("kept", "=", 1));
const selectPage = runs.selecting([], pageOf);
const selectPageOfRoot = runs.selecting(["root"], pageOf);
const selectLast = runs.selecting([], (query) => query.select("number").orderBy("number", "desc").limit(1));
const upsert = runs.upserting((conflict, p) => conflict.doUpdateSet({ kept: p.kept, body: p.body }));

export async function root<Root>(tx: Transaction, id: string): Promise<Root | undefined> {
  const row = await roots.get(tx, { id: indexable(id) });
  return row && stored(row.body);
}

export async function saveRoot<Root extends { readonly id: string }>(
  tx: Transaction,
  root: Root,
): Promise<void> {
  await roots.put(tx, { id: root.id, body: JSON.stringify(root) });
}

export async function get<Run extends Entry>(tx: Transaction, id: string): Promise<Run | undefined> {
  const row = await runs.get(tx, { id: indexable(id) });
  return row && stored(row.body);
}

/** The runs of one root whose files still exist. */
export async function kept<Run extends Entry>(tx: Transaction, root: string): Promise<Run[]> {
  return (await selectKept(tx, { root })).map(({ body }) => stored(body));
}

/** Newest first. */
export async function page<Run extends Entry>(
  tx: Transaction,
  { root, before, limit }: { root?: string; before: number; limit: number },
): Promise<Run[]> {
  const rows = await (root === undefined
    ? selectPage(tx, { before, limit })
    : selectPageOfRoot(tx, { root, before, limit }));
  return rows.map(({ body }) => stored(body));
}

export async function nextNumber(tx: Transaction): Promise<number> {
  return ((await selectLast(tx, {}))[0]?.number ?? 0) + 1;
}

export async function save<Run extends Entry>(tx: Transaction, run: Run): Promise<void> {
  const { id, number, root, kept } = run;
  await upsert(tx, { id, number, root, kept: Number(kept), body: JSON.stringify(run) });
}
