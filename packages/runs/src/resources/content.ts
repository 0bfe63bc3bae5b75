import { createHash, hash as digest, randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { SpragError } from "@sprag/core";
import { sqliteDriver } from "@sprag/ledger";
import type Database from "better-sqlite3";
import { syncToDisk } from "../system/disk.js";
import type { Awaitable, Site } from "./resource.js";

const BATCH_BYTES = 32 * 1024 * 1024;
const READ_BYTES = 1024 * 1024;

export const hashOf = (content: Uint8Array): string => digest("sha256", content);

function* chunksOf(path: string): Generator<Buffer> {
  const descriptor = openSync(path, "r");
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(READ_BYTES);
      const length = readSync(descriptor, chunk);
      if (length === 0) return;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

export function hashOfFile(path: string): string {
  const hash = createHash("sha256");
  for (const chunk of chunksOf(path)) hash.update(chunk);
  return hash.digest("hex");
}

/**
 * Immutable content, named by its SHA-256 and stored once. Blobs are rows of one database, so that any number of them
 * cost one sync. Large files stay files, so that they can be cloned.
 */
export class ContentStore {
  readonly #db: Database.Database;
  readonly #select: Database.Statement<[string], Buffer>;
  readonly #files: string;
  readonly #batch = new Map<string, Buffer>();
  #batchBytes = 0;
  #hasNewFiles = false;

  constructor(private readonly site: Site) {
    this.#files = join(site.folder, "files");
    mkdirSync(this.#files, { recursive: true });
    const Sqlite = sqliteDriver();
    // No transaction spans an await, so a wait for the lock is only ever a wait for another process.
    this.#db = new Sqlite(join(site.folder, "blobs.db"), { timeout: 60_000 });
    try {
      this.#db.pragma("synchronous = EXTRA");
      this.#db.pragma("fullfsync = on");
      if (this.#db.pragma("schema_version", { simple: true }) === 0) {
        this.#db.pragma("auto_vacuum = FULL");
        this.#db.exec("create table if not exists blobs (hash text primary key, data blob not null)");
      }
      this.#select = this.#db.prepare<[string], Buffer>("select data from blobs where hash = ?").pluck();
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  /** What `work` has put is durable when this resolves. */
  static async use<T>(site: Site, work: (store: ContentStore) => Awaitable<T>): Promise<T> {
    const store = new ContentStore(site);
    try {
      const result = await work(store);
      store.#flush();
      return result;
    } finally {
      store.close();
    }
  }

  /** Keeps the store open for as long as `list` is being read. */
  static async *list<T>(site: Site, list: (store: ContentStore) => Iterable<T>): AsyncGenerator<T> {
    const store = new ContentStore(site);
    try {
      yield* list(store);
    } finally {
      store.close();
    }
  }

  close(): void {
    this.#db.close();
  }

  put(content: Buffer): string {
    const hash = hashOf(content);
    this.#batch.set(hash, content);
    this.#batchBytes += content.length;
    if (this.#batchBytes > BATCH_BYTES) this.#flush();
    return hash;
  }

  find(hash: string): Buffer | undefined {
    const content = this.#batch.get(hash) ?? this.#select.get(hash);
    if (content && hashOf(content) !== hash) throw this.#damaged(hash);
    return content;
  }

  get(hash: string): Buffer {
    const content = this.find(hash);
    if (!content) throw this.#damaged(hash);
    return content;
  }

  /** Hashes its own copy, so that a later write to `path` cannot part the content from its name. */
  putFile(path: string): { readonly hash: string; readonly bytes: number } {
    const draft = join(this.#files, `draft-${randomUUID()}`);
    try {
      copyFileSync(path, draft, constants.COPYFILE_FICLONE);
      chmodSync(draft, 0o400);
      const found = { hash: hashOfFile(draft), bytes: statSync(draft).size };
      const stored = join(this.#files, found.hash);
      if (!existsSync(stored) || hashOfFile(stored) !== found.hash) {
        syncToDisk(draft);
        renameSync(draft, stored);
      }
      this.#hasNewFiles = true;
      return found;
    } finally {
      rmSync(draft, { force: true });
    }
  }

  *readFile(hash: string): Generator<Buffer> {
    const found = createHash("sha256");
    for (const chunk of chunksOf(this.#file(hash))) {
      found.update(chunk);
      yield chunk;
    }
    if (found.digest("hex") !== hash) throw this.#damaged(hash);
  }

  /** A clone where the file system has them, and never a link. */
  copyFile(hash: string, path: string): void {
    copyFileSync(this.#file(hash), path, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    if (hashOfFile(path) === hash) return;
    rmSync(path);
    throw this.#damaged(hash);
  }

  /** With `thorough`, it writes the database anew, so that no page keeps a deleted blob's bytes. */
  keepOnly(live: ReadonlySet<string>, thorough = false): void {
    const remove = this.#db.prepare("delete from blobs where hash = ?");
    const all = this.#db.prepare<[], string>("select hash from blobs").pluck();
    this.#db
      .transaction(() => {
        for (const hash of all.all()) if (!live.has(hash)) remove.run(hash);
      })
      .immediate();
    if (thorough) this.#db.exec("vacuum");
    for (const name of readdirSync(this.#files)) if (!live.has(name)) rmSync(join(this.#files, name));
  }

  #flush(): void {
    if (this.#hasNewFiles) syncToDisk(this.#files);
    if (this.#batch.size === 0) return;
    const insert = this.#db.prepare("insert or ignore into blobs values (?, ?)");
    this.#db
      .transaction(() => {
        for (const [hash, content] of this.#batch) insert.run(hash, content);
      })
      .immediate();
    this.#batch.clear();
    this.#batchBytes = 0;
  }

  #file(hash: string): string {
    const path = join(this.#files, hash);
    if (!existsSync(path)) throw this.#damaged(hash);
    return path;
  }

  #damaged(hash: string): SpragError {
    return new SpragError(
      "resource_unavailable",
      `The content ${hash} in ${this.site.folder} is missing or damaged. Restore the root from a backup.`,
    );
  }
}
