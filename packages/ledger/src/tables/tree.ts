import type { Subtree } from "@sprag/core";
import { table } from "../table.js";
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

const nodes = table("tree_nodes");
const receipts = table("receipts");
const NODE = ["level", "position", "hash", "seq"] as const;

const selectNode = nodes.selecting(["level", "position"], (query) => query.select(NODE));
const selectTileBefore = nodes.selecting([], (query, p: { seq: number }) =>
  query
    .select(NODE)
    .where("level", "=", TILE_LEVEL)
    .where("seq", "<", p.seq)
    .orderBy("position", "desc")
    .limit(1),
);
const selectLeaves = receipts.selecting([], (query, p: { after: number; before: number; limit: number }) =>
  query
    .select(["seq", "hash"])
    .where("seq", ">", p.after)
    .where("seq", "<", p.before)
    .orderBy("seq")
    .limit(p.limit),
);
const selectLeaf = receipts.selecting(["mission", "number"], (query) => query.select(["seq", "hash"]));

export async function node(tx: Transaction, level: number, position: number): Promise<Node | undefined> {
  return (await selectNode(tx, { level, position }))[0];
}

/** The last stored tile that ends before `seq`. */
export async function tileBefore(tx: Transaction, seq: number): Promise<Node | undefined> {
  return (await selectTileBefore(tx, { seq }))[0];
}

/** Two processes that grow the tree at once compute the same nodes, so the first to store one wins. */
export async function add(tx: Transaction, added: readonly Node[]): Promise<void> {
  await Promise.all(
    added.map(({ level, position, hash, seq }) => nodes.insertIfAbsent(tx, { level, position, hash, seq })),
  );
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
