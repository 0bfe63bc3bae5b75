import { basename, dirname } from "node:path";
import { pathFrom } from "../base/disk.js";
import { matcher } from "../base/pattern.js";
import type { Run } from "../base/run.js";
import { isKnown, UNKNOWN } from "../base/text.js";
import { request } from "./network.js";

/** Each source with where it would arrive. Where the command may have removed the folder, both places count. */
function arrivals(
  { args, acts: { disk }, path }: Run,
  contentsOnly = /(?:^|\/)\.\.?$/,
): [source: string, destination: string][] {
  const [folder] = args.valuesOf("-t --target-directory");
  const sources = folder === undefined ? args.operands.slice(0, -1) : args.operands;
  const last = folder ?? args.operands.at(-1) ?? "";
  const to = path(last);
  const isItself = args.has("-T --no-target-directory");
  const isFolder =
    !isItself && (folder !== undefined || sources.length > 1 || last.endsWith("/") || disk.isFolder(to));
  const mayBeItself = (source: string) =>
    !isFolder ||
    disk.mayBeGone(to) ||
    (args.has("-n") && disk.entry(to, false)?.kind === "link") ||
    // A pattern may match fewer files than it seems to.
    (folder === undefined && !disk.isFolder(to) && (!last.endsWith("/") || disk.isFolder(path(source))));
  return sources.flatMap((source) => {
    const byName = contentsOnly.test(source) ? to : `${to}/${basename(source)}`;
    const inside = args.has("--parents") ? `${to}/${source}` : byName;
    const mayBeInside = isFolder || (!isItself && disk.isChanged(to) && disk.mayBeGone(to));
    return [...(mayBeInside ? [inside] : []), ...(mayBeItself(source) ? [to] : [])].map(
      (one): [string, string] => [source, one],
    );
  });
}

/** Makes the folders on the way to a destination, and the backup of what is there, where options ask for those. */
function makeRoom({ args, acts, words }: Run, destination: string): void {
  if (args.has("--parents")) acts.mkdir(dirname(destination));
  if (!args.has("-b --backup -S --suffix") || !acts.disk.entry(destination, false)) return;
  const isNumbered = words.some((word) => /^--backup=(?:t|nu)/.test(word));
  const suffix = isNumbered ? UNKNOWN : (args.valuesOf("-S --suffix")[0] ?? "~");
  acts.copy(destination, destination.replace(/\/+$/, "") + suffix);
}

export function copy(run: Run): void {
  if (run.program === "cp" && run.args.has("-s -l --symbolic-link --link")) link(run);
  for (const [source, destination] of arrivals(run)) {
    if (run.program === "install" && run.args.has("-D")) run.acts.mkdir(dirname(destination));
    makeRoom(run, destination);
    run.acts.copy(run.path(source), destination);
  }
}

export function move(run: Run): void {
  for (const [source, destination] of arrivals(run)) {
    makeRoom(run, destination);
    run.acts.move(run.path(source), destination);
  }
}

/** A hard link is another name for a file, which nothing can tell later. So making one counts as changing that file. */
export function link(run: Run): void {
  const { args, acts, path } = run;
  if (args.operands.length === 1 && !args.has("-t --target-directory")) args.operands.push(".");
  for (const [source, destination] of arrivals(run, /^$/)) {
    makeRoom(run, destination);
    if (args.has("-s --symbolic")) acts.link(args.has("-r --relative") ? path(source) : source, destination);
    else {
      acts.copy(path(source), destination);
      acts.write(path(source));
    }
  }
}

const REMOTE = /^[^/]+:/;

/** rsync and scp. */
export function sync(run: Run): void {
  const { args, acts, path } = run;
  for (const word of args.operands.filter((operand) => REMOTE.test(operand))) request(run, word);
  const isSent = REMOTE.test(args.operands.at(-1) ?? "");
  for (const [source, destination] of arrivals(run, /(?:^|\/)\.{0,2}$/)) {
    if (isSent) readExcept(run, source, args.valuesOf("--exclude"));
    else if (REMOTE.test(source)) acts.write(destination);
    else acts.copy(path(source), destination);
    if (!isSent && run.words.some((word) => word.startsWith("--del"))) acts.delete(destination);
    if (args.has("--remove-source-files")) acts.delete(path(source));
  }
}

/** Reads a folder but for the names that some patterns leave out. */
function readExcept({ acts, path }: Run, word: string, patterns: readonly string[]): void {
  if (patterns.length === 0 || !acts.disk.isFolder(path(word))) {
    acts.read(path(word), true);
    return;
  }
  const tests = patterns.map((pattern) => matcher(pattern.replace(/^\.?\/|\/$/g, "")));
  const isKept = (name: string) => !tests.some((fits) => fits(name) || fits(basename(name)));
  const { entries, isWhole } = acts.disk.beneath(path(word), isKept);
  acts.add({ type: "file.read", params: { path: path(word) }, entries: [...entries.keys()].filter(isKept) });
  if (!isWhole) acts.read(UNKNOWN);
}

export function tar(run: Run): void {
  const { acts, words } = run;
  const found = { f: [] as string[], C: [] as string[], exclude: [] as string[], operands: [] as string[] };
  const waiting: (keyof typeof found)[] = [];
  let letters = "";
  for (const [index, word] of words.entries()) {
    const [, long, value] = /^--([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    const wanted = waiting.shift();
    if (wanted) found[wanted].push(word);
    else if (long === undefined && index > 0 && !word.startsWith("-")) found.operands.push(word);
    else if (long === "exclude") value === undefined ? waiting.push(long) : found.exclude.push(value);
    else {
      const given = long === undefined ? word : (TAR_LETTERS.get(long) ?? "");
      letters += given;
      for (const letter of given)
        if (letter === "f" || letter === "C")
          value === undefined ? waiting.push(letter) : found[letter].push(value);
    }
  }
  const folder = found.C.reduce(pathFrom, run.cwd);
  const packs = /[cru]/.test(letters);
  for (const archive of found.f.filter((name) => name !== "-"))
    packs ? acts.write(run.path(archive)) : acts.read(run.path(archive));
  for (const name of packs ? found.operands : []) {
    readExcept(run, pathFrom(folder, name), found.exclude);
    if (words.includes("--remove-files")) acts.delete(pathFrom(folder, name));
  }
  if (letters.includes("x") && !letters.includes("O")) unpack(run, folder);
}

const TAR_LETTERS = new Map(
  Object.entries({
    create: "c",
    append: "r",
    update: "u",
    extract: "x",
    get: "x",
    file: "f",
    directory: "C",
  }),
);

/** What an archive holds is not looked at, so unpacking it is opaque. */
function unpack({ acts }: Run, folder: string): void {
  acts.write(`${folder}/.`);
  acts.code();
}

export function unzip(run: Run): void {
  const { args, acts, path } = run;
  for (const archive of args.operands.slice(0, 1)) acts.read(path(archive));
  if (!args.has("-l -t -p -v")) unpack(run, path(args.valuesOf("-d")[0] ?? "."));
}

const SUFFIXES: Readonly<Record<string, string>> = { g: ".gz", b: ".bz2", x: ".xz", u: ".xz" };

export function compress({ program, args, acts, path }: Run): void {
  const expands = program.includes("un") || args.has("-d --decompress");
  for (const file of args.operands.map(path)) {
    acts.read(file);
    if (args.has("-c --stdout -l -t")) continue;
    acts.write(expands ? file.replace(/\.\w+$/, "") : file + SUFFIXES[program.charAt(0)]);
    if (!args.has("-k --keep")) acts.delete(file, false);
  }
}

export function dd({ words, acts, path }: Run): void {
  for (const word of words) {
    if (word.startsWith("if=")) acts.read(path(word.slice(3)));
    else if (word.startsWith("of=")) acts.write(path(word.slice(3)));
    else if (word.startsWith(UNKNOWN)) acts.write(word);
  }
}

/** chmod and chown. A mode such as `-x` looks like an option. */
export function permissions({ words, args, acts, path }: Run): void {
  const hasMode = words.some((word) => /^-[rwx]+$|^--reference/.test(word));
  for (const file of args.operands.slice(hasMode ? 0 : 1))
    acts.write(path(file), { whole: args.has("-R --recursive") });
}

/** `rmdir -p` takes each folder that its operand names on the way, too. */
export function deleteParents({ args, acts, path }: Run): void {
  for (const word of args.operands)
    for (let name = word; name !== dirname(name); name = dirname(name)) acts.delete(path(name), false);
}

/** These programs expand patterns by themselves. */
export function deleteGlobs({ args, acts, cwd, path }: Run): void {
  for (const word of args.operands) {
    const matches = isKnown(path(word)) ? acts.disk.glob(cwd, word) : [];
    for (const name of matches.length > 0 ? matches : [word]) acts.delete(path(name));
  }
}
