import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { errorText, SpragError } from "@sprag/core";
import { isFolder, remove, replaceFile, syncToDisk } from "../../system/disk.js";
import { awaitedCode, lineOf, terminated } from "../../system/git.js";
import { ancestorsOf } from "../copies/names.js";
import { FETCH, type Project, type Sighting } from "./project.js";
import { ABSENT, SEEN, type TreeChange } from "./store.js";

/** One write to the project's working folder. */
export interface Write {
  /** The files that it is to have. */
  readonly tree: string;
  /** Where its branch is to move, if that moves. */
  readonly commit: string | undefined;
  /** Its trail, once it has those files. */
  readonly trail: string;
}

/** What is on the disk before git starts, so that any process can tell how far git got, and take that back. */
interface Journal extends Write {
  readonly head: string;
  /** The project's files as git reported them. */
  readonly from: string;
  /** The same, with any edit that git has been told to overlook in a file that is to be written. */
  readonly before: string;
}

/** Keeps a journal's objects from a collection. */
const PINNED = "refs/trails/writing";
/** A write that is cut off ends with a whole page. */
const PAGE_BYTES = 4096;
/** Git takes its locks as it starts, or as it ends. One from another time is somebody else's. */
const LOCK_WINDOW_MS = 60_000;
const FAST_FORWARD = [
  "--ff-only",
  "--no-squash",
  "--no-autostash",
  "--no-overwrite-ignore",
  "--no-verify-signatures",
];

const folderOf = ({ store }: Project) => join(store.site.folder, "writing");
const fileOf = (project: Project) => join(folderOf(project), "journal.json");

/** A tree, with what the working folder has now at the paths of some changes. */
function withFilesAt(project: Project, tree: string, changes: readonly TreeChange[]): Promise<string> {
  const { store, top } = project;
  const [present, absent] = [[] as string[], [] as string[]];
  for (const { path } of changes) {
    const isReached = [...ancestorsOf(path)].reverse().every((folder) => isFolder(join(top, folder)));
    const stats = isReached ? lstatSync(join(top, path), { throwIfNoEntry: false }) : undefined;
    (stats?.isFile() || stats?.isSymbolicLink() ? present : absent).push(path);
  }
  return store.withIndex(tree, async (index) => {
    const update = (flags: string[], paths: string[]) =>
      project.gitWith(index, ["update-index", ...flags, "-z", "--stdin"], { input: terminated(paths) });
    await update(["--force-remove"], absent);
    await update(["--add", "--replace"], present);
    return store.writeTree(index);
  });
}

/** Changes files, and not the user's index. Git first checks that each of them is as `from` has it. */
function writeFiles(project: Project, from: string, to: string, watched?: string): Promise<unknown> {
  return project.store.withIndex(from, async (index) => {
    await project.gitWith(index, ["update-index", "-q", "--refresh"], { maxCode: 1 });
    return project.gitWith(index, ["read-tree", "-m", "-u", from, to], { watched });
  });
}

/** Whether a file holds only the start of one of some objects. */
async function isTorn(project: Project, path: string, ids: readonly string[]): Promise<boolean> {
  const stats = lstatSync(join(project.top, path));
  if (!stats.isFile() || stats.size % PAGE_BYTES !== 0) return false;
  if (stats.size === 0) return true;
  const start = readFileSync(join(project.top, path));
  const env = { GIT_OBJECT_DIRECTORY: project.store.objects };
  for (const id of ids) {
    const { output } = await project.git(["cat-file", "--filters", `--path=${path}`, id], { env });
    if (output.subarray(0, start.length).equals(start)) return true;
  }
  return false;
}

/** Takes back what git wrote. A file that the user has edited since stays as it is. */
async function undoFiles(project: Project, { before, tree }: Journal, found: string): Promise<void> {
  const { store } = project;
  const wanted = await store.entries(tree);
  const moved = await store.changes(before, found);
  const back: TreeChange[] = [];
  const edited: string[] = [];
  for (const change of moved) {
    const { path, old, now } = change;
    const ids = [wanted.get(path), old].flatMap((side) => (side && side.mode !== ABSENT ? side.id : []));
    const isOurs =
      now.mode === ABSENT || now.id === wanted.get(path)?.id || (await isTorn(project, path, ids));
    if (isOurs) back.push(change);
    else edited.push(path);
  }
  // An old file does not come back in the place of an edited file's folder, or beneath an edited file.
  const [files, folders] = [new Set(edited), new Set(edited.flatMap((path) => [...ancestorsOf(path)]))];
  const entries = back
    .filter(({ path }) => !folders.has(path) && ![...ancestorsOf(path)].some((up) => files.has(up)))
    .map(({ path, old }) => ({ path, ...old }));
  if (entries.length > 0) await writeFiles(project, found, await store.withEntries(found, entries));
}

/** Removes the locks that a merge held when it was killed. */
async function unlock(project: Project): Promise<void> {
  const branch = lineOf(await project.git(["symbolic-ref", "--quiet", "HEAD"], { maxCode: 1 }));
  const asked = ["index", "ORIG_HEAD", "HEAD", branch || "HEAD"].flatMap((name) => ["--git-path", name]);
  const started = lstatSync(fileOf(project)).mtimeMs;
  for (const name of lineOf(await project.git(["rev-parse", ...asked])).split("\n")) {
    const lock = resolve(project.top, `${name}.lock`);
    const age = (lstatSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? 0) - started;
    if (age >= 0 && age < LOCK_WINDOW_MS) rmSync(lock);
  }
}

/** Says whether a write went through. If it did not, the project is put back as it was. */
async function resolveWrite(project: Project, journal: Journal): Promise<boolean> {
  const { head, from, tree, commit } = journal;
  const code = await awaitedCode(folderOf(project));
  if (code === 0) return true;
  const holds = async (...args: string[]) => (await project.git(args, { maxCode: 1 })).code === 0;
  if (commit !== undefined && code === undefined) await unlock(project);
  if (commit !== undefined && (await holds("merge-base", "--is-ancestor", commit, "HEAD"))) return true;
  // The user has gone on from what was there, so it is theirs.
  if (lineOf(await project.git(["rev-parse", "HEAD"])) !== head) return false;

  const found = await withFilesAt(project, from, await project.store.changes(from, tree));
  if (commit === undefined && found === tree) return true;
  await undoFiles(project, journal, found);
  if (commit !== undefined && (await holds("diff-index", "--cached", "--quiet", commit, "--")))
    await project.git(["read-tree", "-m", "-i", commit, head]);
  return false;
}

/** Leaves the project whole or as it was, if a write has been cut off. @throws SpragError `not_completed` */
export async function settleWrite(project: Project): Promise<void> {
  const { store, top } = project;
  if (!existsSync(fileOf(project))) return;
  const journal: Journal = JSON.parse(readFileSync(fileOf(project), "utf8"));
  const isWhole = await resolveWrite(project, journal).catch((cause) => {
    const problem = `An apply to ${top} was cut off, and cannot be taken back yet: ${errorText(cause)}`;
    throw new SpragError("not_completed", `${problem} Mend that, and try again.`, { cause });
  });
  if (isWhole) await store.setRef(SEEN, journal.trail);
  rmSync(fileOf(project));
  remove(folderOf(project));
  await store.git(["update-ref", "-d", PINNED]);
}

/** Writes with one git process, which checks every file first, and outlives this one. @throws SpragError `not_completed` */
export async function writeProject(project: Project, now: Sighting, write: Write): Promise<void> {
  const { store, top } = project;
  const { tree, commit, trail } = write;
  const watched = folderOf(project);
  try {
    if (commit !== undefined) await project.git([...FETCH, store.folder, commit]);
    const before = await withFilesAt(project, now.tree, await store.changes(now.tree, tree));
    await store.setRef(PINNED, await store.commit(before, [trail]));
    remove(watched);
    mkdirSync(watched);
    const journal: Journal = { ...write, head: now.head, from: now.tree, before };
    replaceFile(fileOf(project), JSON.stringify(journal));
    for (const folder of [watched, store.site.folder]) syncToDisk(folder);
    if (commit === undefined) await writeFiles(project, now.tree, tree, watched);
    else await project.git(["merge", "--quiet", ...FAST_FORWARD, commit], { watched });
  } catch (cause) {
    throw new SpragError("not_completed", `${top} was not updated: ${errorText(cause)}`, { cause });
  } finally {
    await settleWrite(project);
  }
}
