import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import type { ContentStore } from "../content.js";
import { beneath } from "../copies/names.js";
import { type Content, type ResourceChange, textContent } from "../resource.js";

/**
 * One name in a folder. `ref` is the hash of a file's content or of a folder's tree, or a link's target. `size` is a
 * file's bytes, or how many names a folder has.
 */
export type Entry = readonly [
  name: string,
  type: "file" | "folder" | "link",
  mode: number,
  size: number,
  ref: string,
];

/** A folder's entries, sorted by name. Its JSON is stored, and the hash of that names it. */
export type Tree = readonly Entry[];

/** A file of this size is stored as a file, and a smaller one as a blob. */
export const LARGE_BYTES = 256 * 1024;

export const parseTree = (json: Buffer): Tree => JSON.parse(json.toString());
export const readTree = (store: ContentStore, hash: string): Tree => parseTree(store.get(hash));
export const putTree = (store: ContentStore, tree: Tree): string =>
  store.put(Buffer.from(JSON.stringify(tree)));

export function sameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.[4] === b?.[4] && a?.[2] === b?.[2] && a?.[1] === b?.[1];
}

/** What is at a path, as far as overwriting it could lose anything. A folder's content has paths of its own. */
export function essenceOf(entry: Entry | undefined): string {
  if (!entry) return "absent";
  return entry[1] === "folder" ? "folder" : `${entry[1]} ${entry[4]}`;
}

export function entryAt(store: ContentStore, hash: string, path: string): Entry | undefined {
  const [name, ...rest] = path.split("/");
  const entry = readTree(store, hash).find(([other]) => other === name);
  if (rest.length === 0) return entry;
  return entry?.[1] === "folder" ? entryAt(store, entry[4], rest.join("/")) : undefined;
}

/** Writes a file or a link at a path that does not exist. */
export function writeEntry(store: ContentStore, [, type, mode, bytes, ref]: Entry, path: string): void {
  if (type === "link") {
    symlinkSync(ref, path);
    return;
  }
  if (bytes >= LARGE_BYTES) store.copyFile(ref, path);
  else writeFileSync(path, store.get(ref), { flag: "wx" });
  chmodSync(path, mode);
}

/** Where two trees differ. A folder comes before what it holds. */
export function* differences(
  store: ContentStore,
  before: string | undefined,
  after: string | undefined,
  folder = "",
): Generator<{ readonly path: string; readonly old?: Entry; readonly now?: Entry }> {
  if (before === after) return;
  const byName = (hash: string | undefined) =>
    new Map((hash === undefined ? [] : readTree(store, hash)).map((entry) => [entry[0], entry]));
  const [olds, nows] = [byName(before), byName(after)];
  const treeOf = (entry: Entry | undefined) => (entry?.[1] === "folder" ? entry[4] : undefined);
  for (const name of [...new Set([...olds.keys(), ...nows.keys()])].sort()) {
    const [old, now] = [olds.get(name), nows.get(name)];
    if (sameEntry(old, now)) continue;
    const path = beneath(folder, name);
    yield { path, old, now };
    yield* differences(store, treeOf(old), treeOf(now), path);
  }
}

export function contentOf(store: ContentStore, [, type, mode, bytes, ref]: Entry): Content {
  if (type === "link") return { ...textContent(ref), form: "link" };
  const form = `${type} ${mode.toString(8)}`;
  if (type === "folder") return { ...textContent(""), form };
  return { bytes, form, read: () => (bytes >= LARGE_BYTES ? store.readFile(ref) : [store.get(ref)]) };
}

/** A folder is a change of its own only where nothing in it would show one: it is empty, or its mode moved. */
export function* changesBetween(
  store: ContentStore,
  before: string | undefined,
  after: string,
): Generator<ResourceChange> {
  const isFilled = (entry: Entry | undefined) => entry?.[1] === "folder" && entry[3] > 0;
  for (const { path, old, now } of differences(store, before, after)) {
    const bothFolders = old?.[1] === "folder" && now?.[1] === "folder";
    if (bothFolders ? old[2] === now[2] : isFilled(old ?? now) && !(old && now)) continue;
    yield { path, before: old && contentOf(store, old), after: now && contentOf(store, now) };
  }
}

/** Adds a tree, and everything in it, to `found`. */
export function mark(
  store: ContentStore,
  hash: string,
  found: { trees: Set<string>; files: Set<string> },
): void {
  if (found.trees.has(hash)) return;
  found.trees.add(hash);
  for (const [, type, , , ref] of readTree(store, hash)) {
    if (type === "folder") mark(store, ref, found);
    else if (type === "file") found.files.add(ref);
  }
}
