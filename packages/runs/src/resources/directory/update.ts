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
import { dirname, join } from "node:path";
import { SpragError } from "@sprag/core";
import { ContentStore, hashOfFile } from "../content.js";
import { isReserved, type Site } from "../resource.js";
import { differences, type Entry, writeEntry } from "./tree.js";

/** What is at a path, as far as overwriting it could lose anything. A folder's content has paths of its own. */
const ABSENT = "absent";

function essenceOf(entry: Entry | undefined): string {
  if (!entry) return ABSENT;
  return entry[1] === "folder" ? "folder" : `${entry[1]} ${entry[4]}`;
}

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

function plan(store: ContentStore, top: string, target: string, others: readonly string[]): Step[] {
  const touched = new Map<string, { wanted: Entry | undefined; known: Set<string> }>();
  for (const other of new Set(others)) {
    for (const { path, old, now } of differences(store, other, target)) {
      const { known } = touched.get(path) ?? { known: new Set([essenceOf(now)]) };
      touched.set(path, { wanted: now, known: known.add(essenceOf(old)) });
    }
  }
  const steps = [...touched.keys()]
    .sort()
    .map((path) => ({ path, wanted: touched.get(path)?.wanted, found: essenceAt(top, path) }));
  const losesFiles = ({ path, wanted, found }: Step) =>
    found === "folder" &&
    wanted !== undefined &&
    wanted[1] !== "folder" &&
    readdirSync(join(top, path), { recursive: true }).some((name) => !touched.has(`${path}/${name}`));
  const edited = steps.filter((step) => !touched.get(step.path)?.known.has(step.found) || losesFiles(step));
  if (edited.length === 0) return steps;
  const names = edited.slice(0, 10).map(({ path }) => path);
  throw new SpragError(
    "not_completed",
    `Nothing was written, because ${top} has its own changes where runs made some: ${names.join(", ")}${edited.length > 10 ? ", and more" : ""}. Export to a new folder, and merge.`,
  );
}

/**
 * Brings a folder that holds any of the versions `others` to the version `target`. It touches only the paths in which
 * they differ, and nothing at all if one of those holds content that no version has.
 */
export function updateFolder(
  site: Site,
  top: string,
  target: string,
  others: readonly string[],
): Promise<void> {
  return ContentStore.use(site, (store) => {
    const steps = plan(store, top, target, others);
    const place = realpathSync(top);
    const intruder = steps.find(({ path }) => isReserved(site, join(place, path)));
    if (intruder)
      throw new SpragError("not_completed", `Nothing was written, because ${intruder.path} is Sprag's own.`);
    for (const { path, wanted, found } of steps.toReversed()) {
      const full = join(top, path);
      if (found === ABSENT || (wanted && (wanted[1] === "folder") === (found === "folder"))) continue;
      if (found !== "folder") rmSync(full);
      else if (readdirSync(full).length === 0) rmdirSync(full);
    }
    for (const { path, wanted, found } of steps) {
      const full = join(top, path);
      if (wanted?.[1] === "folder") {
        if (found !== "folder") mkdirSync(full);
      } else if (wanted && essenceOf(wanted) !== found) {
        const draft = join(dirname(full), `.sprag-${randomUUID()}`);
        writeEntry(store, wanted, draft);
        renameSync(draft, full);
      }
    }
    for (const { path, wanted } of steps.toReversed())
      if (wanted && wanted[1] !== "link") chmodSync(join(top, path), wanted[2]);
  });
}
