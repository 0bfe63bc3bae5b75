import { randomUUID } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { sha256Hex } from "@sprag/core";
import type { Site } from "../resource.js";
import type { Clash, MergeRules } from "./merge.js";
import { type Entry, essenceOf } from "./tree.js";

/** What the root knows of a folder outside it, which it has imported or exported to. */
export interface Note {
  /** The last tree that the folder and the accepted state had in common. */
  readonly base?: string;
  /** The conflicts that its user has been told of: what the folder had then, and what was accepted. */
  readonly told: readonly { readonly path: string; readonly found: string; readonly accepted?: Entry }[];
}

const notesOf = (site: Site) => join(site.folder, "folders");
const read = (file: string): Note => JSON.parse(readFileSync(file, "utf8"));

/** The name holds when a project is moved with its root in it. */
function fileOf(site: Site, folder: string): string {
  return join(notesOf(site), sha256Hex(relative(site.folder, realpathSync(folder))));
}

export function noteOn(site: Site, folder: string): Note {
  const file = fileOf(site, folder);
  return existsSync(file) ? read(file) : { told: [] };
}

export function allNotes(site: Site): Note[] {
  const names = existsSync(notesOf(site)) ? readdirSync(notesOf(site)) : [];
  return names.map((name) => read(join(notesOf(site), name)));
}

export function saveNote(site: Site, folder: string, note: Note): void {
  mkdirSync(notesOf(site), { recursive: true });
  const draft = join(site.folder, `note-${randomUUID()}`);
  writeFileSync(draft, JSON.stringify(note), { flush: true });
  renameSync(draft, fileOf(site, folder));
}

/** The note once the folder's user has been told of these conflicts, in which theirs is the folder's side. */
export function withClashes(note: Note, clashes: readonly Clash[]): Note {
  const fresh = clashes.map(({ path, ours, theirs }) => ({ path, found: essenceOf(theirs), accepted: ours }));
  return { ...note, told: [...new Map([...note.told, ...fresh].map((one) => [one.path, one])).values()] };
}

/** A file that was edited after its conflict was reported has been merged by hand, and includes what was accepted then. */
export function rulesFor(note: Note, keepMine: boolean | undefined): MergeRules {
  const told = new Map(note.told.map((one) => [one.path, one]));
  return {
    theirsWins: keepMine,
    baseOf(path, base, theirs) {
      const conflict = told.get(path);
      return conflict && conflict.found !== essenceOf(theirs) ? conflict.accepted : base;
    },
  };
}

export const HOW_TO_MERGE =
  "Export to a new folder, merge those files by hand, and try again. To keep them as they are, pass --keep-mine.";
