import { Frontier, nodeHash, SpragError } from "@sprag/core";
import type { LedgerAccess } from "@sprag/firewall";
import { type Transaction, tree } from "@sprag/ledger";

const { TILE_LEVEL, TILE_SIZE } = tree;

/** About eight rows are written for each batch, so that a call never waits long for the scope's lock. */
const BATCH_SIZE = 4 * TILE_SIZE;

/** A scope's tree at one moment. It covers the receipts whose `seq` is below `before`. */
export interface Grown {
  readonly size: number;
  readonly root: string;
  readonly before: number;
  readonly at: number;
}

/** Brings the stored tree up to the receipts that exist now. It hashes outside any transaction. */
export async function grow(ledger: LedgerAccess, scope: string): Promise<Grown> {
  const { edge, before, at } = await ledger.read(scope, async (tx) => ({
    edge: await edgeOf(tx),
    before: tx.nextSeq,
    at: tx.now,
  }));
  const frontier = new Frontier(edge);
  for (let after = edge.at(-1)?.seq ?? 0; ; ) {
    const leaves = await ledger.read(scope, (tx) => tree.leaves(tx, { after, before, limit: BATCH_SIZE }));
    const nodes = leaves.flatMap(({ hash, seq }) =>
      frontier
        .add(hash)
        .slice(TILE_LEVEL)
        .map((subtree) => ({ ...subtree, seq })),
    );
    if (nodes.length > 0) await ledger.write(scope, (tx) => tree.add(tx, nodes));
    const last = leaves[BATCH_SIZE - 1];
    if (!last) return { size: frontier.size, root: frontier.root, before, at };
    after = last.seq;
    await ledger.breathe();
  }
}

/** The largest stored subtrees that cover every tile, from the left. */
async function edgeOf(tx: Transaction): Promise<tree.Node[]> {
  const last = await tree.tileBefore(tx, Number.MAX_SAFE_INTEGER);
  const edge: tree.Node[] = [];
  for (let level = TILE_LEVEL, count = last ? last.position + 1 : 0; count > 0; level++) {
    if (count % 2 === 1) edge.unshift(await storedNode(tx, level, count - 1));
    count = Math.floor(count / 2);
  }
  return edge;
}

async function storedNode(tx: Transaction, level: number, position: number): Promise<tree.Node> {
  const node = await tree.node(tx, level, position);
  if (node) return node;
  throw new SpragError("bad_proof", "The ledger has lost a part of its Merkle tree. Run `sprag doctor`.");
}

/** The largest power of two that is below `count`, where RFC 6962 splits a tree. */
function splitOf(count: number): number {
  let size = 1;
  while (size * 2 < count) size *= 2;
  return size;
}

/** Roots and paths of a tree that has been grown, as RFC 6962 defines them over the leaves from `start` up to `end`. */
export class Paths {
  readonly #tiles = new Map<number, readonly tree.Leaf[]>();

  constructor(private readonly tx: Transaction) {}

  /** Which leaf the receipt at `seq` is, from 0. */
  async indexOf(seq: number): Promise<number> {
    const position = ((await tree.tileBefore(this.tx, seq))?.position ?? -1) + 1;
    return position * TILE_SIZE + (await this.#tile(position)).filter((leaf) => leaf.seq < seq).length;
  }

  async root(start: number, end: number): Promise<string> {
    const count = end - start;
    if (count < TILE_SIZE) {
      const leaves = await this.#tile(Math.floor(start / TILE_SIZE));
      const frontier = new Frontier();
      for (const { hash } of leaves.slice(start % TILE_SIZE).slice(0, count)) frontier.add(hash);
      return frontier.root;
    }
    const split = splitOf(count);
    if (count === 2 * split)
      return (await storedNode(this.tx, Math.round(Math.log2(count)), start / count)).hash;
    return nodeHash(await this.root(start, start + split), await this.root(start + split, end));
  }

  async inclusion(index: number, start: number, end: number): Promise<string[]> {
    if (end - start === 1) return [];
    const middle = start + splitOf(end - start);
    return index < middle
      ? [...(await this.inclusion(index, start, middle)), await this.root(middle, end)]
      : [...(await this.inclusion(index, middle, end)), await this.root(start, middle)];
  }

  /** `size` is the older tree's, and is at least 1. */
  async consistency(size: number, start: number, end: number): Promise<string[]> {
    if (size === end) return start === 0 ? [] : [await this.root(start, end)];
    const middle = start + splitOf(end - start);
    return size <= middle
      ? [...(await this.consistency(size, start, middle)), await this.root(middle, end)]
      : [...(await this.consistency(size, middle, end)), await this.root(start, middle)];
  }

  async #tile(position: number): Promise<readonly tree.Leaf[]> {
    let leaves = this.#tiles.get(position);
    if (!leaves) {
      const after = position === 0 ? 0 : (await storedNode(this.tx, TILE_LEVEL, position - 1)).seq;
      leaves = await tree.leaves(this.tx, { after, before: this.tx.nextSeq, limit: TILE_SIZE });
      this.#tiles.set(position, leaves);
    }
    return leaves;
  }
}
