import { basename, dirname } from "node:path";
import type { Entry } from "../base/disk.js";
import { matcher } from "../base/pattern.js";
import type { Run } from "../base/run.js";
import { isKnown, TooMuch, UNKNOWN } from "../base/text.js";

/** A path that `find` comes to. With `isGuess`, it stands for whatever else may be there, and every test may hold. */
interface Visit {
  readonly path: string;
  readonly entry?: Entry;
  readonly isGuess?: boolean;
}

/** Whether an expression holds, or `undefined` where only running it would tell. It makes the acts of its actions. */
type Expression = (visit: Visit) => boolean | undefined;

const MAX_WORDS = 500;
const KINDS = { file: "f", folder: "d", link: "l" };
const TAKES_VALUE =
  /^-(?:[acmB](?:time|min|newer)|newer\w*|size|perm|user|group|[ug]id|i?regex|regextype|links|inum|i?lname|samefile|xtype|fstype|printf|m(?:ax|in)depth)$/;

/** Walks the disk as `find` would, and takes each action on every path that may reach it. */
export function find(run: Run): string {
  const { acts, path } = run;
  const words = run.words.slice(run.words.findIndex((word) => !/^-[HLPEXdsx]$/.test(word)));
  if (words.length > MAX_WORDS) throw new TooMuch("a find with too many words");
  const end = words.findIndex((word) => /^[-(!]/.test(word));
  const given = end < 0 ? words : words.slice(0, end);
  const rest = words.slice(given.length);
  const depth = (option: string, usual: number) =>
    rest.includes(option) ? Number(rest[rest.indexOf(option) + 1]) : usual;
  const [least, most] = [depth("-mindepth", 0), depth("-maxdepth", Number.POSITIVE_INFINITY)];
  const search = new Search(run, [...rest]);

  for (const root of given.length > 0 ? given : ["."]) {
    acts.list(path(root));
    const entry = acts.disk.entry(path(root), run.words[0] === "-L" || run.words[0] === "-H");
    const within = (name: string) => `${root.replace(/\/$/, "")}/${name}`;
    const visit = (name: string, found?: Entry) => {
      const level = name === "" ? 0 : name.split("/").length;
      if (!(level < least || level > most))
        search.visit({ path: name === "" ? root : within(name), entry: found });
    };
    if (!isKnown(path(root))) {
      search.visit({ path: UNKNOWN, isGuess: true });
      continue;
    }
    if (entry) visit("", entry);
    const enters = (name: string) =>
      !(name.split("/").length >= most) && !search.prunes({ path: within(name), entry: { kind: "folder" } });
    const { entries, isWhole } =
      entry?.kind === "folder" ? acts.disk.beneath(path(root), enters) : { entries: [], isWhole: true };
    const before = search.actions;
    for (const [name, found] of entries) visit(name, found);
    const followsLinks =
      (run.words[0] === "-L" || rest.includes("-follow")) &&
      [...entries].some(([, { kind }]) => kind === "link");
    if (!isWhole || followsLinks) search.visit({ path: UNKNOWN, isGuess: true });
    // With no match now, the place where it looks is still judged.
    else if (search.actions === before && search.hasAction)
      search.visit({ path: within(search.name ?? "*"), isGuess: true });
  }
  return search.finish();
}

class Search {
  /** How often an action has been reached. */
  actions = 0;
  hasAction = false;
  /** The first pattern for names. */
  name: string | undefined;
  #isTrial = false;
  #hasPruned = false;
  #isSure = true;
  #prints = false;
  readonly #printed: string[] = [];
  readonly #batches: (() => void)[] = [];
  readonly #expression: Expression;

  constructor(
    private readonly run: Run,
    private readonly words: string[],
  ) {
    this.#expression = this.#either();
    if (words.length > 0) run.acts.code();
  }

  visit(visit: Visit): void {
    this.#isSure = true;
    if (this.#expression(visit) !== false && !this.#prints && !this.hasAction) this.#printed.push(visit.path);
  }

  /** Whether `-prune` is sure to keep the search out of a folder. */
  prunes(visit: Visit): boolean {
    [this.#isTrial, this.#hasPruned, this.#isSure] = [true, false, true];
    this.#expression(visit);
    this.#isTrial = false;
    return this.#hasPruned;
  }

  /** Runs the commands that take all their paths at once, and gives what may have been printed. */
  finish(): string {
    for (const batch of this.#batches) batch();
    return this.hasAction ? UNKNOWN : this.#printed.map((path) => `${path}\n`).join("");
  }

  #next(...among: string[]): boolean {
    return among.includes(this.words[0] ?? "") && this.words.shift() !== undefined;
  }

  #either(): Expression {
    const left = this.#both();
    if (!this.#next("-o", "-or")) return left;
    const right = this.#either();
    return (visit) => {
      const first = left(visit);
      return first || (first === false ? right(visit) : right(visit) || undefined);
    };
  }

  #both(): Expression {
    if (this.words.length === 0 || ["-o", "-or", ")"].includes(this.words[0] ?? "")) return () => true;
    this.#next("-a", "-and");
    const [left, right] = [this.#single(), this.#both()];
    return (visit) => {
      const first = left(visit);
      if (first === undefined) this.#isSure = false;
      return first !== false && right(visit) && first;
    };
  }

  #single(): Expression {
    if (this.#next("!", "-not")) {
      const inner = this.#single();
      return (visit) => {
        const holds = inner(visit);
        return holds === undefined ? undefined : !holds;
      };
    }
    if (this.#next("(")) {
      const inner = this.#either();
      this.#next(")");
      return inner;
    }
    const word = this.words.shift() ?? "";
    const action = this.#action(word);
    if (!action) {
      const test = this.#test(word);
      return (visit) => (visit.isGuess ? undefined : test(visit));
    }
    return (visit) => {
      if (!this.#isTrial) action(visit);
      return word.startsWith("-print") || undefined;
    };
  }

  #test(word: string): Expression {
    const { acts, path: pathOf } = this.run;
    if (/^-i?(?:name|path|wholename)$/.test(word)) {
      const pattern = this.words.shift() ?? "";
      const fold = (text: string) => (word.startsWith("-i") ? text.toLowerCase() : text);
      const fits = matcher(fold(pattern));
      const isName = /^-i?name/.test(word);
      if (isName && isKnown(pattern)) this.name ??= pattern;
      return ({ path }) => (isKnown(pattern) ? fits(fold(isName ? basename(path) : path)) : undefined);
    }
    if (word === "-type") {
      const kinds = this.words.shift() ?? "";
      return ({ path, entry }) =>
        entry && !acts.disk.isChanged(pathOf(path)) ? kinds.includes(KINDS[entry.kind]) : undefined;
    }
    if (word === "-empty")
      return ({ path, entry }) => {
        const isFull =
          entry?.kind === "folder"
            ? acts.disk.names(pathOf(path)).length > 0
            : acts.disk.text(pathOf(path)) !== "";
        return isFull &&
          !acts.disk.isChanged(pathOf(path)) &&
          (entry?.kind !== "folder" || path === "." || this.#holdsFile(path))
          ? false
          : undefined;
      };
    if (word === "-prune")
      return () => {
        this.#hasPruned ||= this.#isSure;
        return true;
      };
    if (TAKES_VALUE.test(word)) this.words.shift();
    else if (!isKnown(word)) acts.code();
    if (word === "-printf") this.hasAction = true;
    return () => (word.endsWith("depth") ? true : undefined);
  }

  #holdsFile(folder: string): boolean {
    const { acts, path } = this.run;
    return [...acts.disk.beneath(path(folder)).entries.values()].some(({ kind }) => kind !== "folder");
  }

  #action(word: string): ((visit: Visit) => void) | undefined {
    const { run } = this;
    const acting = (act: (path: string) => void) => {
      this.hasAction = true;
      return ({ path }: Visit) => {
        this.actions++;
        act(path);
      };
    };
    if (word === "-print" || word === "-print0") {
      this.#prints = true;
      return ({ path }) => void this.#printed.push(path);
    }
    // It deletes no folder that still holds something.
    if (word === "-delete") return acting((path) => path !== "." && run.acts.delete(run.path(path), false));
    if (/^-f(?:print|ls)/.test(word)) run.acts.write(run.path(this.words.shift() ?? UNKNOWN));
    if (!/^-(?:exec|ok)(?:dir)?$/.test(word)) return undefined;

    const end = this.words.findIndex(
      (one, at) => one === ";" || (one === "+" && this.words[at - 1] === "{}"),
    );
    const command = this.words.splice(0, end < 0 ? this.words.length : end);
    if (this.words.shift() === "+" && !word.endsWith("dir")) {
      const paths: string[] = [];
      this.#batches.push(
        () => paths.length > 0 && run.launch.command([...command.slice(0, -1), ...paths], run),
      );
      return acting((path) => paths.push(path));
    }
    return acting((path) => {
      const [cwd, name] = word.endsWith("dir")
        ? [run.path(dirname(path)), `./${basename(path)}`]
        : [run.cwd, path];
      run.launch.command(
        command.map((one) => one.split("{}").join(name)),
        { cwd, env: run.env },
      );
    });
  }
}
