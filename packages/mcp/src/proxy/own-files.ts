import { dirname, resolve } from "node:path";
import { type Effect, foldersAbove, formatPath, isWithinPath, type Problem, valueAt } from "@sprag/core";
import { field } from "@sprag/effects";
import { isPostgresUrl } from "@sprag/ledger";

/** What SQLite and the firewall keep beside a store. */
const COMPANIONS = ["", "-wal", "-shm", "-journal", ".key"];

export const OWN_FILE = "a file of the firewall's own, which no tool may reach.";

/** The files that decide what an agent may do, and which it must therefore not reach. */
export class OwnFiles {
  readonly #files: readonly string[];
  readonly #folders: ReadonlySet<string>;

  constructor(store: string, others: readonly string[]) {
    const isFile = store !== ":memory:" && !isPostgresUrl(store);
    // SQLite puts its companions beside the real file, and the key lies beside the name that was given.
    const stores = isFile ? [store, real(store)] : [];
    const named = [...others, ...stores.flatMap((name) => COMPANIONS.map((suffix) => name + suffix))];
    // In lower case, because a file that does not exist yet has no spelling on disk to resolve to.
    this.#files = named.map((name) => real(name).toLowerCase());
    // Moving a folder that only holds a link on the way would free that name for another file.
    const ways = named.flatMap((name) => foldersAbove(resolve(name)).map(real));
    this.#folders = new Set([...ways, ...[...ways, ...named.map(real)].flatMap(foldersAbove)]);
  }

  has(path: string): boolean {
    const reached = real(path).toLowerCase();
    return this.#files.some((file) => isWithinPath(reached, file));
  }

  /** Why an effect is refused, if one of its paths is such a file or, when it `changes` it, a folder above one. */
  problemWith({ params, extents = [] }: Effect, changes: boolean): Problem | undefined {
    for (const { at, kind } of extents) {
      const named = valueAt(params, at);
      if (kind !== "path" || typeof named !== "string") continue;
      // The path of a move or a delete may still end in a link.
      const own = this.has(named);
      if (!own && !(changes && this.#folders.has(real(named)))) continue;
      const name = formatPath(at);
      return {
        field: name,
        message: `${name} ${own ? "is" : "holds"} ${OWN_FILE}`,
      };
    }
    return undefined;
  }
}

/** Resolved as an effect's paths are, also where the file does not exist yet. */
function real(name: string): string {
  const path = resolve(name);
  return field.path({ base: foldersAbove(path)[0] ?? dirname(path) }).parse(path);
}
