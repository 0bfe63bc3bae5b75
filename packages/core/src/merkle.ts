import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { nodeCrypto, sha256Hex } from "./hash.js";

// The tree of RFC 6962, with every value in hex. Sizes may pass 2³², so halving is never a shift.

function hashOf(hex: string): string {
  return nodeCrypto
    ? nodeCrypto.hash("sha256", Buffer.from(hex, "hex"))
    : bytesToHex(sha256(hexToBytes(hex)));
}

export function leafHash(data: string): string {
  return hashOf(`00${data}`);
}

export function nodeHash(left: string, right: string): string {
  return hashOf(`01${left}${right}`);
}

/** The whole subtree over `2 ** level` leaves that is number `position` of its level, from 0. */
export interface Subtree {
  readonly level: number;
  readonly position: number;
  readonly hash: string;
}

/** A growing tree that keeps only its right edge: one hash for each set bit of its size. */
export class Frontier {
  readonly #edge: Subtree[];

  /** `edge` is the whole subtrees that cover the leaves so far, from the left. */
  constructor(edge: readonly Subtree[] = []) {
    this.#edge = [...edge];
  }

  get size(): number {
    const last = this.#edge.at(-1);
    return last ? (last.position + 1) * 2 ** last.level : 0;
  }

  get root(): string {
    const hashes = this.#edge.map(({ hash }) => hash);
    return hashes.length === 0 ? sha256Hex("") : hashes.reduceRight((right, left) => nodeHash(left, right));
  }

  /** Adds a leaf, and gives the subtrees that it completes, from the leaf upwards. */
  add(data: string): Subtree[] {
    let top: Subtree = { level: 0, position: this.size, hash: leafHash(data) };
    const completed = [top];
    while (top.position % 2 === 1) {
      const left = this.#edge.pop() as Subtree;
      top = { level: top.level + 1, position: left.position / 2, hash: nodeHash(left.hash, top.hash) };
      completed.push(top);
    }
    this.#edge.push(top);
    return completed;
  }
}
