import { dirname, join, relative } from "node:path";
import { isWithinPath } from "@sprag/core";
import { Arguments } from "../base/arguments.js";
import { pathFrom } from "../base/disk.js";
import { anyOf, ignoredBy } from "../base/pattern.js";
import type { Run } from "../base/run.js";
import { isKnown, shown, UNKNOWN } from "../base/text.js";
import { readIfFile } from "./running.js";

const rootOf = ({ acts, cwd }: Run) => acts.disk.folderWith(".git", cwd) ?? cwd;

/** Where git keeps the index and HEAD. In a worktree or a submodule, `.git` is a file that names that folder. */
function gitFolder(run: Run): string {
  const [root, { disk }] = [rootOf(run), run.acts];
  return pathFrom(root, /^gitdir: (.+)/.exec(disk.text(join(root, ".git")) ?? "")?.[1] ?? ".git");
}

/** Where git keeps what all of a repository's worktrees share. */
function commonFolder(run: Run): string {
  const folder = gitFolder(run);
  const named = run.acts.disk.text(`${folder}/commondir`)?.trim() ?? ".";
  return isKnown(named) ? run.acts.disk.real(pathFrom(folder, named)) : folder;
}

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
  if (deletes) acts.discard("remote branch", run.cwd, refs);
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
  for (const name of args.valuesOf("-B")) resetBranch(run, name, operands[0]);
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

/** A branch is put at `start`, or else at HEAD. That loses nothing only if the branch is there already, or is new. */
function resetBranch(run: Run, name: string, start: string | undefined): void {
  const { disk } = run.acts;
  const [ref, folder] = [`refs/heads/${name}`, commonFolder(run)];
  const packed = disk.text(`${folder}/packed-refs`) ?? "";
  const isCurrent = disk.text(`${gitFolder(run)}/HEAD`) === `ref: ${ref}\n`;
  const isNew =
    isKnown(name + packed) &&
    disk.isFolder(`${folder}/refs/heads`) &&
    !disk.entry(`${folder}/${ref}`) &&
    !packed.includes(` ${ref}\n`);
  if (start !== undefined || !(isCurrent || isNew)) run.acts.discard("branch", run.cwd, [name]);
}

/** `git switch -C` and `git worktree add -B`. */
export function gitStartBranch(run: Run): void {
  const { args, acts, commands, path } = run;
  const operands = [...args.operands];
  if (commands[0] === "worktree") acts.mkdir(path(operands.shift() ?? "."));
  for (const { option, value, role } of args.values)
    if (role === "text" && /^-[BC]$|^--force-c/.test(option)) resetBranch(run, value, operands[0]);
}

export function gitBranch(run: Run): void {
  const { acts, cwd, words } = run;
  // After `branch`, -C and -c are not git's own options of those names.
  const args = new Arguments();
  args.take(words.slice(words.indexOf("branch") + 1), {});
  const [first, second] = args.operands;
  if (first === undefined || !args.has("-f --force -D -M -C")) return;
  if (args.has("-D -d --delete")) acts.discard("branch", cwd, args.operands);
  else if (args.has("-M -C -m -c --move --copy")) resetBranch(run, second ?? first, second && first);
  else resetBranch(run, first, second);
}

/** A setting for the user or the machine is kept outside the repository. */
export function gitConfig({ args, acts, env, path }: Run): void {
  const [first = "", second] = args.operands;
  const writes =
    args.has("--unset --unset-all --remove-section -e --edit") ||
    first === "edit" ||
    (second !== undefined && first !== "get" && !args.has("--get --get-all --get-regexp --get-urlmatch"));
  for (const file of args.valuesOf("-f --file")) acts[writes ? "write" : "read"](path(file));
  if (writes && args.has("--global")) acts.write(`${env.HOME ?? UNKNOWN}/.gitconfig`);
  if (writes && args.has("--system")) acts.write("/etc/gitconfig");
}

/** A subcommand that is not known may be an alias that the command itself sets, as in `git -c alias.p=push p`. */
export function gitAlias(run: Run): void {
  const { args, commands, words, launch, cwd, env } = run;
  const [name = ""] = commands;
  const prefix = `alias.${name}=`;
  const text = args
    .valuesOf("-c")
    .findLast((setting) => setting.startsWith(prefix))
    ?.slice(prefix.length);
  if (text === undefined) for (const word of args.operands) readIfFile(run, word);
  else {
    const line = text.startsWith("!") ? text.slice(1) : `git ${text}`;
    launch.script(`${line} "$@"`, { cwd, env }, words.slice(words.indexOf(name)));
  }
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
  const index = disk.text(join(gitFolder(run), "index")) ?? "";
  const lists = [
    `${env.HOME}/.config/git/ignore`,
    join(commonFolder(run), "info/exclude"),
    join(root, ".gitignore"),
  ];
  const isSpared = anyOf([".git", ...args.valuesOf("-e --exclude")]);
  const isIgnored = ignoredBy(ignored ? "" : lists.map((list) => disk.text(list) ?? "").join("\n"));
  const isKept = (name: string) => isSpared(name) || isIgnored(name);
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
