import { lstatSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { A_COUNT, A_PATH, checkOptions, SpragError } from "@sprag/core";
import { remove, tidying, Unfit } from "../../system/disk.js";
import { ContentStore } from "../content.js";
import { isPattern, matcher, PATTERN_RULE } from "../patterns.js";
import { isReserved, type ResourceProvider, type Sealed, type Site } from "../resource.js";
import { checkOut } from "./checkout.js";
import { escapingLinks } from "./links.js";
import { type Bounds, scan } from "./scan.js";
import { removeSpares, scratchOf, shelve, unshelve } from "./spares.js";
import { distrustFrom, type Listings, nextTick } from "./stamps.js";
import { changesBetween, mark, putTree } from "./tree.js";

export interface DirectoryOptions {
  /** A folder to copy as version 0. It is read only when the root is new, and never written. */
  readonly from?: string;
  /** Patterns that no version holds, whether they are in `from` or a run leaves them. */
  readonly ignore?: readonly string[];
  /** Of all its files together. It is 4 GiB unless set. */
  readonly maxBytes?: number;
  /** Files, folders and links. It is a million unless set. */
  readonly maxFiles?: number;
}

/** The hash of the top folder's tree. */
type Snapshot = string;

const MAX_REMEMBERED = 16;

async function importFolder(from: string, site: Site, bounds: Bounds): Promise<Snapshot> {
  const refuse = (problem: string) =>
    new SpragError("invalid_argument", `${from} cannot be imported. ${problem}`);
  if (!statSync(from, { throwIfNoEntry: false })?.isDirectory()) throw refuse("It is not a folder.");
  const top = realpathSync(from);
  if (isReserved(site, top)) throw refuse("It lies in the root. Give the root a folder of its own.");
  const skips = (path: string) => site.reserved.includes(join(top, path)) || Boolean(bounds.skips?.(path));
  return ContentStore.use(site, async (store) => {
    const { hash, listings, flaws } = await scan(store, top, new Map(), { ...bounds, skips }).catch(
      (error) => {
        throw error instanceof Unfit ? refuse(error.message) : error;
      },
    );
    const [flaw] = [...flaws, ...escapingLinks(listings)];
    if (flaw) throw refuse(`${flaw.path}: ${flaw.message} Or ignore it.`);
    return hash;
  });
}

/**
 * A folder of files. Versions share what they have in common, and modes, empty folders and symlinks survive. Times,
 * owners and hard links do not.
 *
 * @example
 * const resources = { workspace: directory({ from: "my-project", ignore: [".git"] }) };
 *
 * @throws SpragError `invalid_argument`
 */
export function directory(options: DirectoryOptions = {}): ResourceProvider<Snapshot> {
  checkOptions("directory", options, {
    from: A_PATH,
    ignore: [`a list, each ${PATTERN_RULE}`, (value) => Array.isArray(value) && value.every(isPattern)],
    maxBytes: A_COUNT,
    maxFiles: A_COUNT,
  });
  const { from, ignore = [], maxBytes = 4 * 1024 ** 3, maxFiles = 1_000_000 } = options;
  const bounds = { maxBytes, maxFiles, skips: ignore.length > 0 ? matcher(ignore) : undefined };

  // By the inode of the copy's top folder, which a rename keeps. A copy that is not here is read in full.
  const remembered = new Map<string, Listings>();
  const keyOf = (path: string, site: Site) => `${lstatSync(path).ino} ${site.folder}`;
  function remember(key: string, listings: Listings): void {
    remembered.delete(key);
    remembered.set(key, listings);
    if (remembered.size > MAX_REMEMBERED) remembered.delete(remembered.keys().next().value as string);
  }
  const isFolder = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory();

  return {
    kind: "directory",

    create: (site) =>
      from === undefined
        ? ContentStore.use(site, (store) => putTree(store, []))
        : importFolder(from, site, bounds),

    fork: (snapshot, path, site) =>
      ContentStore.use(site, async (store) => {
        const listings = await checkOut(store, snapshot, path, await unshelve(site, store, path));
        distrustFrom(listings, await nextTick(scratchOf(site)));
        remember(keyOf(path, site), listings);
      }),

    async seal(path, base, site): Promise<Sealed<Snapshot>> {
      const unfit = (message: string): Sealed<Snapshot> => ({ snapshot: base, flaws: [{ message }] });
      if (!isFolder(path))
        return unfit("The folder itself was removed or replaced. Change only what it holds.");
      const key = keyOf(path, site);
      const started = await nextTick(scratchOf(site));
      try {
        const { hash, listings, flaws } = await ContentStore.use(site, (store) =>
          scan(store, path, remembered.get(key) ?? new Map(), bounds),
        );
        distrustFrom(listings, started);
        remember(key, listings);
        return { snapshot: hash, flaws: [...flaws, ...escapingLinks(listings)] };
      } catch (error) {
        if (!(error instanceof Unfit)) throw error;
        remembered.delete(key);
        return unfit(`${error.message} None of its changes were kept.`);
      }
    },

    fingerprint: (snapshot) => snapshot,

    diff: (before, after, site) =>
      ContentStore.list(site, (store) => changesBetween(store, before ?? undefined, after)),

    discard(path, site) {
      const key = isFolder(path) ? keyOf(path, site) : "";
      const listings = remembered.get(key);
      remembered.delete(key);
      if (listings) shelve(site, path, listings);
      else remove(path);
    },

    async sweep(live, site, thorough) {
      await ContentStore.use(site, (store) => {
        const found = { trees: new Set<string>(), files: new Set<string>() };
        for (const hash of live) mark(store, hash, found);
        for (const hash of found.trees) found.files.add(hash);
        store.keepOnly(found.files, thorough);
      });
      if (thorough) removeSpares(site);
      await tidying("An old working copy", () => remove(scratchOf(site)));
    },
  };
}
