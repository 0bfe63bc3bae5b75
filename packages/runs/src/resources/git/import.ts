import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SpragError } from "@sprag/core";
import { isWithin, replaceFile } from "../../system/disk.js";
import { lineOf } from "../../system/git.js";
import { listed } from "../copies/names.js";
import type { MergeSides, Pulled, PullTerms, Replayed } from "../resource.js";
import { FETCH, type Project, type Sighting } from "./project.js";
import { type GitStore, SEEN, type Snapshot } from "./store.js";
import { settleWrite } from "./write.js";

const latestFile = (store: GitStore) => join(store.site.folder, "latest-branch");

/** The project's files as a commit. */
async function committed(store: GitStore, { head, headTree, tree }: Sighting): Promise<string> {
  return tree === headTree ? head : store.commit(tree, [head], "Add the project's uncommitted changes");
}

/** Makes version 0. */
export async function importProject(project: Project): Promise<Snapshot> {
  const { store } = project;
  const now = await project.look();
  const { head, tree } = now;
  const trail = await store.commit(tree, []);
  return { tree, commit: await committed(store, now), trail, head, dirty: tree !== now.headTree };
}

/** Adds the project as it is now to its trail, with the runs whose branches its user has merged. */
export async function trailOf(store: GitStore, now: Sighting, origin: Snapshot): Promise<string> {
  const last = (await store.ref(SEEN)) ?? origin.trail;
  const asked = ["for-each-ref", "--format=%(refname:lstrip=2)", `--merged=${now.head}`, "refs/promoted"];
  const merged = lineOf(await store.git(asked))
    .split("\n")
    .filter(Boolean);
  const fresh = await store.outside(last, merged);
  const isSame = fresh.length === 0 && (await store.treeOf(last)) === now.tree;
  const trail = isSame ? last : await store.commit(now.tree, [last, ...fresh]);
  if (!isSame) await store.setRef(SEEN, trail);
  if (merged.length > 0) {
    const input = merged.map((name) => `delete refs/promoted/${name}\n`).join("");
    await store.git(["update-ref", "--stdin"], { input });
  }
  return trail;
}

/** Merges two trails, one of which is the project's. With `keepMine`, a file that conflicts is as the project has it. */
export async function mergeWithProject(
  store: GitStore,
  accepted: string,
  own: string,
  keepMine: boolean | undefined,
): Promise<{ tree: string; conflicts: string[] }> {
  const merged = await store.merge(accepted, own);
  if (!keepMine || merged.conflicts.length === 0) return merged;
  // Git moves a file that is in a folder's way to a name that ends in its side's id.
  const places = merged.conflicts.flatMap((path) => [path, path.replace(/~[0-9a-f]{40,}$/, "")]);
  const entries = (await store.changes(merged.tree, own))
    .filter(({ path }) => places.some((place) => place === "." || isWithin(place, path)))
    .map(({ path, now }) => ({ path, ...now }));
  return { tree: await store.withEntries(merged.tree, entries), conflicts: [] };
}

/** Makes an import's changes again in other files. Only the tree of the result holds. */
export async function replayImport(
  store: GitStore,
  { base, ours, theirs }: MergeSides<Snapshot>,
  keepMine: boolean | undefined,
): Promise<Replayed<Snapshot>> {
  const common = [await store.commit(base.tree, [])];
  const [restored, own] = [await store.commit(ours.tree, common), await store.commit(theirs.tree, common)];
  const { tree, conflicts } = await mergeWithProject(store, restored, own, keepMine);
  return { snapshot: { ...ours, tree }, conflicts };
}

export function howToMerge(branch: string): string {
  return `Commit your changes, run "git merge ${branch}" and resolve that. Or pass --keep-mine, to keep those files as you have them.`;
}

/** The commit for canonical state on a new HEAD. It never takes in a branch that the user has left or rewritten. */
async function commitOn(store: GitStore, now: Sighting, tree: string, canonical: Snapshot) {
  if (tree === now.headTree) return { commit: now.head, dirty: false };
  const [own, dirty] = [await committed(store, now), now.tree !== now.headTree];
  if (tree === now.tree) return { commit: own, dirty };
  const keepsHistory = !canonical.dirty && (await store.contains(now.head, canonical.head));
  const parents = keepsHistory ? [own, canonical.commit] : [own];
  return {
    commit: await store.commit(tree, parents, "Add the promoted runs that are not applied yet"),
    dirty,
  };
}

/** Merges what the project has changed into canonical state. @throws SpragError `not_completed` */
export async function pullProject(
  project: Project,
  { canonical, origin, keepMine }: PullTerms<Snapshot>,
): Promise<Pulled<Snapshot>> {
  const { store } = project;
  await settleWrite(project);
  const now = await project.look();
  const { head, label } = now;
  const own = await trailOf(store, now, origin);
  let { tree, trail } = canonical;
  if (now.tree === tree) {
    // However the project came by canonical state, it has all of it.
    if (own !== trail) await store.setRef(SEEN, trail);
  } else if (!(await store.contains(trail, own))) {
    const merged = await mergeWithProject(store, trail, own, keepMine);
    if (merged.conflicts.length > 0) {
      const branch = existsSync(latestFile(store)) ? readFileSync(latestFile(store), "utf8") : "sprag/RUN";
      const problem = `${project.top} and promoted runs have both changed ${listed(merged.conflicts)}`;
      throw new SpragError("not_completed", `Nothing started, because ${problem}. ${howToMerge(branch)}`);
    }
    tree = merged.tree;
    trail = await store.commit(tree, [trail, own]);
  }
  if (trail === canonical.trail && [canonical.head, canonical.commit].includes(head))
    return { snapshot: canonical, label };
  return { snapshot: { tree, trail, head, ...(await commitOn(store, now, tree, canonical)) }, label };
}

/** Makes a promoted run a branch of the project, unless it is one. */
export async function makeBranch(
  project: Project,
  run: string,
  { commit, trail }: Snapshot,
): Promise<string> {
  const { store } = project;
  const branch = `sprag/${run}`;
  const ref = `refs/heads/${branch}`;
  if ((await project.git(["show-ref", "--quiet", "--verify", ref], { maxCode: 1 })).code === 0) return branch;
  // Its name tells `trailOf` what the project has taken in, once the commit is in the history of its HEAD.
  await store.setRef(`refs/promoted/${trail}`, commit);
  await project.git([...FETCH, store.folder, `${commit}:${ref}`]);
  replaceFile(latestFile(store), branch);
  return branch;
}
