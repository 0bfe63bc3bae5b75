import { lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { SpragError } from "@sprag/core";
import { isWithin } from "../../system/disk.js";
import { ancestorsOf, listed } from "../copies/names.js";
import type { UpdateTerms } from "../resource.js";
import { howToMerge, mergeWithProject, trailOf } from "./import.js";
import type { Project, Sighting } from "./project.js";
import { ABSENT, SEEN, type Snapshot } from "./store.js";
import { settleWrite, writeProject } from "./write.js";

const refusal = (problem: string) =>
  new SpragError("not_completed", `Nothing was written, because ${problem}`);

/** The paths at which git would overwrite a file that it ignores, or one that runs may not change. */
async function inTheWay(project: Project, now: Sighting, tree: string): Promise<string[]> {
  const changes = await project.store.changes(now.tree, tree);
  const removed = new Set(changes.filter(({ now }) => now.mode === ABSENT).map(({ path }) => path));
  const statsOf = (path: string) => lstatSync(join(project.top, path), { throwIfNoEntry: false });
  const isTaken = (path: string) => {
    const folders = [...ancestorsOf(path)].reverse();
    if (folders.some((folder) => removed.has(folder))) return false;
    if (folders.some((folder) => statsOf(folder)?.isDirectory() === false)) return true;
    const stats = statsOf(path);
    return stats?.isDirectory() ? now.ignored.some((other) => isWithin(path, other)) : stats !== undefined;
  };
  return changes
    .filter(({ path, old }) => project.withholds(path) || (old.mode === ABSENT && isTaken(path)))
    .map(({ path }) => path);
}

/** The commit to which the current branch can move, unless that would commit what the user has not. */
async function mergeCommit({ store }: Project, now: Sighting, tree: string, target: Snapshot, run: string) {
  const { head } = now;
  if (target.dirty || now.tree !== now.headTree || now.changed.length + now.removed.length > 0)
    return undefined;
  if (!(await store.contains(head, target.head)) || (await store.contains(head, target.commit)))
    return undefined;
  if (tree === target.tree && (await store.contains(target.commit, head))) return target.commit;
  return store.commit(tree, [head, target.commit], `Merge branch 'sprag/${run}'`);
}

/** Merges a version into the project's working folder. @throws SpragError `not_completed` */
export async function applyToProject(
  project: Project,
  { folder, target, origin, keepMine, run }: UpdateTerms<Snapshot>,
): Promise<{ committed: boolean }> {
  const { store, top } = project;
  if (realpathSync(folder) !== top) throw refusal(`only ${top} is updated. Export to a new folder.`);
  await settleWrite(project);
  const now = await project.look();
  const own = await trailOf(store, now, origin);
  const { tree, conflicts } = await mergeWithProject(store, target.trail, own, keepMine);
  if (conflicts.length > 0)
    throw refusal(
      `${top} has its own changes where runs made some: ${listed(conflicts)}. ${howToMerge(`sprag/${run ?? "RUN"}`)}`,
    );
  const blocked = await inTheWay(project, now, tree);
  if (blocked.length > 0)
    throw refusal(`it would overwrite what runs do not see: ${listed(blocked)}. Move that away first.`);

  const isNew = tree !== now.tree;
  const commit = isNew && run !== undefined ? await mergeCommit(project, now, tree, target, run) : undefined;
  const isCaughtUp = tree === target.tree && (await store.contains(target.trail, own));
  const trail = isCaughtUp ? target.trail : await store.commit(tree, [own, target.trail]);
  if (isNew) await writeProject(project, now, { tree, commit, trail });
  else await store.setRef(SEEN, trail);
  return { committed: commit !== undefined };
}
