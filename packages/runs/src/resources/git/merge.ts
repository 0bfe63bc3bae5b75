import { lineOf } from "../../system/git.js";
import { conflictAt, type Merged, type MergeSides } from "../resource.js";
import type { GitStore, Snapshot } from "./store.js";

/** Merges a run into canonical state. Its commits are kept, unless the user has left the branch that they grow from. */
export async function mergeRun(
  store: GitStore,
  { ours, theirs }: MergeSides<Snapshot>,
): Promise<Merged<Snapshot>> {
  const { tree, conflicts } = await store.merge(ours.trail, theirs.trail);
  const isOnBranch = await store.contains(ours.commit, theirs.head);
  const own = isOnBranch ? await store.outside(ours.commit, theirs.parents ?? [theirs.commit]) : [];
  const commit =
    own.length > 0
      ? await store.commit(tree, [ours.commit, theirs.commit], "Merge the run")
      : await store.commit(tree, [ours.commit], "Add the run's changes");
  const snapshot = {
    tree,
    commit,
    trail: await store.commit(tree, [ours.trail, theirs.trail]),
    head: ours.head,
    dirty: ours.dirty || (own.length > 0 && theirs.dirty),
    parents: [ours.commit, ...own],
  };
  if (conflicts.length === 0) return { snapshot };
  const asked = ["grep", "-l", "-z", "-F", `<<<<<<< ${ours.trail}`, tree];
  const marked = new Set(lineOf(await store.git(asked, { maxCode: 1 })).split("\0"));
  return { snapshot, conflicts: conflicts.map((path) => conflictAt(path, marked.has(`${tree}:${path}`))) };
}

/** Takes back the commit that Sprag made for a run, so that what a repair removes is in no history. */
export function reopen(work: Snapshot, start: Snapshot): Snapshot {
  if (work.commit === start.commit) return start;
  const { tree, head, dirty } = work;
  const [commit = work.commit, ...merging] = work.parents ?? [];
  return { tree, commit, trail: start.trail, head, dirty, merging, start: start.commit };
}

export async function restore(store: GitStore, { tree }: Snapshot, start: Snapshot): Promise<Snapshot> {
  const { head, dirty } = start;
  const commit = await store.commit(tree, [start.commit], "Restore an earlier version");
  return {
    tree,
    commit,
    trail: await store.commit(tree, [start.trail]),
    head,
    dirty,
    parents: [start.commit],
  };
}
