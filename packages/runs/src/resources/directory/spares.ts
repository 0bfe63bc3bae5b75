import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { codeOf, remove, tidying } from "../../system/disk.js";
import type { ContentStore } from "../content.js";
import type { Site } from "../resource.js";
import { isHeld } from "./holders.js";
import type { Listings } from "./stamps.js";
import { parseTree } from "./tree.js";

const MAX_SPARES = 2;
const BOOT_ID = "/proc/sys/kernel/random/boot_id";

type Saved = [folder: string, hash: string, stamps: Float64Array][];

/** Holds what is on its way in or out. A sweep empties it. */
export function scratchOf(site: Site): string {
  const scratch = join(site.folder, "scratch");
  mkdirSync(scratch, { recursive: true });
  return scratch;
}

function sparesOf(site: Site): string {
  const spares = join(site.folder, "spares");
  mkdirSync(spares, { recursive: true });
  return spares;
}

/**
 * Working copies are not synced, so stamps say nothing after a restart. Nor is a copy used again where nobody can tell
 * who still holds it.
 */
function stampsFile(): string | undefined {
  if (!existsSync(BOOT_ID)) return undefined;
  return `stamps-${readFileSync(BOOT_ID, "utf8").trim()}-${process.versions.v8}`;
}

/** Takes a working copy away from its path, and keeps it for a later fork if there is room. */
export function shelve(site: Site, path: string, listings: Listings): void {
  const name = randomUUID();
  const box = join(scratchOf(site), name);
  mkdirSync(box);
  renameSync(path, join(box, "copy"));
  const file = stampsFile();
  if (file === undefined || readdirSync(sparesOf(site)).length >= MAX_SPARES) {
    remove(box);
    return;
  }
  const saved: Saved = [...listings].map(([folder, { hash, stamps }]) => [folder, hash, stamps]);
  writeFileSync(join(box, file), serialize(saved));
  renameSync(box, join(sparesOf(site), name));
}

/** Moves a spare copy that no process holds to `path`, and gives its listings. With no such copy they are empty. */
export async function unshelve(site: Site, store: ContentStore, path: string): Promise<Listings> {
  const listings: Listings = new Map();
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
    if (file !== undefined && existsSync(join(box, file)) && !isHeld(name)) {
      for (const [folder, hash, stamps] of deserialize(readFileSync(join(box, file))) as Saved) {
        const json = store.find(hash);
        if (json) listings.set(folder, { hash, tree: parseTree(json), stamps });
      }
      renameSync(join(box, "copy"), path);
    }
    await tidying("A spare working copy", () => remove(box));
    if (existsSync(path)) break;
  }
  return listings;
}

/** A spare copy has the files of the run that last used it. */
export function removeSpares(site: Site): void {
  remove(sparesOf(site));
}
