import { randomUUID } from "node:crypto";
import { lstatSync, rmSync, type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Entry, Tree } from "./tree.js";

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

function fileSystemTime(folder: string): number {
  const probe = join(folder, randomUUID());
  writeFileSync(probe, "");
  const { ctimeMs } = lstatSync(probe);
  rmSync(probe);
  return ctimeMs;
}

/**
 * The file system's time, once it has passed the present tick. Its clock is coarse, and a second write within one tick
 * leaves the same stamp. Where a tick is too long to wait for, `distrustFrom` deals with the files that it holds.
 */
export async function nextTick(folder: string): Promise<number> {
  const first = fileSystemTime(folder);
  let now = first;
  for (let tries = 0; now <= first && tries < 20; tries++) {
    await setTimeout(1);
    now = fileSystemTime(folder);
  }
  return now;
}

/** Drops the stamps that a later write could repeat. */
export function distrustFrom(listings: Listings, time: number): void {
  for (const { stamps } of listings.values())
    for (let at = 1; at < stamps.length; at += 2) if (Number(stamps[at]) >= time) stamps[at] = UNTRUSTED;
}
