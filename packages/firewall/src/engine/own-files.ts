import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Effect, foldersAbove, formatPath, isWithinPath, type Problem, valueAt } from "@sprag/core";
import { movesOrDeletes, realPath } from "@sprag/effects";
import type { CompiledPolicy } from "@sprag/kernel";
import type { Store } from "@sprag/ledger";

/** What SQLite and the firewall keep beside a store. */
const COMPANIONS = ["", "-wal", "-shm", "-journal", ".key"];
const MAX_PATH = 4096;

export function filesOfLedger(store: string): string[] {
  return COMPANIONS.map((suffix) => store + suffix);
}

/** How a call bears on the paths of one of its effects. */
export interface Use {
  readonly onlyReads: boolean;
  /** All that it does beneath a folder is among its readings. */
  readonly isExact: boolean;
}

/** The files that decide what an agent may do. They are looked up once, when a call first has a path. */
export class OwnFiles {
  #found: { readonly keptOut: string[]; readonly all: string[]; readonly folders: Set<string> } | undefined;
  readonly #keptOut: readonly string[];
  readonly #readOnly: readonly string[];

  constructor({ keyHome }: Store, { keepOut = [], readOnly = [] }: CompiledPolicy) {
    const store = typeof keyHome === "object" ? keyHome.file.replace(/\.key$/, "") : undefined;
    // SQLite puts its companions beside the real file, and the key lies beside the name that was given.
    const ledger = store === undefined ? [] : [...new Set([store, realPath(store)])].flatMap(filesOfLedger);
    this.#keptOut = [...keepOut, ...ledger].map((name) => resolve(name));
    this.#readOnly = readOnly.map((name) => resolve(name));
  }

  /** Why an effect is refused, if one of its paths is such a file or a folder that it would take one away with. */
  problemWith({ type, params, extents = [] }: Effect, use: Use): Problem | undefined {
    for (const { at, kind } of extents) {
      const path = valueAt(params, at);
      if (kind !== "path" || typeof path !== "string") continue;
      const takesFolder = !use.onlyReads && (movesOrDeletes(type) || !(use.isExact || type === "file.mkdir"));
      const problem = this.#problemAt(formatPath(at), path, use.onlyReads, takesFolder);
      if (problem) return problem;
    }
    return undefined;
  }

  /** The same for a tool with no mapping, any of whose arguments may be a path. */
  problemInArguments({ params }: Effect, onlyReads: boolean, cwd: unknown): Problem | undefined {
    for (const [field, value] of Object.entries(params)) {
      for (const text of [value].flat()) {
        const path = typeof text === "string" && text.length <= MAX_PATH && pathIn(text, cwd);
        const problem = path && this.#problemAt(field, realPath(path), onlyReads, false);
        if (problem) return problem;
      }
    }
    return undefined;
  }

  /** The same for code, where a file's name is all that there is to go by. */
  problemInCode(code: string): Problem | undefined {
    if (code === "") return undefined;
    const nameOf = (path: string) =>
      basename(dirname(path)).startsWith(".") && !path.includes(".sprag")
        ? join(basename(dirname(path)), basename(path))
        : basename(path);
    const name = [...this.#keptOut, ...this.#readOnly]
      .map(nameOf)
      .find((one) => one.includes(".") && code.includes(one));
    return name === undefined
      ? undefined
      : { field: "code", message: `The code names ${name}, ${own("reach")}` };
  }

  #problemAt(field: string, path: string, onlyReads: boolean, takesFolder: boolean): Problem | undefined {
    const { keptOut, all, folders } = this.#find();
    const among = (files: readonly string[]) => files.some((file) => isWithinPath(path.toLowerCase(), file));
    if (among(keptOut)) return { field, message: `${field} is ${own("reach")}` };
    if (!onlyReads && among(all)) return { field, message: `${field} is ${own("change")}` };
    return takesFolder && folders.has(path)
      ? { field, message: `${field} holds ${own("change")}` }
      : undefined;
  }

  #find() {
    // In lower case, because a file that does not exist yet has no spelling on disk to resolve to.
    const namesOf = (path: string) => [realPath(path), asEntry(path)].map((name) => name.toLowerCase());
    if (!this.#found) {
      const named = [...this.#keptOut, ...this.#readOnly];
      // Moving a link on the way, or a folder that only holds one, would free that name for another file.
      const ways = [...new Set(named.flatMap(foldersAbove))].flatMap((folder) => [
        realPath(folder),
        asEntry(folder),
      ]);
      const keptOut = this.#keptOut.flatMap(namesOf);
      this.#found = {
        keptOut,
        all: [...keptOut, ...this.#readOnly.flatMap(namesOf)],
        folders: new Set([...ways, ...[...ways, ...named.map(realPath)].flatMap(foldersAbove)]),
      };
    }
    return this.#found;
  }
}

const own = (verb: string) => `a file of the firewall's own, which no tool may ${verb}.`;

/** A path whose last name is not followed. */
const asEntry = (path: string) => join(realPath(dirname(path)), basename(path));

function pathIn(text: string, cwd: unknown): string | undefined {
  if (/[\n\0]/.test(text)) return undefined;
  if (/^file:\/\/\/(?!.*%(?:2f|(?![\da-f]{2})))/i.test(text)) return fileURLToPath(text);
  if (isAbsolute(text)) return text;
  return typeof cwd === "string" && /^\S+$/.test(text) ? join(cwd, text) : undefined;
}
