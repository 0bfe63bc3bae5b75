import type { Subtree } from "@sprag/core";
import type { Kysely } from "kysely";
import type { Tables } from "../schema.js";
import { type In, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";

/** The lowest level that is stored. A node there is a tile, and what is below it is hashed again when needed. */
export const TILE_LEVEL = 8;
export const TILE_SIZE = 2 ** TILE_LEVEL;

/** A stored subtree. `seq` is that of the last receipt under it. */
export interface Node extends Subtree {
  readonly seq: number;
}

/** A receipt as the tree sees it: its place in history, and its payload's digest. */
export interface Leaf {
  readonly seq: number;
  readonly hash: string;
}

const nodes = (db: Kysely<Tables>, scope: string) =>
  db.selectFrom("tree_nodes").select(["level", "position", "hash", "seq"]).where("scope", "=", scope);

const selectNode = statement((db, p: In<{ level: number; position: number }>) =>
  nodes(db, p.scope).where("level", "=", p.level).where("position", "=", p.position),
);
const selectTileBefore = statement((db, p: In<{ seq: number }>) =>
  nodes(db, p.scope)
    .where("level", "=", TILE_LEVEL)
    .where("seq", "<", p.seq)
    .orderBy("position", "desc")
    .limit(1),
);
const insertNode = statement((db, p: In<Node>) =>
  db
    .insertInto("tree_nodes")
    .values({ scope: p.scope, level: p.level, position: p.position, hash: p.hash, seq: p.seq })
    .onConflict((conflict) => conflict.doNothing()),
);
const selectLeaves = statement((db, p: In<{ after: number; before: number; limit: number }>) =>
  db
    .selectFrom("receipts")
    .select(["seq", "hash"])
    .where("scope", "=", p.scope)
    .where("seq", ">", p.after)
    .where("seq", "<", p.before)
    .orderBy("seq")
    .limit(p.limit),
);
const selectLeaf = statement((db, p: In<{ mission: string; number: number }>) =>
  db
    .selectFrom("receipts")
    .select(["seq", "hash"])
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("number", "=", p.number),
);

export async function node(tx: Transaction, level: number, position: number): Promise<Node | undefined> {
  return (await selectNode(tx, { level, position }))[0];
}

/** The last stored tile that ends before `seq`. */
export async function tileBefore(tx: Transaction, seq: number): Promise<Node | undefined> {
  return (await selectTileBefore(tx, { seq }))[0];
}

/** Two processes that grow the tree at once compute the same nodes, so the first to store one wins. */
export async function add(tx: Transaction, added: readonly Node[]): Promise<void> {
  await Promise.all(added.map((one) => insertNode(tx, one)));
}

export function leaves(
  tx: Transaction,
  range: { after: number; before: number; limit: number },
): Promise<readonly Leaf[]> {
  return selectLeaves(tx, range);
}

/** The receipt with this number in a mission's chain. */
export async function leaf(tx: Transaction, mission: string, number: number): Promise<Leaf | undefined> {
  return (await selectLeaf(tx, { mission, number }))[0];
}
