import type { Stats } from "node:fs";
import type { ContentStore } from "../content.js";
import { type Entry, parseTree, type Tree } from "./tree.js";

/**
 * What one folder of a working copy held when it was last looked at. Each entry has two stamps: its inode, and its
 * change time, which the kernel sets on every write and no process can set back.
 */
export interface Listing {
  readonly hash: string;
  readonly tree: Tree;
  readonly stamps: Float64Array;
}

/** A working copy's listings, by the folder's relative path. */
export type Listings = Map<string, Listing>;

/** Equal to no time, so that a file with this stamp is always read again. */
const UNTRUSTED = Number.NaN;

/** A file with a second name can be reached from outside its copy, so it is never kept. */
export function stamp(stamps: Float64Array, place: number, stats: Stats): void {
  stamps[2 * place] = stats.ino;
  stamps[2 * place + 1] = stats.nlink === 1 ? stats.ctimeMs : UNTRUSTED;
}

/** Gives the entry that a name had in a listing, if the file or link has not been touched since. */
export function recogniser(listing: Listing | undefined): (name: string, stats: Stats) => Entry | undefined {
  if (!listing) return () => undefined;
  const { tree, stamps } = listing;
  const places = new Map(tree.map(([name], place) => [name, place]));
  return (name, { ino, ctimeMs, size }) => {
    const place = places.get(name) ?? -1;
    const entry = tree[place];
    const same = stamps[2 * place] === ino && stamps[2 * place + 1] === ctimeMs && entry?.[3] === size;
    return same ? entry : undefined;
  };
}

/** Listings without their trees, which are in the store. */
export type SavedListings = [folder: string, hash: string, stamps: Float64Array][];

export function savedListings(listings: Listings): SavedListings {
  return [...listings].map(([folder, { hash, stamps }]) => [folder, hash, stamps]);
}

/** A folder whose tree has been swept away is left out, and so is read again. */
export function restoreListings(store: ContentStore, saved: SavedListings): Listings {
  const listings: Listings = new Map();
  for (const [folder, hash, stamps] of saved) {
    const json = store.find(hash);
    if (json) listings.set(folder, { hash, tree: parseTree(json), stamps });
  }
  return listings;
}

/** Drops the stamps that a later write could repeat. */
export function distrustFrom(listings: Listings, time: number): void {
  for (const { stamps } of listings.values())
    for (let at = 1; at < stamps.length; at += 2) if (Number(stamps[at]) >= time) stamps[at] = UNTRUSTED;
}
