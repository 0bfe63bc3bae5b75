import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { foldersAbove } from "@sprag/core";
import { hasWildcard, matcher, unescaped } from "./pattern.js";
import { isKnown, TooMuch, UNKNOWN } from "./text.js";

const MAX_ENTRIES = 10_000;
const MAX_LOOKS = 1_000_000;
const MAX_LINKS = 40;
const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** Folders that a package manager or a build fills. Each is judged as one thing, since it can hold any number of files. */
export const GENERATED: ReadonlySet<string> = new Set(
  "node_modules .venv venv __pycache__ .tox target .next .nuxt .turbo .gradle .terraform .cache".split(" "),
);

/** What is at a path. A link has where it leads `to`, and a file that the command wrote may have its `text`. */
export interface Entry {
  readonly kind: "file" | "folder" | "link";
  readonly to?: string;
  readonly text?: string;
}

/** A path from a folder. `..` is left in it, since only the disk knows where that leads after a link. */
export function pathFrom(folder: string, word: string): string {
  return isAbsolute(word) ? word.replace(/^\/proc\/self\/cwd(?=\/|$)/, () => folder) : `${folder}/${word}`;
}

/** A command cannot reach what the system will not show, such as a name that is too long or a folder that is closed. */
function ifReachable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (Object(error).syscall === undefined) throw error;
    return undefined;
  }
}

/** The disk as it is now, with what the earlier parts of a command may have made or removed. It only ever reads. */
export class Disk {
  readonly #seen = new Map<string, Entry | undefined>();
  readonly #made = new Map<string, Entry>();
  readonly #madeIn = new Map<string, Set<string>>();
  readonly #removed = new Set<string>();
  #looks = 0;

  /** Where a path leads. With `asNow`, the command's own changes are left out. */
  real(path: string, followLast = true, asNow = false): string {
    const names = path.split("/").reverse();
    let reached = "/";
    for (let name = names.pop(), links = 0; name !== undefined; name = names.pop()) {
      const next = join(reached, name);
      const to = asNow ? this.#onDisk(next)?.to : this.#linkAt(next);
      if (to === undefined || (names.length === 0 && !followLast) || ++links > MAX_LINKS) reached = next;
      else {
        if (isAbsolute(to)) reached = "/";
        names.push(...to.split("/").reverse());
      }
    }
    return reached;
  }

  entry(path: string, followLast = true): Entry | undefined {
    return isKnown(path) ? this.#at(this.real(path, followLast)) : undefined;
  }

  isFolder(path: string): boolean {
    return this.entry(path)?.kind === "folder";
  }

  /** Whether the command may have changed what is at a path, or removed it. */
  isChanged(path: string): boolean {
    return this.#made.has(this.real(path)) || this.mayBeGone(path);
  }

  /** Whether nothing may be at a path by now: it was not there at the start, or may have been removed. */
  mayBeMissing(path: string): boolean {
    return this.#onDisk(this.real(path, false)) === undefined || this.mayBeGone(path);
  }

  mayBeGone(path: string): boolean {
    if (this.#removed.size === 0) return false;
    const names = [this.real(path, false), this.real(path), this.real(path, true, true)];
    return names.some((real) => [real, ...foldersAbove(real)].some((one) => this.#removed.has(one)));
  }

  make(path: string, entry: Entry, followLast = true): void {
    const real = this.real(path, followLast);
    this.#made.set(real, entry);
    this.#madeIn.set(
      dirname(real),
      (this.#madeIn.get(dirname(real)) ?? new Set<string>()).add(basename(real)),
    );
  }

  remove(path: string): void {
    this.#removed.add(this.real(path, false));
  }

  /** What a file holds: `undefined` if there is none, and unknown if it is large or the command has changed it. */
  text(path: string): string | undefined {
    if (!isKnown(path)) return UNKNOWN;
    const real = this.real(path);
    if (this.isChanged(path)) return this.#made.get(real)?.text ?? UNKNOWN;
    return ifReachable(() => {
      const found = lstatSync(real);
      return found.isFile() && found.size <= MAX_FILE_BYTES ? readFileSync(real, "utf8") : UNKNOWN;
    });
  }

  names(folder: string): string[] {
    const real = this.real(folder);
    const listed = isKnown(real) ? (ifReachable(() => readdirSync(real, { withFileTypes: true })) ?? []) : [];
    for (const found of listed) {
      this.#count();
      if (!found.isSymbolicLink())
        this.#seen.set(join(real, found.name), { kind: found.isDirectory() ? "folder" : "file" });
    }
    return [...new Set([...listed.map(({ name }) => name), ...(this.#madeIn.get(real) ?? [])])].sort();
  }

  /** What lies beneath a folder, by relative path, nearest first. It follows no link, and enters no generated folder. */
  beneath(
    folder: string,
    enters: (path: string) => boolean = () => true,
  ): { entries: Map<string, Entry>; isWhole: boolean } {
    const root = this.real(folder);
    const entries = new Map<string, Entry>();
    const queue = GENERATED.has(basename(root)) ? [] : [""];
    for (const inner of queue) {
      for (const name of this.names(join(root, inner))) {
        if (entries.size === MAX_ENTRIES) return { entries, isWhole: false };
        const path = join(inner, name);
        const entry = this.#at(join(root, path)) ?? { kind: "file" };
        entries.set(path, entry);
        const isFilled = GENERATED.has(name) || join(root, path).endsWith("/.git/objects");
        if (entry.kind === "folder" && !isFilled && enters(path)) queue.push(path);
      }
    }
    return { entries, isWhole: true };
  }

  /** The paths that a pattern matches, spelt as the pattern is. With `hidden`, a wildcard matches a leading dot too. */
  glob(cwd: string, pattern: string, hidden = false): string[] {
    const steps = pattern.split("/");
    let found = [""];
    for (const [index, step] of steps.entries()) {
      const end = index === steps.length - 1 ? "" : "/";
      const fits = matcher(step);
      const shows = (name: string) => hidden || /^\\?\./.test(step) || !basename(name).startsWith(".");
      found = found.flatMap((soFar) => {
        if (!hasWildcard(step)) return soFar + unescaped(step) + end;
        const folder = pathFrom(cwd, soFar);
        if (step !== "**")
          return this.names(folder).flatMap((name) => (shows(name) && fits(name) ? soFar + name + end : []));
        const { entries, isWhole } = this.beneath(folder, shows);
        if (!isWhole) throw new TooMuch("a pattern with too many matches");
        const deeper = [...entries].filter(
          ([name, { kind }]) => shows(name) && (end === "" || kind !== "file"),
        );
        return [...(end === "" ? [] : [soFar]), ...deeper.map(([name]) => soFar + name + end)];
      });
    }
    return found.filter((path) =>
      path.endsWith("/") ? this.isFolder(pathFrom(cwd, path)) : this.entry(pathFrom(cwd, path), false),
    );
  }

  /** The nearest folder, from this one upwards, that has an entry of some name. */
  folderWith(name: string, from: string): string | undefined {
    const real = this.real(from);
    return [real, ...foldersAbove(real).reverse()].find((folder) => this.entry(join(folder, name)));
  }

  #linkAt(real: string): string | undefined {
    return (this.#made.get(real) ?? (this.#removed.has(real) ? undefined : this.#onDisk(real)))?.to;
  }

  #at(real: string): Entry | undefined {
    return this.#made.get(real) ?? this.#onDisk(real);
  }

  #onDisk(real: string): Entry | undefined {
    this.#count();
    if (!this.#seen.has(real) && isKnown(real)) {
      const entry = ifReachable((): Entry | undefined => {
        const found = lstatSync(real, { throwIfNoEntry: false });
        if (found?.isSymbolicLink()) return { kind: "link", to: readlinkSync(real) };
        return found && { kind: found.isDirectory() ? "folder" : "file" };
      });
      this.#seen.set(real, entry);
    }
    return this.#seen.get(real);
  }

  #count(): void {
    if (++this.#looks > MAX_LOOKS) throw new TooMuch("too many files to look at");
  }
}
