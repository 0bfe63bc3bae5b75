import { A_COUNT, A_FLAG, A_PATH, checkOptions } from "@sprag/core";
import { isFolder, remove, Unfit } from "../../system/disk.js";
import { ContentStore } from "../content.js";
import { nextTick } from "../copies/clock.js";
import { REPLACED } from "../copies/names.js";
import { KnownCopies, scratchOf, shelve, sweepScratch, unshelve } from "../copies/spares.js";
import { matcher, PATTERNS } from "../patterns.js";
import { conflictAt, type ResourceProvider, type Sealed } from "../resource.js";
import { checkOut } from "./checkout.js";
import { importFolder, pullFolder } from "./import.js";
import { TreeMerge } from "./merge.js";
import { allNotes, saveNote } from "./notes.js";
import { scan } from "./scan.js";
import { distrustFrom, type Listings, restoreListings, type SavedListings, savedListings } from "./stamps.js";
import { changesBetween, mark, putTree } from "./tree.js";
import { updateFolder } from "./update.js";

export interface DirectoryOptions {
  /** A folder to copy as version 0. No run writes to it. */
  readonly from?: string;
  /** Imports what has changed in `from` before every run, and leaves out its secrets files. */
  readonly follow?: boolean;
  /** Patterns that no version holds, whether they are in `from` or a run leaves them. */
  readonly ignore?: readonly string[];
  /** Of all its files together. It is 4 GiB unless set. */
  readonly maxBytes?: number;
  /** Files, folders and links. It is a million unless set. */
  readonly maxFiles?: number;
}

/** The hash of the top folder's tree. */
type Snapshot = string;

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
  const fields = { from: A_PATH, follow: A_FLAG, ignore: PATTERNS, maxBytes: A_COUNT, maxFiles: A_COUNT };
  checkOptions("directory", options, fields, options?.follow ? ["from"] : []);
  const { from, follow = false, ignore = [], maxBytes = 4 * 1024 ** 3, maxFiles = 1_000_000 } = options;
  const bounds = { maxBytes, maxFiles, skips: ignore.length > 0 ? matcher(ignore) : undefined };
  const source = from === undefined ? undefined : { ...bounds, from, follow };
  // A copy that is not here is read in full.
  const copies = new KnownCopies<Listings>(true);

  return {
    kind: "directory",

    create: (site) =>
      source ? importFolder(site, source) : ContentStore.use(site, (store) => putTree(store, [])),

    fork: (snapshot, path, site) =>
      ContentStore.use(site, async (store) => {
        const known = restoreListings(store, (await unshelve<SavedListings>(site, path)) ?? []);
        const listings = await checkOut(store, snapshot, path, known);
        distrustFrom(listings, await nextTick(scratchOf(site)));
        copies.set(path, site, listings);
      }),

    async seal(path, base, site): Promise<Sealed<Snapshot>> {
      const unfit = (message: string): Sealed<Snapshot> => ({ snapshot: base, flaws: [{ message }] });
      if (!isFolder(path)) return unfit(REPLACED);
      const started = await nextTick(scratchOf(site));
      const known = copies.take(path, site) ?? new Map();
      try {
        const { hash, listings, flaws } = await ContentStore.use(site, (store) =>
          scan(store, path, known, bounds),
        );
        distrustFrom(listings, started);
        copies.set(path, site, listings);
        return { snapshot: hash, flaws };
      } catch (error) {
        if (!(error instanceof Unfit)) throw error;
        return unfit(`${error.message} None of its changes were kept.`);
      }
    },

    fingerprint: (snapshot) => snapshot,

    diff: (before, after, site) =>
      ContentStore.list(site, (store) => changesBetween(store, before ?? undefined, after)),

    merge: ({ base, ours, theirs }, site) =>
      ContentStore.use(site, async (store) => {
        const merge = new TreeMerge(store, site);
        const snapshot = await merge.trees(base, ours, theirs);
        return { snapshot, conflicts: merge.clashes.map(({ path, isMarked }) => conflictAt(path, isMarked)) };
      }),

    discard(path, site) {
      const listings = copies.take(path, site);
      if (listings) shelve(site, path, savedListings(listings));
      else remove(path);
    },

    async sweep(live, site, thorough = true) {
      await ContentStore.use(site, (store) => {
        const found = { trees: new Set<string>(), files: new Set<string>() };
        const notes = allNotes(site);
        const told = putTree(
          store,
          notes.flatMap(({ told }) => told.flatMap(({ accepted }) => (accepted ? [accepted] : []))),
        );
        for (const hash of [...live, ...notes.flatMap(({ base }) => base ?? []), told])
          mark(store, hash, found);
        for (const hash of found.trees) found.files.add(hash);
        store.keepOnly(found.files, thorough);
      });
      await sweepScratch(site, thorough);
    },

    files: {
      from,
      pull: source?.follow ? (terms, site) => pullFolder(site, source, terms) : undefined,
      async write(snapshot, path, isAccepted, site) {
        await ContentStore.use(site, (store) => checkOut(store, snapshot, path, new Map()));
        if (isAccepted) saveNote(site, path, { base: snapshot, told: [] });
      },
      async update(terms, site) {
        await updateFolder(terms, site);
        return { committed: false };
      },
    },
  };
}
