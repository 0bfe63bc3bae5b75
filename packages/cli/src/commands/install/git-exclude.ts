// An agent's settings have this machine's paths once the hooks are in them. If git sees that file as untracked,
// `git add -A` commits it, and `git clean -fd` and `git stash -u` are blocked because they would take it away.
import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";

const MARK = "# Added by sprag install --host";

/** What git prints in a file's folder. It is empty where there is no repository, or no git. */
function git(file: string, ...args: string[]): string {
  const { status, stdout } = spawnSync("git", args, { cwd: dirname(file), encoding: "utf8" });
  return status === 0 ? stdout : "";
}

/** The list of ignored files that is this clone's alone, and the lines that put a file on it. */
function exclusionOf(file: string): { list: string; lines: string } | undefined {
  const [list, prefix] = git(file, "rev-parse", "--git-path", "info/exclude", "--show-prefix").split("\n");
  if (!list) return undefined;
  const pattern = `/${prefix}${basename(file)}`.replace(/[\\*?[]/g, "\\$&");
  return { list: resolve(dirname(file), list), lines: `\n${MARK}\n${pattern}\n` };
}

/** Has git ignore a file, unless it is tracked or ignored already. It gives the list that it added to. */
export function excludeFromGit(file: string): string | undefined {
  const isUntracked = git(file, "ls-files", "--others", "--exclude-standard", "--", basename(file)) !== "";
  const found = isUntracked ? exclusionOf(file) : undefined;
  if (!found) return undefined;
  mkdirSync(dirname(found.list), { recursive: true });
  appendFileSync(found.list, found.lines);
  return found.list;
}

export function undoExclusion(file: string): void {
  const found = exclusionOf(file);
  if (!found || !existsSync(found.list)) return;
  const text = readFileSync(found.list, "utf8");
  if (text.includes(found.lines)) writeFileSync(found.list, text.replaceAll(found.lines, ""));
}
