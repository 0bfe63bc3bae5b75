import { join, relative } from "node:path";
import { pathFrom } from "../base/disk.js";
import type { Run } from "../base/run.js";
import { isKnown, shown, UNKNOWN } from "../base/text.js";

const rootOf = ({ acts, cwd }: Run) => acts.disk.folderWith(".git", cwd) ?? cwd;

export function gitRoot(run: Run): string {
  return run.args.has("--show-toplevel") ? `${rootOf(run)}\n` : UNKNOWN;
}

export function gitPush(run: Run): void {
  const { args, acts } = run;
  const [remote, ...refs] = args.operands;
  const force =
    args.has("-f --force --force-with-lease --mirror") ||
    refs.some((ref) => ref.startsWith("+")) ||
    args.valuesOf("-c").some((setting) => /\.push=\+|\.mirror(?:=true|$)/i.test(setting));
  const deletes = args.has("-d --delete --prune") || refs.some((ref) => /^\+?:./.test(ref));
  const params = {
    repository: shown(rootOf(run)),
    remote: shown(remote ?? ""),
    refs: refs.map(shown),
    force,
    delete: deletes,
  };
  acts.add({ type: "git.push", params });
  // A word that is not known may be an option.
  if (run.words.some((word) => word.startsWith(UNKNOWN))) acts.code();
}

/** Uncommitted changes under some paths are lost. A file that is named is written. */
function overwrite({ acts, cwd, path }: Run, paths: readonly string[]): void {
  acts.discard("changes", cwd, paths);
  for (const word of paths) if (isKnown(word) && !acts.disk.isFolder(path(word))) acts.write(path(word));
}

export function gitCheckout(run: Run): void {
  const { args, acts, path } = run;
  const { operands, dashesAt } = args;
  const isPath = (word: string, index: number) =>
    index > 0 || /[*?]|^:/.test(word) || acts.disk.entry(path(word)) !== undefined;
  const startsBranch = args.has("-b -B --orphan");
  const paths =
    dashesAt === undefined
      ? operands.filter((word, index) => !startsBranch && isPath(word, index))
      : operands.slice(dashesAt);
  if (paths.length > 0 || args.has("-f --force -p --patch --pathspec-from-file")) overwrite(run, paths);
  else if (!operands.every(isKnown)) acts.code();
}

export function gitRestore(run: Run): void {
  if (!run.args.has("-S --staged") || run.args.has("-W --worktree")) overwrite(run, run.args.operands);
}

export function gitBranch({ args, acts, cwd }: Run): void {
  if (args.has("-D") || (args.has("-d --delete") && args.has("-f --force")))
    acts.discard("branch", cwd, args.operands);
}

/** With -x it deletes ignored files too, which is where secrets and ledgers are. Git's index names what it would keep. */
export function gitClean(run: Run): void {
  const { args, acts, cwd, path } = run;
  acts.discard("untracked", cwd, args.operands);
  const root = rootOf(run);
  const index = acts.disk.text(join(root, ".git", "index")) ?? "";
  const kept = args.valuesOf("-e --exclude").map((name) => name.replace(/^\/|\/$/g, ""));
  for (const named of (args.operands.length > 0 ? args.operands : ["."]).map(path)) {
    if (!acts.disk.isFolder(named)) acts.delete(named);
    else if (args.has("-x -X")) {
      for (const name of acts.disk.names(named).filter((one) => one !== ".git" && !kept.includes(one))) {
        const own = relative(root, join(acts.disk.real(named), name));
        const isTracked = index.includes(`${own}\0`) || index.includes(`${own}/`);
        // Without the index, only hidden files are taken to be at stake.
        if (!isTracked && (index.length > 1 || name.startsWith("."))) acts.delete(pathFrom(named, name));
      }
    }
  }
}

/** A file's text from history is that file's text. */
export function gitHistory(run: Run): void {
  const { args, acts, path, commands } = run;
  const showsText =
    commands[0] === "log" ? args.has("-p -u --patch -L") : !args.has("--stat --name-only --name-status");
  for (const [index, word] of args.operands.entries()) {
    const [, stored] = /^[^:]*:(?:\d:)?([^/].*)/s.exec(word) ?? [];
    if (stored !== undefined)
      acts.read(/^\.\.?\//.test(stored) ? path(stored) : pathFrom(rootOf(run), stored));
    else if (
      showsText &&
      (index >= (args.dashesAt ?? Number.POSITIVE_INFINITY) || acts.disk.entry(path(word)))
    )
      acts.read(path(word));
  }
}
