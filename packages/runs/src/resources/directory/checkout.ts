import { chmodSync, lstatSync, mkdirSync, type Stats } from "node:fs";
import { breather, remove } from "../../system/disk.js";
import type { ContentStore } from "../content.js";
import { beneath, namesIn } from "../copies/names.js";
import { type Listings, recogniser, stamp } from "./stamps.js";
import { readTree, sameEntry, writeEntry } from "./tree.js";

const OWNER_ALL = 0o700;
const TOP_MODE = 0o755;

/**
 * Makes the folder at `top` hold exactly the tree `hash`, and gives its listings. It looks at every name there, and
 * keeps only the files that `known` vouches for.
 */
export async function checkOut(
  store: ContentStore,
  hash: string,
  top: string,
  known: Listings,
): Promise<Listings> {
  const listings: Listings = new Map();
  const breathe = breather();

  async function fill(folder: string, hash: string, mode: number, found: Stats | undefined): Promise<void> {
    const path = `${top}/${folder}`;
    const isOpen = found !== undefined && (found.mode & OWNER_ALL) === OWNER_ALL;
    if (!found) mkdirSync(path);
    else if (!isOpen) chmodSync(path, OWNER_ALL);

    const listing = known.get(folder);
    const tree = listing?.hash === hash ? listing.tree : readTree(store, hash);
    const recognise = recogniser(listing);
    const strays = new Set(found ? namesIn(path) : []);
    const stamps = new Float64Array(2 * tree.length);
    for (const [place, entry] of tree.entries()) {
      const [name, type] = entry;
      const child = `${path}/${name}`;
      let stats = strays.delete(name) ? lstatSync(child) : undefined;
      if (stats && !(type === "folder" ? stats.isDirectory() : sameEntry(recognise(name, stats), entry))) {
        remove(child);
        stats = undefined;
      }
      if (type === "folder") {
        await fill(beneath(folder, name), entry[4], entry[2], stats);
      } else {
        if (!stats) writeEntry(store, entry, child);
        stamp(stamps, place, stats ?? lstatSync(child));
      }
      if (place % 64 === 0) await breathe();
    }
    for (const name of strays) remove(`${path}/${name}`);
    if (!isOpen || (found.mode & 0o7777) !== mode) chmodSync(path, mode);
    listings.set(folder, { hash, tree, stamps });
  }

  await fill("", hash, TOP_MODE, lstatSync(top, { throwIfNoEntry: false }));
  return listings;
}
