import { randomUUID } from "node:crypto";
import { existsSync, linkSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorText, SpragError, systemRuntime } from "@sprag/core";
import { makePrivateFolder } from "@sprag/ledger";
import { z } from "zod";
import { codeOf, syncToDisk } from "./disk.js";

const FILE = "runs.json";
/** A collection empties some of these, so they must not be somebody else's. */
const OWN_FOLDERS = ["resources", "work", "views"];

const aMarker = z.object({ format: z.literal(1), id: z.string(), ledger: z.string(), scope: z.string() });

/** Ties a root folder to the one ledger and scope that know which of its content is live. */
export type Marker = z.infer<typeof aMarker>;

/** @throws SpragError `wrong_root` */
export function readMarker(folder: string): Marker {
  try {
    return aMarker.parse(JSON.parse(readFileSync(join(folder, FILE), "utf8")));
  } catch (cause) {
    const problem =
      codeOf(cause) === "ENOENT" ? `it has no ${FILE}` : `its ${FILE} is damaged, or from a newer Sprag`;
    throw new SpragError("wrong_root", `${folder} is not a root of runs: ${problem}.`, { cause });
  }
}

export function checkMarker(folder: string, marker: Marker, ledger: string, scope: string): void {
  if (marker.ledger === ledger && marker.scope === scope) return;
  throw new SpragError(
    "wrong_root",
    `${folder} belongs to the scope "${marker.scope}" of the ledger ${marker.ledger}, not to "${scope}" of ${ledger}. Use that store and scope, or a new root.`,
  );
}

/** Whether a working copy was ever made there, which happens only once the ledger knows the root. */
export function hasBeenUsed(folder: string): boolean {
  return existsSync(join(folder, "work"));
}

function writeMarker(folder: string, marker: Marker): void {
  const draft = join(folder, `${FILE}.${randomUUID()}`);
  writeFileSync(draft, `${JSON.stringify(marker)}\n`, { mode: 0o600, flush: true });
  try {
    // Unlike a rename, it leaves the marker of a process that was first.
    linkSync(draft, join(folder, FILE));
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
  syncToDisk(folder);
  syncToDisk(dirname(folder));
}

/** Makes a folder a root, unless it is one. @throws SpragError `wrong_root` */
export function claimFolder(folder: string, ledger: string, scope: string): Marker {
  try {
    makePrivateFolder(folder);
    const taken = readdirSync(folder).find((name) => OWN_FOLDERS.includes(name));
    if (!existsSync(join(folder, FILE))) {
      if (taken) throw new Error(`it already has "${taken}". Name a new folder.`);
      writeMarker(folder, { format: 1, id: systemRuntime.id("root"), ledger, scope });
    }
  } catch (cause) {
    throw new SpragError("wrong_root", `${folder} cannot be a root of runs: ${errorText(cause)}`, { cause });
  }
  const marker = readMarker(folder);
  checkMarker(folder, marker, ledger, scope);
  return marker;
}
