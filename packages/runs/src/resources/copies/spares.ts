import { randomUUID } from "node:crypto";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { codeOf, remove, tidying } from "../../system/disk.js";
import type { Site } from "../resource.js";
import { isHeld } from "./holders.js";

const MAX_SPARES = 2;
const MAX_REMEMBERED = 16;
const WEEK_MS = 7 * 86_400_000;
const BOOT_ID = "/proc/sys/kernel/random/boot_id";

/** A folder of the site's cache, which exists. */
export function folderIn(site: Site, name: string): string {
  const folder = join(site.cache ?? site.folder, name);
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Holds what is on its way in or out. A sweep empties it. */
export const scratchOf = (site: Site): string => folderIn(site, "scratch");
const sparesOf = (site: Site) => folderIn(site, "spares");

/** Gives `work` an empty folder, and then removes it. */
export async function withScratch<T>(site: Site, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = join(scratchOf(site), randomUUID());
  mkdirSync(folder);
  try {
    return await work(folder);
  } finally {
    remove(folder);
  }
}

/** A `thorough` sweep takes the spare copies too, since each has the files of the run that last used it. */
export function sweepScratch(site: Site, thorough: boolean): Promise<void> {
  if (thorough) remove(sparesOf(site));
  return tidying("An old working copy", () => remove(scratchOf(site)));
}

/**
 * Working copies are not synced, so stamps say nothing after a restart. Nor is a copy used again where nobody can tell
 * who still holds it, or for so long that a cleaner of temporary files could take its files during a run.
 */
export function stampsFile(): string | undefined {
  if (!existsSync(BOOT_ID)) return undefined;
  return `stamps-${readFileSync(BOOT_ID, "utf8").trim()}-${process.versions.v8}-${Math.floor(Date.now() / WEEK_MS)}`;
}

/** Takes a working copy away from its path, and keeps it with its stamps for a later fork if there is room. */
export function shelve(site: Site, path: string, stamps: unknown): void {
  const name = randomUUID();
  const box = join(scratchOf(site), name);
  mkdirSync(box);
  renameSync(path, join(box, "copy"));
  const file = stampsFile();
  if (file === undefined || readdirSync(sparesOf(site)).length >= MAX_SPARES) {
    remove(box);
    return;
  }
  writeFileSync(join(box, file), serialize(stamps));
  renameSync(box, join(sparesOf(site), name));
}

/** Moves a spare copy that no process holds to `path`, if there is one, and gives the stamps that it was kept with. */
export async function unshelve<Stamps>(site: Site, path: string): Promise<Stamps | undefined> {
  for (const name of readdirSync(sparesOf(site))) {
    const box = join(scratchOf(site), name);
    try {
      renameSync(join(sparesOf(site), name), box);
    } catch (error) {
      // Another fork was first.
      if (codeOf(error) === "ENOENT") continue;
      throw error;
    }
    const file = stampsFile();
    const isUsable = file && [file, "copy"].every((part) => existsSync(join(box, part))) && !isHeld(name);
    const stamps = isUsable ? (deserialize(readFileSync(join(box, file))) as Stamps) : undefined;
    if (stamps) renameSync(join(box, "copy"), path);
    await tidying("A spare working copy", () => remove(box));
    if (stamps) return stamps;
  }
  return undefined;
}

/** What a provider knows of the copies that this process made, by the inode of the top folder, which a rename keeps. */
export class KnownCopies<Known> {
  readonly #copies = new Map<string, Known>();

  /** With `isCache`, it forgets all but the newest. */
  constructor(private readonly isCache: boolean) {}

  get(path: string, site: Site): Known | undefined {
    return this.#copies.get(keyOf(path, site));
  }

  set(path: string, site: Site, known: Known): void {
    this.take(path, site);
    this.#copies.set(keyOf(path, site), known);
    if (this.isCache && this.#copies.size > MAX_REMEMBERED)
      this.#copies.delete(this.#copies.keys().next().value as string);
  }

  take(path: string, site: Site): Known | undefined {
    const known = this.get(path, site);
    this.#copies.delete(keyOf(path, site));
    return known;
  }
}

function keyOf(path: string, site: Site): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory() ? `${stats.ino} ${site.folder}` : "";
}
