import { randomUUID } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { SpragError } from "@sprag/core";
import { ContentStore, hashOfFile } from "../content.js";
import { listed } from "../copies/names.js";
import { isReserved, type Site, type UpdateTerms } from "../resource.js";
import { TreeMerge } from "./merge.js";
import { HOW_TO_MERGE, noteOn, rulesFor, saveNote, withClashes } from "./notes.js";
import { putEntry } from "./scan.js";
import { differences, type Entry, entryAt, essenceOf, writeEntry } from "./tree.js";

const ABSENT = essenceOf(undefined);
const DRAFT = /^\.sprag-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** It follows no link: beneath anything but a folder, there is nothing. */
function essenceAt(top: string, path: string): string {
  const parent = dirname(path);
  if (parent !== "." && essenceAt(top, parent) !== "folder") return ABSENT;
  const full = join(top, path);
  const stats = lstatSync(full, { throwIfNoEntry: false });
  if (!stats) return ABSENT;
  if (stats.isDirectory()) return "folder";
  if (stats.isSymbolicLink()) return `link ${readlinkSync(full)}`;
  return stats.isFile() ? `file ${hashOfFile(full)}` : "other";
}

interface Step {
  readonly path: string;
  readonly wanted: Entry | undefined;
  readonly found: string;
}

/** Each path in which the target differs from a version that the folder may hold, with what those have there. */
function touchedPaths(store: ContentStore, target: string, others: readonly string[]) {
  const touched = new Map<string, { wanted: Entry | undefined; known: Set<string> }>();
  for (const other of new Set(others)) {
    for (const { path, old, now } of differences(store, other, target)) {
      const { known } = touched.get(path) ?? { known: new Set([essenceOf(now)]) };
      touched.set(path, { wanted: now, known: known.add(essenceOf(old)) });
    }
  }
  return touched;
}

/** The steps of an update, in which the folder's own edits are merged. @throws SpragError `not_completed` */
async function plan(store: ContentStore, site: Site, terms: UpdateTerms<string>): Promise<Step[]> {
  const { folder: top, target, keepMine } = terms;
  const note = noteOn(site, top);
  const touched = touchedPaths(store, target, note.base === undefined ? terms.versions : [note.base]);
  const merge = new TreeMerge(store, site, rulesFor(note, keepMine));
  const steps = new Map<string, Step>();
  const inTheWay: string[] = [];
  for (const [path, { wanted, known }] of [...touched].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const [full, found, parent] = [join(top, path), essenceAt(top, path), dirname(path)];
    const losesFiles =
      found === "folder" &&
      wanted !== undefined &&
      wanted[1] !== "folder" &&
      readdirSync(full, { recursive: true }).some((name) => !touched.has(`${path}/${name}`));
    const parentIs = () =>
      steps.has(parent) ? essenceOf(steps.get(parent)?.wanted) : essenceAt(top, parent);
    const isFile = found.startsWith("file") || found.startsWith("link");

    if (wanted?.[1] === "folder" && found === ABSENT && (parent === "." || parentIs() === "folder")) {
      steps.set(path, { path, wanted, found });
    } else if (losesFiles || (wanted && parent !== "." && parentIs() !== "folder")) {
      inTheWay.push(path);
    } else if (known.has(found)) {
      steps.set(path, { path, wanted, found });
    } else if (isFile || found === ABSENT) {
      const own = isFile ? putEntry(store, full, basename(path), lstatSync(full)) : undefined;
      const base = entryAt(store, note.base ?? terms.origin, path);
      steps.set(path, { path, wanted: await merge.entry(path, base, wanted, own), found });
    } else {
      inTheWay.push(path);
    }
  }
  const edited = [...merge.clashes.map(({ path }) => path), ...(keepMine ? [] : inTheWay)];
  if (edited.length === 0) return [...steps.values()];
  saveNote(site, top, withClashes(note, merge.clashes));
  throw new SpragError(
    "not_completed",
    `Nothing was written, because ${top} has its own changes where runs made some: ${listed(edited)}. ${HOW_TO_MERGE}`,
  );
}

/** Removes the drafts of an update that was killed. */
export function removeDrafts(top: string): void {
  for (const name of readdirSync(top)) if (DRAFT.test(name)) rmSync(join(top, name));
}

function carryOut(store: ContentStore, top: string, steps: readonly Step[]): void {
  // Every file is written out first, so that damaged content or a full disk stops the update before it has begun.
  const drafts = new Map<string, string>();
  try {
    for (const { path, wanted, found } of steps) {
      if (!wanted || wanted[1] === "folder" || essenceOf(wanted) === found) continue;
      drafts.set(path, join(top, `.sprag-${randomUUID()}`));
      writeEntry(store, wanted, drafts.get(path) as string);
    }
    for (const { path, wanted, found } of steps.toReversed()) {
      const full = join(top, path);
      if (found === ABSENT || (wanted && (wanted[1] === "folder") === (found === "folder"))) continue;
      if (found !== "folder") rmSync(full);
      else if (readdirSync(full).length === 0) rmdirSync(full);
    }
    for (const { path, wanted, found } of steps) {
      const draft = drafts.get(path);
      if (draft) renameSync(draft, join(top, path));
      else if (wanted?.[1] === "folder" && found !== "folder") mkdirSync(join(top, path));
    }
  } finally {
    for (const draft of drafts.values()) rmSync(draft, { force: true });
  }
  for (const { path, wanted } of steps.toReversed())
    if (wanted && wanted[1] !== "link") chmodSync(join(top, path), wanted[2]);
}

/**
 * Brings a folder to a version. It touches only the paths that have changed since the two were last alike, and nothing
 * at all if the folder's own changes conflict with those.
 */
export function updateFolder(terms: UpdateTerms<string>, site: Site): Promise<void> {
  const { folder, target, canonical, run } = terms;
  // The folder may already hold what came after it, and would lose that.
  if (run !== undefined && target !== canonical)
    throw new SpragError(
      "not_completed",
      `Nothing was written, because a plain folder takes only the newest version. Apply the last run, or export to ${folder} with --update.`,
    );
  return ContentStore.use(site, async (store) => {
    const steps = await plan(store, site, terms);
    const place = realpathSync(folder);
    const intruder = steps.find(({ path }) => isReserved(site, join(place, path)));
    if (intruder)
      throw new SpragError("not_completed", `Nothing was written, because ${intruder.path} is Sprag's own.`);
    removeDrafts(folder);
    carryOut(store, folder, steps);
    saveNote(site, folder, { base: target, told: [] });
  });
}
