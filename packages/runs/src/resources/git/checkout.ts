import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { sha256Hex } from "@sprag/core";
import { breather, remove } from "../../system/disk.js";
import { nextTick } from "../copies/clock.js";
import { ancestorsOf, beneath, namesIn } from "../copies/names.js";
import { folderIn, scratchOf, unshelve, withScratch } from "../copies/spares.js";
import type { Site } from "../resource.js";
import { type Ignored, identityOf, lend, listIgnored, rulesFor, UNTRUSTED } from "./ignored.js";
import type { Project } from "./project.js";
import { type GitStore, initRepository, type Snapshot, type TreeEntry } from "./store.js";

/** Where a file of a copy came from: an object, or an ignored file of the project. */
type Source = string | number;

/**
 * What a copy held when it was made. Git's index cannot stand in for this: its times are whole seconds, and a run can
 * set them back.
 */
export interface Checkout {
  readonly tree: string;
  /** The place of each file in the two lists. */
  readonly places: ReadonlyMap<string, number>;
  readonly sources: readonly Source[];
  readonly stamps: Float64Array;
  /** Git's index of it. */
  readonly index: Buffer;
  /** The ignore rules that are in no .gitignore. */
  readonly excludes: string;
}

/** Fewer files than this are not worth a word of progress. */
const MANY = 500;
const FOLDER_MODE = 0o755;

/** A file with a second name can be reached from outside its copy, so it is never kept. */
export const stampOf = (stats: Stats): number => (stats.nlink === 1 ? identityOf(stats) : UNTRUSTED);

/** A link to the root's objects, at the same relative path from a copy whether or not that is isolated. */
export const borrowedObjects = (site: Site): string => join(folderIn(site, "borrowed"), "objects");

/** What a copy is to hold. Where a tracked path and an ignored one collide, the tracked one has the place. */
function plan(project: Project, entries: ReadonlyMap<string, TreeEntry>, ignored: Ignored) {
  const attributes = [...entries].filter(([path]) => path.endsWith(".gitattributes"));
  // Attributes decide the line ends with which an object is written out.
  const rules = attributes.length > 0 ? sha256Hex(JSON.stringify(attributes)).slice(0, 16) : "";
  const [places, sources] = [new Map<string, number>(), [] as Source[]];
  const [folders, withheld] = [new Set<string>(), [] as string[]];
  function want(path: string, source: Source): void {
    places.set(path, sources.push(source) - 1);
  }
  function wantFoldersOf(path: string): void {
    for (const folder of ancestorsOf(path)) {
      if (folders.has(folder)) return;
      folders.add(folder);
    }
  }
  for (const [path, { mode, id }] of entries) {
    if (project.withholds(path)) {
      withheld.push(path);
      continue;
    }
    want(path, mode + id + rules);
    wantFoldersOf(path);
  }
  const isFree = (path: string) =>
    !entries.has(path) && ![...ancestorsOf(path)].some((up) => entries.has(up));
  for (const folder of ignored.folders) if (isFree(folder)) wantFoldersOf(`${folder}/.`);
  for (const [path, source] of ignored.files) {
    const parent = path.slice(0, Math.max(0, path.lastIndexOf("/")));
    if (entries.has(path) || folders.has(path) || !(folders.has(parent) || isFree(path))) continue;
    want(path, source);
    if (!folders.has(parent)) wantFoldersOf(path);
  }
  return { places, sources, folders, withheld };
}

type Plan = ReturnType<typeof plan>;

/** Removes from a spare copy whatever is not wanted or has been touched, and gives the stamps of what stays. */
async function prune(top: string, wanted: Plan, spare: Checkout | undefined): Promise<Float64Array> {
  const stamps = new Float64Array(wanted.sources.length).fill(UNTRUSTED);
  const missing = new Set(wanted.folders);
  const breathe = breather();

  async function visit(folder: string, { mode }: Stats): Promise<void> {
    missing.delete(folder);
    if ((mode & 0o7777) !== FOLDER_MODE) chmodSync(`${top}/${folder}`, FOLDER_MODE);
    await breathe();
    for (const name of namesIn(`${top}/${folder}`)) {
      const path = beneath(folder, name);
      const stats = lstatSync(`${top}/${path}`);
      if (stats.isDirectory() && wanted.folders.has(path)) {
        await visit(path, stats);
        continue;
      }
      const place = wanted.places.get(path) ?? -1;
      const was = spare?.places.get(path) ?? -1;
      const stamp = stampOf(stats);
      if (spare?.stamps[was] === stamp && spare.sources[was] === wanted.sources[place]) stamps[place] = stamp;
      else remove(`${top}/${path}`);
    }
  }

  mkdirSync(top, { recursive: true });
  await visit("", lstatSync(top));
  for (const folder of missing) mkdirSync(`${top}/${folder}`, { recursive: true, mode: FOLDER_MODE });
  return stamps;
}

/** Has git write the files that are missing, and gives its index. */
function writeTracked(
  store: GitStore,
  top: string,
  tree: string,
  paths: string[],
  withheld: string[],
  old?: Buffer,
) {
  return withScratch(store.site, async (scratch) => {
    const index = join(scratch, "index");
    if (old) writeFileSync(index, old);
    await store.gitIn(top, index, ["read-tree", "--reset", tree]);
    // So that git does not take them for deleted.
    if (withheld.length > 0)
      await store.gitIn(top, index, ["update-index", "--skip-worktree", "-z", "--stdin"], withheld);
    if (old && paths.length > 0)
      await store.gitIn(top, index, ["update-index", "--no-skip-worktree", "-z", "--stdin"], paths);
    if (paths.length > 0) await store.gitIn(top, index, ["checkout-index", "-u", "-z", "--stdin"], paths);
    return readFileSync(index);
  });
}

const quoted = (value: string) => `"${value.replace(/["\\]/g, "\\$&").replace(/\n/g, " ")}"`;

/** Gives a copy a repository of its own, which has no remote and only reads the root's objects. */
function writeRepository(
  store: GitStore,
  top: string,
  snapshot: Snapshot,
  user: { name: string; email: string },
) {
  const { commit, merging = [], start = commit } = snapshot;
  const own = join(top, ".git");
  const config = [
    "[core]\nbare = false\nautocrlf = false\nfsmonitor = false",
    "[gc]\nauto = 0\n[maintenance]\nauto = false",
    `[user]\nname = ${quoted(user.name)}\nemail = ${quoted(user.email)}\n`,
  ];
  initRepository(own, commit, config.join("\n"));
  mkdirSync(join(own, "hooks"));
  const link = borrowedObjects(store.site);
  const target = relative(dirname(link), store.objects);
  if (!existsSync(link) || readlinkSync(link) !== target) {
    symlinkSync(target, join(own, "link"));
    renameSync(join(own, "link"), link);
  }
  store.lendTo(own, relative(join(own, "objects"), link));
  writeFileSync(join(own, "refs/heads/sprag-run"), `${commit}\n`);
  writeFileSync(join(own, "refs/tags/sprag-start"), `${start}\n`);
  if (merging.length > 0) writeFileSync(join(own, "MERGE_HEAD"), `${merging.join("\n")}\n`);
}

/** Makes `top` a work tree of a snapshot, with the project's ignored files as they are now. */
export async function checkOut(project: Project, snapshot: Snapshot, top: string): Promise<Checkout> {
  const { store } = project;
  const { site } = store;
  const [status, settings, entries, started, spare] = await Promise.all([
    project.status(),
    project.settings(),
    store.entries(snapshot.tree),
    nextTick(scratchOf(site)),
    unshelve<Checkout>(site, top),
  ]);
  const ignored = await listIgnored(project, status.ignored, started);
  const wanted = plan(project, entries, ignored);
  const { places, sources, withheld } = wanted;
  const stamps = await prune(top, wanted, spare);

  const [tracked, lent] = [[] as string[], [] as string[]];
  for (const [path, place] of places)
    if (Number.isNaN(stamps[place])) (entries.has(path) ? tracked : lent).push(path);
  if (tracked.length >= MANY) site.progress?.(`Checking out ${tracked.length} files`);
  const index = await writeTracked(store, top, snapshot.tree, tracked, withheld, spare?.index);
  const breathe = breather();
  for (const [done, path] of lent.entries()) {
    if (done > 0 && done % MANY === 0) site.progress?.(`Copying ignored files: ${done} of ${lent.length}`);
    lend(project, path, top, ignored.relocated.has(path));
    await breathe();
  }
  const excludes = `${settings.excludes}\n${rulesFor(status.ignored)}`;
  writeRepository(store, top, snapshot, settings);
  writeFileSync(join(top, ".git/index"), index);
  // A repair finds what was left uncommitted unstaged, as its agent would expect.
  if (snapshot.merging?.length === 0)
    await store.gitIn(top, join(top, ".git/index"), ["read-tree", "--reset", snapshot.commit]);
  writeFileSync(join(top, ".git/info/exclude"), excludes);

  const finished = await nextTick(scratchOf(site));
  for (const path of [...tracked, ...lent]) {
    const stats = lstatSync(`${top}/${path}`, { throwIfNoEntry: false });
    if (!stats) places.delete(path);
    else if (stats.ctimeMs < finished) stamps[places.get(path) as number] = stampOf(stats);
  }
  return { tree: snapshot.tree, places, sources, stamps, index, excludes };
}

/** Writes a snapshot's files, and no repository, to a folder that is new or empty. */
export async function exportTree(store: GitStore, tree: string, top: string): Promise<void> {
  mkdirSync(top, { recursive: true });
  await store.withIndex(tree, (index) => store.gitIn(top, index, ["checkout-index", "--all"]));
}
