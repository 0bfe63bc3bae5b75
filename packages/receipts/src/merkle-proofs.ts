import { nodeHash } from "@sprag/core";
import { isCount, isDigest } from "./claims.js";

// The two checks of RFC 9162, sections 2.1.3.2 and 2.1.4.2, on hashes in hex.

interface Tree {
  readonly size: number;
  readonly root: string;
}

const half = (count: number) => Math.floor(count / 2);
const isPath = (path: unknown) => Array.isArray(path) && path.every(isDigest);

/**
 * Climbs from the node at `index`, of a level whose last is `last`. `whole` is the root that the path leads to, and
 * `left` the root of the tree that ends at that node. It gives nothing if the path has the wrong length.
 */
function climb(
  start: string,
  index: number,
  last: number,
  path: readonly string[],
): { whole: string; left: string } | undefined {
  let [whole, left, at, end] = [start, start, index, last];
  for (const sibling of path) {
    if (end === 0) return undefined;
    if (at % 2 === 1 || at === end) {
      [whole, left] = [nodeHash(sibling, whole), nodeHash(sibling, left)];
      while (at % 2 === 0) [at, end] = [half(at), half(end)];
    } else {
      whole = nodeHash(whole, sibling);
    }
    [at, end] = [half(at), half(end)];
  }
  return end === 0 ? { whole, left } : undefined;
}

/** Whether `path` shows that the leaf with this hash is number `index` of the tree, from 0. */
export function includes(
  { size, root }: Tree,
  leaf: string,
  index: number,
  path: readonly string[],
): boolean {
  if (!isCount(index) || !isCount(size) || index >= size || !isDigest(leaf) || !isPath(path)) return false;
  return climb(leaf, index, size - 1, path)?.whole === root;
}

/** Whether `path` shows that `newer` starts with all the leaves of `older`, which has at least one. */
export function isPrefix(older: Tree, newer: Tree, path: readonly string[]): boolean {
  if (!isCount(older.size) || !isCount(newer.size) || !isPath(path)) return false;
  if (older.size === 0 || older.size > newer.size) return false;
  if (older.size === newer.size) return path.length === 0 && older.root === newer.root;
  let [index, last] = [older.size - 1, newer.size - 1];
  while (index % 2 === 1) [index, last] = [half(index), half(last)];
  // An older tree that is one whole subtree is left out of its proof.
  const [start, ...rest] = index === 0 ? [older.root, ...path] : path;
  const roots = isDigest(start) && climb(start as string, index, last, rest);
  return !!roots && roots.left === older.root && roots.whole === newer.root;
}
