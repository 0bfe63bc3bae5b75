import type { Json } from "@sprag/core";

export type Awaitable<T> = T | Promise<T>;
export type Sequence<T> = Iterable<T> | AsyncIterable<T>;

/** Where a provider keeps what it seals. Several processes may use one site at once. */
export interface Site {
  /** A folder of its own, which exists. */
  readonly folder: string;
  /** The real paths of the root, the ledger and its key, which a provider must neither import nor write. */
  readonly reserved: readonly string[];
}

/** One side of a change. It can be read until the next change is taken from the diff. */
export interface Content {
  readonly bytes: number;
  /** What it is besides its bytes, for a person: `file 644`. */
  readonly form?: string;
  read(): Sequence<Uint8Array>;
}

/** One part of a resource that differs. With no `before` it was added, and with no `after` removed. */
export interface ResourceChange {
  /** Segments joined by `/`, for a contract's patterns to match. It is empty for the whole resource. */
  readonly path: string;
  readonly before?: Content;
  readonly after?: Content;
}

/** Why a working copy must not be promoted, whatever the contract says. */
export interface Flaw {
  readonly path?: string;
  readonly message: string;
}

export interface Sealed<Snapshot> {
  /** As much of the work as could be kept. */
  readonly snapshot: Snapshot;
  readonly flaws?: readonly Flaw[];
}

/**
 * A provider of one kind of state. A snapshot is small JSON that names immutable content, and the ledger stores it.
 * `resourceConformance` tests a provider against these rules.
 */
export interface ResourceProvider<Snapshot = Json> {
  /** Names the stored format. A root refuses a resource whose kind has changed. */
  readonly kind: string;
  /** Makes version 0, durably. */
  create(site: Site): Awaitable<Snapshot>;
  /** Makes a working copy at `path`, which does not exist. No write to it may reach any snapshot or other copy. */
  fork(snapshot: Snapshot, path: string, site: Site): Awaitable<void>;
  /**
   * Makes a snapshot of a working copy of `base`, durably, and leaves the copy as it is. The copy's folder may have
   * been renamed, and a process may still be writing to it.
   */
  seal(path: string, base: Snapshot, site: Site): Awaitable<Sealed<Snapshot>>;
  /** Equal for equal content, and different otherwise. */
  fingerprint(snapshot: Snapshot): string;
  /** With `null` for `before`, it lists everything as added. */
  diff(before: Snapshot | null, after: Snapshot, site: Site): Sequence<ResourceChange>;
  /** Takes a working copy away, if it is there. */
  discard(path: string, site: Site): Awaitable<void>;
  /** Deletes whatever no snapshot in `live` needs. Nothing else uses the site meanwhile. If it is `thorough`, no cache or free page keeps it either. */
  sweep?(live: readonly Snapshot[], site: Site, thorough?: boolean): Awaitable<void>;
  /** For state that lives elsewhere. */
  readonly remote?: {
    /** A snapshot of what is there now. It is the same JSON for as long as nobody writes there. */
    pull(site: Site): Awaitable<Snapshot>;
    /**
     * Writes `sealed` there, only if it is still as `start` found it. It may be called again after a crash. It gives
     * whether `sealed` is there now.
     */
    push(start: Snapshot, sealed: Snapshot, site: Site): Awaitable<boolean>;
  };
}

export function kindOf({ before, after }: ResourceChange): "added" | "modified" | "removed" {
  if (!before) return "added";
  return after ? "modified" : "removed";
}

export async function bufferOf(content: Content | undefined): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of content?.read() ?? []) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export function textContent(text: string): Content {
  return { bytes: Buffer.byteLength(text), read: () => [Buffer.from(text)] };
}

export function isReserved({ reserved }: Site, path: string): boolean {
  return reserved.some((own) => `${path}/`.startsWith(`${own}/`));
}

/** Where each resource's copy is: a folder for a `directory`, and a file for the others. */
export type Paths<Name extends string = string> = Readonly<Record<Name, string>>;
