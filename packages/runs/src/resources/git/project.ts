import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { SpragError } from "@sprag/core";
import { isWithin } from "../../system/disk.js";
import { fieldsOf, type GitOptions, type GitResult, git, lineOf, terminated } from "../../system/git.js";
import { ancestorsOf } from "../copies/names.js";
import { isSecretFile } from "../resource.js";
import { type GitStore, SPRAG } from "./store.js";

/** How a project's files differ from its HEAD. A folder has a slash at its end. */
export interface Status {
  readonly changed: readonly string[];
  readonly removed: readonly string[];
  /** What git ignores, and repositories that lie in the project without being a part of it. */
  readonly ignored: readonly string[];
  readonly isUnmerged: boolean;
}

/** A project at one moment. */
export interface Sighting extends Status {
  readonly head: string;
  readonly headTree: string;
  /** Its files, uncommitted changes included. */
  readonly tree: string;
  readonly label: string;
}

/** What git leaves in its folder while each of these is under way. */
const UNDER_WAY = {
  MERGE_HEAD: "merge",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
};

const AS_A_FOLDER =
  "To run on it as a plain folder, give the contract resources: { workspace: { kind: directory, from: ., follow: true } }.";
const PROGRESS_MS = 500;
const FILES_A_STEP = 2000;

/** A fetch that changes only the ref that it names, whatever the user's settings are. */
export const FETCH = [
  ...["fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules"],
  ...["--no-write-fetch-head", "--no-write-commit-graph", "--no-auto-maintenance"],
];

const textOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

/** The top of the git work tree that a folder lies in, if there is one. */
export async function workTreeOf(folder: string): Promise<string | undefined> {
  if (!existsSync(folder)) return undefined;
  const cwd = realpathSync(folder);
  if (![cwd, ...ancestorsOf(cwd)].some((place) => existsSync(join(place, ".git")))) return undefined;
  const found = await git(["rev-parse", "--show-toplevel"], { cwd, asUser: true, maxCode: 128 });
  if (found.code === 0) return lineOf(found);
  if (found.errors.includes("not a git repository")) return undefined;
  throw new SpragError("resource_unavailable", `Git cannot read ${folder}: ${found.errors.trim()}`);
}

/** The user's repository. Nothing here writes to it. */
export class Project {
  /** What is Sprag's own in it, by relative path. */
  readonly #reserved: readonly string[];

  constructor(
    readonly top: string,
    readonly store: GitStore,
    private readonly skips: ((path: string) => boolean) | undefined,
  ) {
    this.#reserved = store.site.reserved.filter((own) => isWithin(top, own)).map((own) => relative(top, own));
  }

  /** Whether runs neither see this path nor change it. */
  withholds(path: string): boolean {
    const isOwn = this.#reserved.some((own) => isWithin(own, path));
    return isOwn || isSecretFile(this.store.site, path) || Boolean(this.skips?.(path));
  }

  git(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    return git(args, { cwd: this.top, asUser: true, ...options });
  }

  /** Runs git on the project's files, with the root's objects and an index of the root's. */
  gitWith(index: string, args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    const env = { GIT_INDEX_FILE: index, GIT_OBJECT_DIRECTORY: this.store.objects };
    return this.git(["-c", "index.sparse=false", ...args], { ...options, env });
  }

  async status(): Promise<Status> {
    const flags = ["--untracked-files=all", "--ignored=matching", "--no-renames", "--ignore-submodules=all"];
    const lines = fieldsOf(await this.git(["status", "--porcelain", "-z", ...flags]));
    const status = { changed: [] as string[], removed: [] as string[], ignored: [] as string[] };
    for (const line of lines) {
      const [code, path] = [line.slice(0, 2), line.slice(3)];
      if (this.withholds(path)) continue;
      if (code === "!!" || path.endsWith("/")) status.ignored.push(path);
      else status[code.includes("D") ? "removed" : "changed"].push(path);
    }
    return { ...status, isUnmerged: lines.some((line) => /^(?:U.|.U|AA|DD)/.test(line)) };
  }

  /** Who commits, and the ignore rules that are in no .gitignore. */
  async settings(): Promise<{ name: string; email: string; excludes: string }> {
    const setting = async (...args: string[]) => lineOf(await this.git(["config", ...args], { maxCode: 1 }));
    const [name, email, own, local] = await Promise.all([
      setting("user.name"),
      setting("user.email"),
      setting("--path", "core.excludesFile"),
      this.git(["rev-parse", "--git-path", "info/exclude"]).then(lineOf),
    ]);
    const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
    const excludes = [own || usual, local].map((file) => textOf(resolve(this.top, file))).join("\n");
    return { name: name || SPRAG.name, email: email || SPRAG.email, excludes };
  }

  /** Copies HEAD and the uncommitted changes into the root. @throws SpragError `invalid_argument` */
  async look(): Promise<Sighting> {
    const { head, branch } = await this.#head();
    const status = await this.status();
    if (status.isUnmerged) throw this.#refusal("It has unmerged files. Resolve them first.");
    await this.#fetch(head);
    const headTree = await this.store.treeOf(head);
    const count = new Set([...status.changed, ...status.removed]).size;
    const tree = count === 0 ? headTree : await this.#withChanges(headTree, status);
    // A commit or a checkout meanwhile would pair one HEAD with the changes to another.
    if (lineOf(await this.git(["rev-parse", "HEAD"])) !== head) return this.look();
    const changes = tree === headTree ? "" : `, with ${count} uncommitted change${count === 1 ? "" : "s"}`;
    return { ...status, head, headTree, tree, label: `${branch} at ${head.slice(0, 10)}${changes}` };
  }

  async #head(): Promise<{ head: string; branch: string }> {
    const asked = ["--show-toplevel", "--absolute-git-dir", "HEAD", "--abbrev-ref", "HEAD"];
    const found = await this.git(["rev-parse", ...asked], { maxCode: 128 });
    const [top, own = "", head = "", branch = ""] = lineOf(found).split("\n");
    if (top !== this.top) throw this.#refusal(`It is not the top of a git work tree. ${found.errors.trim()}`);
    if (found.code !== 0) throw this.#refusal("It has no commit yet. Make one first.");
    for (const [file, step] of Object.entries(UNDER_WAY))
      if (existsSync(join(own, file)))
        throw this.#refusal(`It is in the middle of a ${step}. Finish or abort that first.`);
    return { head, branch };
  }

  async #fetch(head: string): Promise<void> {
    const { store, top } = this;
    store.init(head);
    if ((await store.ref("refs/heads/project")) === head) return;
    const promisors = [
      "config",
      "--get-regexp",
      String.raw`^(remote\..*\.promisor|extensions\.partialclone)$`,
    ];
    if ((await this.git(promisors, { maxCode: 1 })).code === 0)
      throw this.#refusal(`It is a partial clone, which lacks some of its history. ${AS_A_FOLDER}`);
    const tree = (await this.git(["ls-tree", "-r", "-z", head])).output;
    for (const line of tree.toString().split("\0")) {
      const path = line.slice(line.indexOf("\t") + 1);
      if (line.startsWith("160000")) throw this.#refusal(`It has a submodule, ${path}. ${AS_A_FOLDER}`);
      if (path.includes("\uFFFD")) throw this.#refusal(`The name of ${path} is not UTF-8. Rename it.`);
    }
    const ticks = setInterval(() => store.site.progress?.(`Importing the history of ${top}`), PROGRESS_MS);
    try {
      await store.git([...FETCH, "--update-shallow", top, head], { asUser: true });
    } finally {
      clearInterval(ticks);
    }
    await store.setRef("refs/heads/project", head);
  }

  #withChanges(tree: string, { changed, removed }: Status): Promise<string> {
    return this.store.withIndex(tree, async (index) => {
      const update = (flags: string[], paths: readonly string[]) =>
        this.gitWith(index, ["update-index", ...flags, "-z", "--stdin"], { input: terminated(paths) });
      await update(["--force-remove"], removed);
      for (let done = 0; done < changed.length; done += FILES_A_STEP) {
        this.store.site.progress?.(`Importing ${this.top}: ${done} of ${changed.length} uncommitted files`);
        await update(["--add", "--remove", "--replace"], changed.slice(done, done + FILES_A_STEP));
      }
      return this.store.writeTree(index);
    });
  }

  #refusal(problem: string): SpragError {
    return new SpragError("invalid_argument", `${this.top} cannot be used as a repository. ${problem}`);
  }
}
