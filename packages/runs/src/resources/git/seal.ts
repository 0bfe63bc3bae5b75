import { accessSync, constants, lstatSync, mkdirSync, readdirSync, type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorText } from "@sprag/core";
import { breather, codeOf, Unfit } from "../../system/disk.js";
import { fieldsOf, terminated } from "../../system/git.js";
import { beneath, MAX_DEPTH, NOT_UTF8, oddityOf } from "../copies/names.js";
import type { Flaw, Sealed } from "../resource.js";
import { type Checkout, stampOf } from "./checkout.js";
import { closeRun } from "./commits.js";
import { rulesFor } from "./ignored.js";
import type { Project } from "./project.js";
import type { GitStore, Snapshot } from "./store.js";

export interface Limits {
  readonly maxBytes: number;
  readonly maxFiles: number;
}

/** A path that is new or has been touched. With a `problem`, no version can hold it. */
interface Touched {
  readonly path: string;
  readonly bytes: number;
  readonly problem?: string;
}

type Known = Pick<Checkout, "tree" | "places" | "sources" | "stamps" | "excludes">;

/** What a run's own files can cause. Any other error is the machine's, and is thrown. */
const RUNS_FAULT: readonly unknown[] = ["ENOENT", "EACCES", "ELOOP", "ENOTDIR", "ENAMETOOLONG"];

function problemOf(path: string, error: unknown): string {
  if (!RUNS_FAULT.includes(codeOf(error))) throw error;
  if (path.includes("\uFFFD")) return NOT_UTF8;
  return `It could not be read (${codeOf(error)}). Make it readable, and end whatever still writes to it.`;
}

/** Compares a copy with what it held. */
async function survey(top: string, { places, stamps }: Known) {
  const touched: Touched[] = [];
  const seen = new Uint8Array(stamps.length);
  const breathe = breather();

  function note(path: string, name: string, stats: Stats): void {
    const place = places.get(path) ?? -1;
    if (place >= 0) seen[place] = 1;
    if (stamps[place] === stampOf(stats)) return;
    if (stats.isFile()) accessSync(`${top}/${path}`, constants.R_OK);
    touched.push({ path, bytes: stats.size, problem: oddityOf(name, stats) });
  }

  async function visit(folder: string, depth: number): Promise<void> {
    if (depth > MAX_DEPTH) throw new Unfit(`Its folders are nested more than ${MAX_DEPTH} deep.`);
    await breathe();
    for (const name of readdirSync(`${top}/${folder}`)) {
      // Git cannot hold this name, at any depth.
      if (name === ".git") continue;
      const path = beneath(folder, name);
      try {
        const stats = lstatSync(`${top}/${path}`);
        if (stats.isDirectory()) await visit(path, depth + 1);
        else note(path, name, stats);
      } catch (error) {
        touched.push({ path, bytes: 0, problem: problemOf(path, error) });
      }
    }
  }

  await visit("", 0).catch((error) => {
    throw error instanceof Unfit ? error : new Unfit(problemOf("", error));
  });
  const removed: string[] = [];
  for (const [path, place] of places) if (!seen[place]) removed.push(path);
  return { touched, removed };
}

/** Those of some new paths that are ignored by the rules of the run's start, whatever it has made of them since. */
async function ignoredAtStart(store: GitStore, trail: string, excludes: string, paths: readonly string[]) {
  if (paths.length === 0) return new Set<string>();
  const files = [...(await store.entries(trail))].filter(
    ([path, { mode }]) => /(?:^|\/)\.gitignore$/.test(path) && mode.startsWith("100"),
  );
  return store.withIndex(trail, async (index, scratch) => {
    const [top, file] = [join(scratch, "rules"), join(scratch, "excludes")];
    mkdirSync(top);
    writeFileSync(file, excludes);
    await store.gitIn(
      top,
      index,
      ["checkout-index", "-z", "--stdin"],
      files.map(([path]) => path),
    );
    const found = await store.git(
      ["-c", `core.excludesFile=${file}`, "check-ignore", "--no-index", "-z", "--stdin"],
      {
        cwd: top,
        env: { GIT_WORK_TREE: top },
        // A leading colon would be read as the start of a pattern.
        input: terminated(paths.map((path) => `./${path}`)),
        maxCode: 1,
      },
    );
    return new Set(fieldsOf(found).map((path) => path.slice(2)));
  });
}

/** For a copy that another process made: every file is read again. */
async function knownOf(project: Project, { tree }: Snapshot): Promise<Known> {
  const paths = [...(await project.store.entries(tree)).keys()].filter((path) => !project.withholds(path));
  const excludes = `${(await project.settings()).excludes}\n${rulesFor((await project.status()).ignored)}`;
  const places = new Map(paths.map((path, place) => [path, place]));
  return { tree, places, sources: paths, stamps: new Float64Array(paths.length).fill(Number.NaN), excludes };
}

function checkLimits(kept: readonly Touched[], { maxBytes, maxFiles }: Limits): void {
  if (kept.length > maxFiles)
    throw new Unfit(`It has more new files than maxFiles, which is ${maxFiles}. Leave fewer.`);
  if (kept.reduce((sum, { bytes }) => sum + bytes, 0) > maxBytes)
    throw new Unfit(`It has more new bytes than maxBytes, which is ${maxBytes}. Make it smaller.`);
}

/** Makes a snapshot of a copy. Its files decide, whatever the run has staged or committed. @throws Unfit */
export async function sealCopy(
  project: Project,
  top: string,
  base: Snapshot,
  checkout: Checkout | undefined,
  limits: Limits,
): Promise<Sealed<Snapshot>> {
  const { store } = project;
  const known = checkout ?? (await knownOf(project, base));
  const { touched, removed } = await survey(top, known);
  const paths = touched.map(({ path }) => path);
  const fresh = paths.filter((path) => !known.places.has(path));
  const byRule = await ignoredAtStart(store, base.trail, known.excludes, fresh);
  const isIgnored = (path: string) =>
    typeof known.sources[known.places.get(path) ?? -1] === "number" ||
    byRule.has(path) ||
    project.withholds(path);

  const counted = touched.filter(({ path }) => !isIgnored(path));
  const flaws: Flaw[] = counted.flatMap(({ path, problem }) => (problem ? [{ path, message: problem }] : []));
  const kept = counted.filter(({ problem }) => !problem);
  checkLimits(kept, limits);
  const gone = removed.filter((path) => !isIgnored(path));
  const withChanges = async (index: string) => {
    const update = (flag: string, list: readonly string[]) =>
      list.length > 0 && store.gitIn(top, index, ["update-index", flag, "-z", "--stdin"], list);
    await update("--force-remove", gone);
    await update(
      "--add",
      kept.map(({ path }) => path),
    );
    return store.writeTree(index);
  };
  const blame = (what: string) => (error: unknown) => {
    throw new Unfit(`Git cannot read its ${what}: ${errorText(error)}`);
  };
  const isSame = kept.length + gone.length === 0;
  const tree = isSame ? known.tree : await store.withIndex(known.tree, withChanges).catch(blame("files"));
  const snapshot = await closeRun(store, top, base, tree).catch(blame("commits"));
  return { snapshot, flaws, ignored: [...paths, ...removed].filter(isIgnored).sort() };
}
