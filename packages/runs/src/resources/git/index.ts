import { existsSync, realpathSync } from "node:fs";
import { A_COUNT, A_PATH, checkOptions, SpragError } from "@sprag/core";
import { isFolder, remove, Unfit } from "../../system/disk.js";
import { lineOf } from "../../system/git.js";
import { REPLACED } from "../copies/names.js";
import { projectOf, rememberProject } from "../copies/project.js";
import { KnownCopies, shelve, sweepScratch } from "../copies/spares.js";
import { matcher, PATTERNS } from "../patterns.js";
import { isReserved, type ResourceProvider, type Site } from "../resource.js";
import { applyToProject } from "./apply.js";
import { borrowedObjects, type Checkout, checkOut, exportTree } from "./checkout.js";
import { changesBetween, historyBetween } from "./diff.js";
import { importProject, makeBranch, pullProject } from "./import.js";
import { mergeRun, reopen, restore } from "./merge.js";
import { Project } from "./project.js";
import { sealCopy } from "./seal.js";
import { GitStore, type Snapshot } from "./store.js";

export interface GitRepositoryOptions {
  /** The top of the project's work tree. */
  readonly from: string;
  /** Patterns that runs neither see nor change, whether git tracks them or ignores them. */
  readonly ignore?: readonly string[];
  /** Of the files that one run adds or changes. It is 4 GiB unless set. */
  readonly maxBytes?: number;
  /** That one run adds or changes. It is a million unless set. */
  readonly maxFiles?: number;
}

/** Deletes the objects that no live snapshot needs. Git leaves that until they are many, unless it is `thorough`. */
async function sweep(store: GitStore, live: readonly Snapshot[], thorough: boolean): Promise<void> {
  const wanted = new Set(live.flatMap(({ commit, trail }) => [commit, trail]));
  const kept = lineOf(await store.git(["for-each-ref", "--format=%(objectname)", "refs/live"])).split("\n");
  const steps = [
    ...kept.filter((id) => id && !wanted.has(id)).map((id) => `delete refs/live/${id}\n`),
    ...[...wanted].filter((id) => !kept.includes(id)).map((id) => `update refs/live/${id} ${id}\n`),
  ];
  await store.git(["update-ref", "--stdin"], { input: steps.join("") });
  await store.git([
    "-c",
    "gc.autoDetach=false",
    "gc",
    "--quiet",
    "--prune=now",
    ...(thorough ? [] : ["--auto"]),
  ]);
  await sweepScratch(store.site, thorough);
}

/** With no `from`, it is the repository that the root has followed. */
export function storedRepository(options: Partial<GitRepositoryOptions> = {}): ResourceProvider<Snapshot> {
  const { from, ignore = [], maxBytes = 4 * 1024 ** 3, maxFiles = 1_000_000 } = options;
  const skips = ignore.length > 0 ? matcher(ignore) : undefined;
  const copies = new KnownCopies<Checkout>(false);

  function projectAt(site: Site): Project {
    const place = from ?? projectOf(site.folder)?.from;
    const refuse = (problem: string) =>
      new SpragError("invalid_argument", `${place} cannot be imported. ${problem}`);
    if (place === undefined || !existsSync(place) || !isFolder(realpathSync(place)))
      throw refuse("It is not a folder.");
    const top = realpathSync(place);
    if (isReserved(site, top)) throw refuse("It lies in the root. Give the root a folder of its own.");
    return new Project(top, new GitStore(site), skips);
  }

  return {
    kind: "gitRepository",

    async create(site) {
      const project = projectAt(site);
      const snapshot = await importProject(project);
      rememberProject(site, "gitRepository", project.top);
      return snapshot;
    },

    async fork(snapshot, path, site) {
      copies.set(path, site, await checkOut(projectAt(site), snapshot, path));
    },

    async seal(path, base, site) {
      if (!isFolder(path)) return { snapshot: base, flaws: [{ message: REPLACED }] };
      try {
        return await sealCopy(projectAt(site), path, base, copies.get(path, site), { maxBytes, maxFiles });
      } catch (error) {
        if (!(error instanceof Unfit)) throw error;
        return { snapshot: base, flaws: [{ message: `${error.message} None of its changes were kept.` }] };
      }
    },

    fingerprint: ({ tree }) => tree,
    diff: (before, after, site) => changesBetween(new GitStore(site), before, after),
    merge: (sides, site) => mergeRun(new GitStore(site), sides),

    discard(path, site) {
      const checkout = copies.take(path, site);
      if (checkout) shelve(site, path, checkout);
      else remove(path);
    },

    sweep: (live, site, thorough = true) => sweep(new GitStore(site), live, thorough),

    files: {
      from,
      pull(terms, site) {
        const project = projectAt(site);
        rememberProject(site, "gitRepository", project.top);
        return pullProject(project, terms);
      },
      reopen,
      restore: (version, start, site) => restore(new GitStore(site), version, start),
      branch: (run, snapshot, site) => makeBranch(projectAt(site), run, snapshot),
      history: (before, after, site) => historyBetween(new GitStore(site), before, after),
      borrows: (site) => [borrowedObjects(site)],
      write: ({ tree }, path, _, site) => exportTree(new GitStore(site), tree, path),
      update: (terms, site) => applyToProject(projectAt(site), terms),
    },
  };
}

/**
 * A git repository. Each run starts from what the project has now, uncommitted changes included, in a work tree where
 * git works and the project's ignored files are at hand. A promoted run becomes the branch `sprag/<run>`.
 *
 * @example
 * const resources = { workspace: gitRepository({ from: "my-project" }) };
 *
 * @throws SpragError `invalid_argument`
 */
export function gitRepository(options: GitRepositoryOptions): ResourceProvider<Snapshot> {
  const fields = { from: A_PATH, ignore: PATTERNS, maxBytes: A_COUNT, maxFiles: A_COUNT };
  checkOptions("gitRepository", options, fields, ["from"]);
  return storedRepository(options);
}
