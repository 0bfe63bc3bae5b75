import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { breather, codeOf, readPlainFile, Unfit } from "../../system/disk.js";
import type { ContentStore } from "../content.js";
import { beneath, MAX_DEPTH, NOT_UTF8, oddityOf } from "../copies/names.js";
import type { Flaw } from "../resource.js";
import { type Listings, recogniser, stamp } from "./stamps.js";
import { type Entry, LARGE_BYTES, putTree, sameEntry } from "./tree.js";

export interface Bounds {
  readonly maxBytes: number;
  readonly maxFiles: number;
  /** Leaves a path out, with everything beneath it. */
  readonly skips?: (path: string) => boolean;
  /** Is told how many files have been read. */
  readonly progress?: (files: number) => void;
}

export interface Scan {
  readonly hash: string;
  readonly listings: Listings;
  readonly flaws: Flaw[];
}

/** What a run's own files can cause. Any other error is the machine's, and is thrown. */
const RUNS_FAULT: readonly unknown[] = ["ENOENT", "EACCES", "ELOOP", "ENOTDIR", "ENAMETOOLONG", "EINVAL"];

interface Found {
  readonly name: string;
  readonly stats: Stats;
  readonly known?: Entry;
  readonly children?: readonly Found[];
}

/** Stores a file or a link. @throws Unfit if it is changed meanwhile. */
export function putEntry(store: ContentStore, path: string, name: string, stats: Stats): Entry {
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(path);
    return [name, "link", 0, Buffer.byteLength(target), target];
  }
  const mode = stats.mode & 0o7777;
  if (stats.size < LARGE_BYTES) {
    const content = readPlainFile(path, LARGE_BYTES - 1);
    return [name, "file", mode, content.length, store.put(content)];
  }
  const { hash, bytes } = store.putFile(path);
  if (bytes !== stats.size) throw new Unfit();
  return [name, "file", mode, bytes, hash];
}

/**
 * Stores the folder at `top`, reading only the files that `known` does not vouch for. What cannot be stored is left
 * out, with a flaw.
 *
 * @throws Unfit past a bound, before anything has been read.
 */
export async function scan(store: ContentStore, top: string, known: Listings, bounds: Bounds): Promise<Scan> {
  const listings: Listings = new Map();
  const flaws: Flaw[] = [];
  const breathe = breather();
  let [files, bytes, read] = [0, 0, 0];

  function unreadable(path: string, error: unknown): void {
    if (!(error instanceof Unfit) && !RUNS_FAULT.includes(codeOf(error))) throw error;
    const message = path.includes("\uFFFD")
      ? NOT_UTF8
      : `It could not be read (${codeOf(error) ?? "it changed"}). Make it readable, and end whatever still writes to it.`;
    flaws.push({ path, message });
  }

  function count(stats: Stats): void {
    if (stats.isFile()) bytes += stats.size;
    if (++files > bounds.maxFiles)
      throw new Unfit(`It has more files than maxFiles, which is ${bounds.maxFiles}. Leave fewer.`);
    if (bytes > bounds.maxBytes)
      throw new Unfit(`It has more bytes than maxBytes, which is ${bounds.maxBytes}. Make it smaller.`);
  }

  function attempt<T>(folder: string, name: string, read: (path: string) => T): T | undefined {
    try {
      return read(`${top}/${folder}/${name}`);
    } catch (error) {
      return void unreadable(beneath(folder, name), error);
    }
  }

  async function survey(folder: string, names: string[], depth: number): Promise<Found[]> {
    if (depth > MAX_DEPTH) throw new Unfit(`Its folders are nested more than ${MAX_DEPTH} deep.`);
    const recognise = recogniser(known.get(folder));
    const found: Found[] = [];
    for (const name of names.sort()) {
      if (bounds.skips?.(beneath(folder, name))) continue;
      const stats = attempt(folder, name, (path) => lstatSync(path));
      if (!stats) continue;
      count(stats);
      if (files % 64 === 0) await breathe();
      const oddity = oddityOf(name, stats);
      if (oddity) {
        flaws.push({ path: beneath(folder, name), message: oddity });
      } else if (stats.isDirectory()) {
        const inside = attempt(folder, name, (path) => readdirSync(path));
        if (inside)
          found.push({ name, stats, children: await survey(beneath(folder, name), inside, depth + 1) });
      } else {
        found.push({ name, stats, known: recognise(name, stats) });
      }
    }
    return found;
  }

  async function keep(folder: string, found: readonly Found[]): Promise<readonly [number, string]> {
    const tree: Entry[] = [];
    const stamps = new Float64Array(2 * found.length);
    for (const item of found) {
      const { name, stats, children } = item;
      let entry = item.known;
      if (children) {
        entry = [name, "folder", stats.mode & 0o7777, ...(await keep(beneath(folder, name), children))];
      } else {
        stamp(stamps, tree.length, stats);
        if (!entry) await breathe();
        if (!entry && ++read % 500 === 0) bounds.progress?.(read);
        entry ??= attempt(folder, name, (path) => putEntry(store, path, name, stats));
      }
      if (entry) tree.push(entry);
    }
    const old = known.get(folder);
    const same =
      old?.tree.length === tree.length &&
      old.tree.every((entry, place) => entry[0] === tree[place]?.[0] && sameEntry(entry, tree[place]));
    const hash = same ? old.hash : putTree(store, tree);
    listings.set(folder, { hash, tree, stamps });
    return [tree.length, hash];
  }

  const names = attempt("", "", (path) => readdirSync(path));
  if (!names) throw new Unfit("The folder itself cannot be read.");
  const [, hash] = await keep("", await survey("", names, 0));
  return { hash, listings, flaws };
}
