import type { Kysely } from "kysely";
import type { Tables } from "../schema.js";
import { type In, indexable, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";

/** What the ledger looks a run up by. */
export interface Entry {
  readonly id: string;
  readonly number: number;
  readonly root: string;
  readonly kept: boolean;
}

const bodies = (db: Kysely<Tables>, scope: string) =>
  db.selectFrom("runs").select("body").where("scope", "=", scope);

const selectRoot = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("run_roots").select("body").where("scope", "=", p.scope).where("id", "=", p.id),
);
const upsertRoot = statement((db, p: In<{ id: string; body: string }>) =>
  db
    .insertInto("run_roots")
    .values({ scope: p.scope, id: p.id, body: p.body })
    .onConflict((conflict) => conflict.columns(["scope", "id"]).doUpdateSet({ body: p.body })),
);
const selectOne = statement((db, p: In<{ id: string }>) => bodies(db, p.scope).where("id", "=", p.id));
const selectKept = statement((db, p: In<{ root: string }>) =>
  bodies(db, p.scope).where("root", "=", p.root).where("kept", "=", 1),
);
const selectPage = statement((db, p: In<{ before: number; limit: number }>) =>
  bodies(db, p.scope).where("number", "<", p.before).orderBy("number", "desc").limit(p.limit),
);
const selectPageOfRoot = statement((db, p: In<{ root: string; before: number; limit: number }>) =>
  bodies(db, p.scope)
    .where("root", "=", p.root)
    .where("number", "<", p.before)
    .orderBy("number", "desc")
    .limit(p.limit),
);
const selectLast = statement((db, p: In) =>
  db.selectFrom("runs").select("number").where("scope", "=", p.scope).orderBy("number", "desc").limit(1),
);
const upsert = statement((db, p: In<Omit<Tables["runs"], "scope">>) =>
  db
    .insertInto("runs")
    .values({ scope: p.scope, number: p.number, id: p.id, root: p.root, kept: p.kept, body: p.body })
    .onConflict((conflict) =>
      conflict.columns(["scope", "number"]).doUpdateSet({ kept: p.kept, body: p.body }),
    ),
);

export async function root<Root>(tx: Transaction, id: string): Promise<Root | undefined> {
  const [row] = await selectRoot(tx, { id: indexable(id) });
  return row && stored(row.body);
}

export async function saveRoot<Root extends { readonly id: string }>(
  tx: Transaction,
  root: Root,
): Promise<void> {
  await upsertRoot(tx, { id: root.id, body: JSON.stringify(root) });
}

export async function get<Run extends Entry>(tx: Transaction, id: string): Promise<Run | undefined> {
  const [row] = await selectOne(tx, { id: indexable(id) });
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
