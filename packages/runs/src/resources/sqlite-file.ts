import { existsSync, lstatSync, realpathSync, writeFileSync } from "node:fs";
import { A_COUNT, A_PATH, checkOptions, digestOf, SpragError } from "@sprag/core";
import { sqliteDriver } from "@sprag/ledger";
import { codeOf, readPlainFile, remove, tooLarge, Unfit } from "../system/disk.js";
import { ContentStore, hashOf } from "./content.js";
import type { ResourceChange, ResourceProvider, Sealed } from "./resource.js";
import { scrub } from "./sqlite-scrub.js";
import { type Digests, digestsOf, openImage, tableChange, withImage } from "./sqlite-tables.js";

export interface SqliteFileOptions {
  /** A database to copy as version 0. It is read only when the root is new. */
  readonly from?: string;
  /** It is 256 MiB unless set. The whole database is held in memory while it is sealed. */
  readonly maxBytes?: number;
}

/** `chunks` and `tables` are the hashes of stored JSON: the list of its pieces, and its tables' digests. */
type Snapshot = { readonly chunks: string; readonly tables: string; readonly fingerprint: string };

/** A whole number of pages at any page size, so that a changed page changes one chunk. */
const CHUNK_BYTES = 64 * 1024;
const SIDE_FILES = ["-wal", "-shm", "-journal"];

const JOURNAL_MAGIC = Buffer.from("d9d505f920a163d7", "hex");

const readJson = <T>(store: ContentStore, hash: string): T => JSON.parse(store.get(hash).toString());
const putJson = (store: ContentStore, value: unknown) => store.put(Buffer.from(JSON.stringify(value)));

function imageOf(store: ContentStore, { chunks }: Snapshot): Buffer {
  return Buffer.concat(readJson<string[]>(store, chunks).map((hash) => store.get(hash)));
}

/** What has been committed, whether or not it is still in the write-ahead log. */
function committedImage(path: string, maxBytes: number): Buffer {
  for (const suffix of ["", ...SIDE_FILES]) {
    const stats = lstatSync(path + suffix, { throwIfNoEntry: false });
    if (stats ? !stats.isFile() : suffix === "")
      throw new Unfit("It was removed, or is not a plain file. Change the database where it is.");
  }
  // Such a journal names another file, anywhere, which SQLite would delete while it recovers.
  if (
    existsSync(`${path}-journal`) &&
    readPlainFile(`${path}-journal`, maxBytes).subarray(-8).equals(JOURNAL_MAGIC)
  )
    throw new Unfit("It was left in a transaction over several databases. Commit that before the run ends.");
  const Sqlite = sqliteDriver();
  const db = new Sqlite(path, { fileMustExist: true, timeout: 1000 });
  try {
    db.exec("begin; select count(*) from sqlite_master");
    const [pages = 0, pageSize = 0] = ["page_count", "page_size"].map((name) =>
      Number(db.pragma(name, { simple: true })),
    );
    if (pages * pageSize > maxBytes) throw tooLarge(pages * pageSize, maxBytes);
    return pages === 0 ? Buffer.alloc(0) : db.serialize();
  } finally {
    db.close();
  }
}

function chunksOf(image: Buffer): Buffer[] {
  const count = Math.ceil(image.length / CHUNK_BYTES);
  return Array.from({ length: count }, (_, place) =>
    image.subarray(place * CHUNK_BYTES).subarray(0, CHUNK_BYTES),
  );
}

function soundDigests(image: Buffer): Digests {
  return withImage(image, (db) => {
    const verdict = db.pragma("quick_check(1)", { simple: true });
    if (verdict !== "ok") throw new Unfit(`It is damaged: ${verdict}`);
    return digestsOf(db);
  });
}

/** Turns what SQLite has against a run's database into the run's own fault. */
function blaming<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof sqliteDriver().SqliteError)) throw error;
    const fix =
      codeOf(error) === "SQLITE_BUSY" ? " Commit and close every connection before the run ends." : "";
    throw new Unfit(`SQLite cannot read it: ${error.message}.${fix}`);
  }
}

function keep(store: ContentStore, image: Buffer, base?: Snapshot): Snapshot {
  const pieces = chunksOf(image);
  if (base && hashOf(Buffer.from(JSON.stringify(pieces.map(hashOf)))) === base.chunks) return base;
  const digests = blaming(() => soundDigests(image));
  // No check sees a deleted row, so nothing of one may be kept.
  blaming(() => scrub(image));
  const hashes = pieces.map((piece) => store.put(piece));
  const chunks = putJson(store, hashes);
  return { chunks, tables: putJson(store, digests), fingerprint: digestOf(digests) };
}

function* changesBetween(
  store: ContentStore,
  before: Snapshot | null,
  after: Snapshot,
): Generator<ResourceChange> {
  if (before?.fingerprint === after.fingerprint) return;
  const digests = (snapshot: Snapshot | null) =>
    new Map(Object.entries(snapshot ? readJson<Digests>(store, snapshot.tables) : {}));
  const [olds, nows] = [digests(before), digests(after)];
  const old = before ? openImage(imageOf(store, before)) : undefined;
  const now = openImage(imageOf(store, after));
  try {
    for (const table of [...new Set([...olds.keys(), ...nows.keys()])].sort()) {
      if (olds.get(table) !== nows.get(table))
        yield tableChange(table, olds.has(table) ? old : undefined, nows.has(table) ? now : undefined);
    }
  } finally {
    old?.close();
    now.close();
  }
}

/**
 * A SQLite database. What a run has committed is sealed, and versions share their unchanged pages. Its fingerprint and
 * its diff are of its schema and rows, table by table.
 *
 * @example
 * const resources = { db: sqliteFile({ from: "app.db" }) };
 *
 * @throws SpragError `invalid_argument`
 */
export function sqliteFile(options: SqliteFileOptions = {}): ResourceProvider<Snapshot> {
  checkOptions("sqliteFile", options, { from: A_PATH, maxBytes: A_COUNT });
  const { from, maxBytes = 256 * 1024 * 1024 } = options;
  const imageAt = (path: string) => blaming(() => committedImage(path, maxBytes));

  return {
    kind: "sqliteFile",

    create: (site) =>
      ContentStore.use(site, (store) => {
        try {
          return keep(store, from === undefined ? Buffer.alloc(0) : imageAt(realpathSync(from)));
        } catch (error) {
          if (!(error instanceof Unfit) && codeOf(error) !== "ENOENT") throw error;
          const problem = error instanceof Unfit ? error.message : "It does not exist.";
          throw new SpragError("invalid_argument", `${from} cannot be imported. ${problem}`);
        }
      }),

    fork: (snapshot, path, site) =>
      ContentStore.use(site, (store) => writeFileSync(path, imageOf(store, snapshot), { flag: "wx" })),

    seal: (path, base, site) =>
      ContentStore.use(site, (store): Sealed<Snapshot> => {
        try {
          return { snapshot: keep(store, imageAt(path), base) };
        } catch (error) {
          if (!(error instanceof Unfit)) throw error;
          return { snapshot: base, flaws: [{ message: `${error.message} None of its changes were kept.` }] };
        }
      }),

    fingerprint: ({ fingerprint }) => fingerprint,
    diff: (before, after, site) => ContentStore.list(site, (store) => changesBetween(store, before, after)),

    discard(path) {
      for (const suffix of ["", ...SIDE_FILES]) remove(path + suffix);
    },

    sweep: (live, site, thorough) =>
      ContentStore.use(site, (store) =>
        store.keepOnly(
          new Set(
            live.flatMap(({ chunks, tables }) => [chunks, tables, ...readJson<string[]>(store, chunks)]),
          ),
          thorough,
        ),
      ),
  };
}
