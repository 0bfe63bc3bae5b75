import { basename, dirname, join } from "node:path";
import type { Acts } from "../base/acts.js";
import { anyOf, ignoredBy } from "../base/pattern.js";
import type { Run } from "../base/run.js";
import { isKnown } from "../base/text.js";

/** A search through the text of files. */
export interface Search {
  /** Regular expressions. With none, every line is shown. */
  readonly patterns: readonly string[];
  readonly include: readonly string[];
  readonly exclude: readonly string[];
  /** It leaves out what a `.gitignore` names. */
  readonly skipsIgnored: boolean;
  /** It leaves out the hidden files beneath the folder that it is given. */
  readonly skipsHidden?: boolean;
}

const isHidden = (path: string) => /(?:^|\/)\./.test(path);
const isKeyFile = (path: string) => /\.(?:key|pem|jwk)$/i.test(path);

/**
 * A search of a folder reads the folder. Secrets are kept in hidden files and key files, and counting each of those
 * would stop every search of a project, so one is read only if it holds the words that are sought.
 */
export function searchIn(
  acts: Acts,
  path: string,
  { patterns, include, exclude, skipsIgnored, skipsHidden }: Search,
): void {
  const { disk } = acts;
  acts.read(path);
  if (!disk.isFolder(path)) return;
  const [isIncluded, isExcluded] = [anyOf(include), anyOf(exclude)];
  const ignoredIn = (folder: string) => ignoredBy(disk.text(join(path, folder, ".gitignore")) ?? "");
  const isIgnoredAtTop = ignoredIn("");
  const isInHiddenFolder = isHidden(basename(disk.real(path)));
  const mayBeSecret = (name: string) => isInHiddenFolder || isHidden(name) || isKeyFile(name);
  const isIgnored = (name: string) =>
    skipsIgnored && isHidden(name) && (isIgnoredAtTop(name) || ignoredIn(dirname(name))(name));
  const isLeftOut = (name: string) => isExcluded(name) || (skipsHidden && isHidden(name));
  const { entries } = disk.beneath(
    path,
    (folder) => basename(folder) !== ".git" && !isLeftOut(folder) && !isIgnored(folder),
  );
  for (const [name, { kind }] of entries) {
    if (kind !== "file" || !mayBeSecret(name) || isLeftOut(name)) continue;
    if (include.length > 0 ? !isIncluded(name) : isIgnored(name)) continue;
    const text = disk.text(join(path, name)) ?? "";
    // A search shows no line of a binary file.
    if (isKnown(text) && mayMatch(patterns, text.toLowerCase())) acts.read(join(path, name));
  }
}

/** Whether a text holds all the plain words of one of the patterns' alternatives. No pattern is ever run. */
function mayMatch(patterns: readonly string[], text: string): boolean {
  const alternatives = patterns.flatMap((pattern) =>
    pattern
      .toLowerCase()
      .replace(/\[[^\]]{0,200}\]\]?|\{[\d,\\]*\}/g, "?")
      .split(/\\?\||\n/),
  );
  const wordsOf = (one: string) =>
    one.replace(/\\\w|\w(?=\\?[?*])|\([^()]*\)\\?[?*]/g, " ").match(/\w+/g) ?? [];
  return (
    patterns.length === 0 || alternatives.some((one) => wordsOf(one).every((word) => text.includes(word)))
  );
}

export function grep({ program, args, acts, path, stdin, words }: Run): void {
  const given = args.valuesOf("-e --regexp");
  const isGrep = program.endsWith("grep");
  if (!isGrep && args.has("--files")) return;
  const files = args.operands.slice(given.length > 0 || args.has("-f --file") ? 0 : 1);
  const patterns = files.length < args.operands.length ? args.operands.slice(0, 1) : given;
  const isRecursive = isGrep ? args.has("-r -R --recursive -d") : files.length > 0 || stdin === undefined;
  const globs = args.valuesOf("--include -g --glob --iglob");
  const include = globs.filter((glob) => !glob.startsWith("!"));
  const showsHidden =
    isGrep || include.length > 0 || args.has("--hidden -.") || words.some((word) => /^-\w*uu/.test(word));
  const showsLines = !args.has("-l -L -c -q --files-with-matches --count --quiet");
  const search = {
    patterns: args.has("-v --invert-match -f --file") ? [] : patterns,
    include,
    exclude: [
      ...args.valuesOf("--exclude --exclude-dir"),
      ...globs.flatMap((glob) => (glob.startsWith("!") ? glob.slice(1) : [])),
    ],
    skipsIgnored: !isGrep && !args.has("-u --no-ignore"),
    skipsHidden: !showsHidden,
  };
  for (const file of files.length === 0 && isRecursive ? ["."] : files) {
    if (isRecursive && showsLines) searchIn(acts, path(file), search);
    else if (file !== "-") acts.read(path(file));
  }
}
