import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, remove, syncToDisk } from "../../system/disk.js";
import { fieldsOf, type GitOptions, type GitResult, git, lineOf, terminated } from "../../system/git.js";
import { withScratch } from "../copies/spares.js";
import type { Site } from "../resource.js";

/**
 * One state of a repository's files. It stands in two histories. `commit` is in the one that people see, which always
 * grows from the project's HEAD. `trail` is in one that stays in the root, and has every state that the project has
 * been seen in, so that git finds the right base for a merge however the user has committed, reverted or switched.
 */
export type Snapshot = {
  readonly tree: string;
  readonly commit: string;
  readonly trail: string;
  /** The project's HEAD that `commit` grows from. */
  readonly head: string;
  /** Whether the history of `commit` has changes that the user had not committed. */
  readonly dirty: boolean;
  /** Where Sprag made `commit` for a run: the commits that stand without it. */
  readonly parents?: readonly string[];
  /** In a repair, `tree` is not yet committed, these are being merged, and the run's own commits start after `start`. */
  readonly merging?: readonly string[];
  readonly start?: string;
};

/** One path that differs between two trees. A side that is absent has the mode 000000. */
export interface TreeChange {
  readonly path: string;
  readonly old: TreeEntry;
  readonly now: TreeEntry;
}

export interface TreeEntry {
  readonly mode: string;
  readonly id: string;
}

export const ABSENT = "000000";
/** The trail of the project's own states. */
export const SEEN = "refs/trails/project";
export const SPRAG = { name: "Sprag", email: "sprag@localhost" };

const AUTHOR = {
  GIT_AUTHOR_NAME: SPRAG.name,
  GIT_AUTHOR_EMAIL: SPRAG.email,
  GIT_COMMITTER_NAME: SPRAG.name,
  GIT_COMMITTER_EMAIL: SPRAG.email,
};

/** Lays out an empty repository, with no hooks. `like` is any object id of the format that it is to have. */
export function initRepository(folder: string, like: string, config = ""): void {
  for (const part of ["objects/info", "refs/heads", "refs/tags", "info"])
    mkdirSync(join(folder, part), { recursive: true });
  const format = like.length === 64 ? "1\n[extensions]\nobjectFormat = sha256" : "0";
  writeFileSync(join(folder, "config"), `[core]\nrepositoryFormatVersion = ${format}\n${config}`);
  writeFileSync(join(folder, "HEAD"), "ref: refs/heads/sprag-run\n");
}

/** The root's own repository. Only its configuration is ever read, whatever folder git is pointed at. */
export class GitStore {
  readonly folder: string;
  readonly objects: string;

  constructor(readonly site: Site) {
    this.folder = join(site.folder, "git");
    this.objects = join(this.folder, "objects");
  }

  /** Makes it, unless another process was first. */
  init(like: string): void {
    if (existsSync(this.folder)) return;
    const draft = `${this.folder}-${process.pid}`;
    initRepository(draft, like);
    for (const part of ["config", "HEAD", ""]) syncToDisk(join(draft, part));
    try {
      renameSync(draft, this.folder);
    } catch (error) {
      if (codeOf(error) !== "ENOTEMPTY") throw error;
      remove(draft);
    }
  }

  /** Lets the repository in `folder` read this one's objects, by `path`. */
  lendTo(folder: string, path = this.objects): void {
    writeFileSync(join(folder, "objects/info/alternates"), `${path}\n`);
    const shallow = join(this.folder, "shallow");
    if (existsSync(shallow)) writeFileSync(join(folder, "shallow"), readFileSync(shallow));
  }

  git(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    return git(args, this.options(options));
  }

  options(options: GitOptions = {}): GitOptions {
    return { cwd: this.folder, ...options, env: { GIT_DIR: this.folder, ...options.env } };
  }

  /** Runs git on the files in `top`, with an index that no run can reach. */
  gitIn(top: string, index: string, args: readonly string[], paths?: readonly string[]): Promise<GitResult> {
    const env = { GIT_WORK_TREE: top, GIT_INDEX_FILE: index };
    return this.git(args, { cwd: top, env, input: paths && terminated(paths) });
  }

  /** Gives `work` an index file that holds a tree. */
  withIndex<T>(tree: string, work: (index: string, scratch: string) => Promise<T>): Promise<T> {
    return withScratch(this.site, async (scratch) => {
      const index = join(scratch, "index");
      await this.git(["read-tree", tree], { env: { GIT_INDEX_FILE: index } });
      return work(index, scratch);
    });
  }

  async writeTree(index: string): Promise<string> {
    return lineOf(await this.git(["write-tree"], { env: { GIT_INDEX_FILE: index } }));
  }

  /** A tree with some entries put in. One that is absent is taken out. */
  withEntries(tree: string, entries: readonly (TreeEntry & { readonly path: string })[]): Promise<string> {
    const input = terminated(entries.map(({ path, mode, id }) => `${mode} ${id}\t${path}`));
    return this.withIndex(tree, async (index) => {
      await this.git(["update-index", "-z", "--index-info"], { env: { GIT_INDEX_FILE: index }, input });
      return this.writeTree(index);
    });
  }

  async treeOf(commit: string): Promise<string> {
    return lineOf(await this.git(["rev-parse", "--verify", `${commit}^{tree}`]));
  }

  async commit(tree: string, parents: readonly string[], message = "A state"): Promise<string> {
    const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
    return lineOf(await this.git(["commit-tree", ...flags, "-m", message, tree], { env: AUTHOR }));
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    if (commit === ancestor) return true;
    return (await this.git(["merge-base", "--is-ancestor", ancestor, commit], { maxCode: 1 })).code === 0;
  }

  /** Those of some commits that are not in the history of `commit`. */
  async outside(commit: string, others: readonly string[]): Promise<string[]> {
    const found: string[] = [];
    for (const other of others) if (!(await this.contains(commit, other))) found.push(other);
    return found;
  }

  async ref(name: string): Promise<string | undefined> {
    return lineOf(await this.git(["rev-parse", "--quiet", "--verify", name], { maxCode: 1 })) || undefined;
  }

  async setRef(name: string, id: string): Promise<void> {
    await this.git(["update-ref", name, id]);
  }

  /** Every file and link of a tree, by its path. */
  async entries(tree: string): Promise<Map<string, TreeEntry>> {
    const found = new Map<string, TreeEntry>();
    for (const line of fieldsOf(await this.git(["ls-tree", "-r", "-z", tree]))) {
      const tab = line.indexOf("\t");
      found.set(line.slice(tab + 1), { mode: line.slice(0, 6), id: line.slice(tab - tree.length, tab) });
    }
    return found;
  }

  /** With no `before`, everything is added. */
  async changes(before: string | undefined, after: string): Promise<TreeChange[]> {
    if (before === after) return [];
    const base = before ?? lineOf(await this.git(["hash-object", "-t", "tree", "--stdin"]));
    const fields = fieldsOf(await this.git(["diff-tree", "-r", "-z", "--no-renames", base, after]));
    const changes: TreeChange[] = [];
    for (let at = 0; at < fields.length; at += 2) {
      const [oldMode = "", mode = "", oldId = "", id = ""] = String(fields[at]).slice(1).split(" ");
      changes.push({ path: String(fields[at + 1]), old: { mode: oldMode, id: oldId }, now: { mode, id } });
    }
    return changes;
  }

  /** Merges two trails. The tree has conflict markers at the paths that it names. */
  async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const flags = ["--write-tree", "--name-only", "--no-messages", "-z"];
    const result = await this.git(["merge-tree", ...flags, ours, theirs], { maxCode: 1 });
    const [tree = "", ...paths] = fieldsOf(result);
    // Git also has conflicts that belong to no one file, such as a folder that was renamed two ways.
    return { tree, conflicts: result.code === 1 && paths.length === 0 ? ["."] : paths };
  }
}
