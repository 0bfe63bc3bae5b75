import { cpSync, existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { isFolder } from "../../system/disk.js";
import { git, lineOf } from "../../system/git.js";
import { withScratch } from "../copies/spares.js";
import { type GitStore, initRepository, type Snapshot } from "./store.js";

/** Copies plain files only. A link, or a list of alternates, could lead to a repository that the run may not read. */
function copyPlain(from: string, to: string, part: string): void {
  const filter = (path: string) => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return path !== join(from, "objects/info") && Boolean(stats?.isFile() || stats?.isDirectory());
  };
  if (filter(join(from, part))) cpSync(join(from, part), join(to, part), { recursive: true, filter });
}

/**
 * Takes a run's commits into the root, and gives its HEAD. Git never opens the run's own repository, whose settings and
 * hooks the run could write. It reads a copy of the refs and the objects, and hashes each of those again.
 */
function takeHead(
  store: GitStore,
  own: string,
  { commit, merging = [] }: Snapshot,
): Promise<string | undefined> {
  return withScratch(store.site, async (copy) => {
    initRepository(copy, commit);
    store.lendTo(copy);
    for (const part of ["HEAD", "refs", "packed-refs"]) copyPlain(own, copy, part);
    const options = { cwd: copy, env: { GIT_DIR: copy } };
    const resolve = async (name: string) =>
      lineOf(await git(["rev-parse", "--quiet", "--verify", name], { ...options, maxCode: 128 }));
    if ((await resolve("HEAD")) === commit) return commit;
    copyPlain(own, copy, "objects");
    const head = await resolve("HEAD^{commit}");
    if (head === "") return undefined;
    const input = [head, "--not", commit, ...merging, ""].join("\n");
    const pack = await git(["pack-objects", "--quiet", "--revs", "--stdout", "--window=0"], {
      ...options,
      input,
    });
    await store.git(["unpack-objects", "-q", "--strict"], { input: pack.output });
    return head;
  });
}

/** The commits that a run's files go on top of. A run that has rewritten or lost the history before it keeps none. */
async function parentsOf(store: GitStore, top: string, base: Snapshot): Promise<string[]> {
  const { commit, merging = [], start = commit } = base;
  const own = join(top, ".git");
  const head = isFolder(own) ? await takeHead(store, own, base) : undefined;
  if (head === undefined || !(await store.contains(head, start))) return [start];
  return [head, ...(existsSync(join(own, "MERGE_HEAD")) ? await store.outside(head, merging) : [])];
}

/** A run's tree as a snapshot: its own commits, and then one for whatever it left uncommitted. */
export async function closeRun(
  store: GitStore,
  top: string,
  base: Snapshot,
  tree: string,
): Promise<Snapshot> {
  const parents = await parentsOf(store, top, base);
  const [first = ""] = parents;
  const isCommitted = parents.length === 1 && (await store.treeOf(first)) === tree;
  if (isCommitted && first === base.commit && base.start === undefined) return base;
  const { head, dirty } = base;
  const trail = await store.commit(tree, [base.trail]);
  if (isCommitted) return { tree, commit: first, trail, head, dirty };
  return {
    tree,
    commit: await store.commit(tree, parents, "Add the run's changes"),
    trail,
    head,
    dirty,
    parents,
  };
}
