import {
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { SpragError } from "@sprag/core";
import { isFolder, Unfit } from "../../system/disk.js";
import { ContentStore } from "../content.js";
import { nextTick } from "../copies/clock.js";
import { listed } from "../copies/names.js";
import { rememberProject } from "../copies/project.js";
import { folderIn, scratchOf, stampsFile, withScratch } from "../copies/spares.js";
import { isReserved, isSecretFile, type Pulled, type PullTerms, type Site } from "../resource.js";
import { TreeMerge } from "./merge.js";
import { HOW_TO_MERGE, noteOn, rulesFor, saveNote, withClashes } from "./notes.js";
import { type Bounds, scan } from "./scan.js";
import { distrustFrom, restoreListings, savedListings } from "./stamps.js";
import { entryAt } from "./tree.js";
import { removeDrafts } from "./update.js";

/** Where a directory comes from. */
export interface Source extends Bounds {
  readonly from: string;
  readonly follow: boolean;
}

/** Stores the folder as it is now, reading only what has been touched since the last time. */
async function read(store: ContentStore, site: Site, source: Source, base?: string): Promise<string> {
  const { from, follow } = source;
  const refuse = (problem: string) =>
    new SpragError("invalid_argument", `${from} cannot be imported. ${problem}`);
  if (!statSync(from, { throwIfNoEntry: false })?.isDirectory()) throw refuse("It is not a folder.");
  const top = realpathSync(from);
  if (isReserved(site, top)) throw refuse("It lies in the root. Give the root a folder of its own.");
  if (follow) rememberProject(site, "directory", top);
  // To leave out a secrets file that an earlier import took would read as its deletion.
  const isWithheld = (path: string) =>
    follow && isSecretFile(site, path) && !isFolder(join(top, path)) && !(base && entryAt(store, base, path));
  const skips = (path: string) =>
    site.reserved.includes(join(top, path)) || Boolean(source.skips?.(path)) || isWithheld(path);

  const name = follow && stampsFile();
  const cache = name && join(folderIn(site, "imports"), name);
  const known = restoreListings(store, cache && existsSync(cache) ? deserialize(readFileSync(cache)) : []);
  const started = await nextTick(scratchOf(site));
  const progress = (files: number) => site.progress?.(`Importing ${from}: ${files} files`);
  const { hash, listings, flaws } = await scan(store, top, known, { ...source, skips, progress }).catch(
    (error) => {
      throw error instanceof Unfit ? refuse(error.message) : error;
    },
  );
  if (flaws[0]) throw refuse(`${flaws[0].path}: ${flaws[0].message} Or ignore it.`);
  distrustFrom(listings, started);
  if (cache) {
    await withScratch(site, async (folder) => {
      writeFileSync(join(folder, name), serialize(savedListings(listings)));
      for (const old of readdirSync(dirname(cache))) rmSync(join(dirname(cache), old), { force: true });
      renameSync(join(folder, name), cache);
    });
  }
  return hash;
}

/** Makes version 0. @throws SpragError `invalid_argument` */
export async function importFolder(site: Site, source: Source): Promise<string> {
  const base = await ContentStore.use(site, (store) => read(store, site, source));
  saveNote(site, source.from, { base, told: [] });
  return base;
}

/** Merges what the folder has changed since the last import or export into the canonical tree. */
export function pullFolder(
  site: Site,
  source: Source,
  { canonical, origin, keepMine }: PullTerms<string>,
): Promise<Pulled<string>> {
  const { from } = source;
  return ContentStore.use(site, async (store) => {
    const note = existsSync(from) ? noteOn(site, from) : { told: [] };
    const { base = origin } = note;
    if (statSync(from, { throwIfNoEntry: false })?.isDirectory()) removeDrafts(from);
    const now = await read(store, site, source, base);
    if (now === base) return { snapshot: canonical };
    const merge = new TreeMerge(store, site, rulesFor(note, keepMine));
    const snapshot = await merge.trees(base, canonical, now);
    const { clashes } = merge;
    if (clashes.length === 0)
      return { snapshot, record: () => saveNote(site, from, { base: now, told: [] }) };
    saveNote(site, from, withClashes(note, clashes));
    const paths = listed(clashes.map(({ path }) => path));
    throw new SpragError(
      "not_completed",
      `Nothing started, because ${from} and promoted runs have both changed ${paths}. ${HOW_TO_MERGE}`,
    );
  });
}
