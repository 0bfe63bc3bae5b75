import { dirname, join, relative } from "node:path";
import { isWithinPath } from "@sprag/core";
import { pathFrom } from "../base/disk.js";
import { anyOf } from "../base/pattern.js";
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

export function gitClean(run: Run): void {
  const { args, acts, cwd, path } = run;
  acts.discard("untracked", cwd, args.operands);
  for (const named of (args.operands.length > 0 ? args.operands : ["."]).map(path)) {
    if (acts.disk.isFolder(named)) sweep(run, named, { ignored: args.has("-x -X"), folders: args.has("-d") });
    else acts.delete(named);
  }
}

export function gitStash(run: Run): void {
  const { args, path } = run;
  if (!args.has("-u --include-untracked -a --all")) return;
  const named = args.operands.slice(args.dashesAt ?? args.operands.length).map(path);
  for (const folder of named.length > 0 ? named : [rootOf(run)])
    sweep(run, folder, { ignored: args.has("-a --all"), folders: true });
}

/**
 * Git takes untracked files out of a folder. With `ignored` each of them counts, since that is where secrets and
 * ledgers are. Otherwise only the firewall's own do. Git's index names what it would keep.
 */
function sweep(run: Run, folder: string, { ignored, folders }: { ignored: boolean; folders: boolean }): void {
  const { args, acts, env } = run;
  const { disk } = acts;
  const [root, real] = [rootOf(run), disk.real(folder)];
  const index = disk.text(join(root, ".git", "index")) ?? "";
  const lists = [join(root, ".gitignore"), join(root, ".git/info/exclude"), `${env.HOME}/.config/git/ignore`];
  const isKept = anyOf([
    ".git",
    ...args.valuesOf("-e --exclude"),
    ...(ignored ? [] : lists.flatMap((list) => disk.text(list)?.match(/\S+/g) ?? [])),
  ]);
  // Without the index, only hidden files are taken to be at stake.
  const names = ignored ? disk.names(real).filter((name) => index.length > 1 || name.startsWith(".")) : [];
  const own = acts.ownFiles.filter(
    (file) => (folders ? isWithinPath(file, real) : dirname(file) === real) && disk.entry(file),
  );
  for (const file of [...names.map((name) => join(real, name)), ...own]) {
    const name = relative(root, file);
    const isTracked = index.includes(`${name}\0`) || index.includes(`${name}/`);
    if (!isTracked && !isKept(name) && !isKept(dirname(name))) acts.delete(file);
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
