import type { Json } from "@sprag/core";
import { isWithin } from "../system/disk.js";

export type Awaitable<T> = T | Promise<T>;
export type Sequence<T> = Iterable<T> | AsyncIterable<T>;

/** Where a provider keeps what it seals. Several processes may use one site at once. */
export interface Site {
  /** A folder of its own, which exists. */
  readonly folder: string;
  /** The real paths of the root, the ledger and its key, which a provider must neither import nor write. */
  readonly reserved: readonly string[];
  /** For what can be made again, on the file system of the working copies. It is `folder` unless set. */
  readonly cache?: string;
  /** Tells the user what a long step is doing. It may be called often. */
  readonly progress?: (message: string) => void;
  /** Whether the contract names this path under `secrets.allow`. */
  readonly allowsSecret?: (path: string) => boolean;
  /** Where a command sees a path of a working copy, if it is isolated. @internal */
  readonly seenAt?: (path: string) => string;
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
  /** The paths that were changed, and that no version holds. */
  readonly ignored?: readonly string[];
}

/** A run's work is `theirs`. It began at `base`, and canonical state is now `ours`. */
export interface MergeSides<Snapshot> {
  readonly base: Snapshot;
  readonly ours: Snapshot;
  readonly theirs: Snapshot;
}

export interface Merged<Snapshot> {
  /** Where there are conflicts, this is what a repair starts from. */
  readonly snapshot: Snapshot;
  readonly conflicts?: readonly Flaw[];
}

/** @internal */
export interface PullTerms<Snapshot> {
  readonly canonical: Snapshot;
  /** Version 0. */
  readonly origin: Snapshot;
  /** Settles each conflict for the project's side. */
  readonly keepMine: boolean | undefined;
}

/** @internal */
export interface Pulled<Snapshot> {
  /** Canonical state with the project's changes. */
  readonly snapshot: Snapshot;
  /** What the project is at, for a person. */
  readonly label?: string;
  /** Called once the snapshot is canonical. */
  readonly record?: () => void;
}

/** @internal */
export interface Replayed<Snapshot> {
  readonly snapshot: Snapshot;
  /** The paths that could not be merged. */
  readonly conflicts: readonly string[];
}

/** @internal */
export interface UpdateTerms<Snapshot> extends PullTerms<Snapshot> {
  readonly folder: string;
  /** The version to bring there. */
  readonly target: Snapshot;
  /** The run that is being applied. An export has none. */
  readonly run?: string;
  /** Every version that is kept. */
  readonly versions: readonly Snapshot[];
}

/** What a resource has if its copy is a folder of the user's files. @internal */
export interface Files<Snapshot> {
  /** The user's folder that it comes from. */
  readonly from: string | undefined;
  /**
   * Merges what the project has changed into canonical state. It changes neither.
   *
   * @throws SpragError `not_completed` if the two conflict.
   */
  pull?(terms: PullTerms<Snapshot>, site: Site): Promise<Pulled<Snapshot>>;
  /** Makes the changes of an import, from `base` to `theirs`, again in `ours`. The result is for `restore`. */
  replay?(
    sides: MergeSides<Snapshot>,
    keepMine: boolean | undefined,
    site: Site,
  ): Promise<Replayed<Snapshot>>;
  /** What a repair of `work` starts from, where the run began at `start`. It is `work` unless set. */
  reopen?(work: Snapshot, start: Snapshot): Snapshot;
  /** An earlier version, as a change of `start`. It is `version` unless set. */
  restore?(version: Snapshot, start: Snapshot, site: Site): Promise<Snapshot>;
  /** Makes a promoted run a branch of the project, and gives its name. It may be called again after a crash. */
  branch?(run: string, snapshot: Snapshot, site: Site): Promise<string>;
  /** What a run's commits added on the way, whether or not it is still there. */
  history?(before: Snapshot, after: Snapshot, site: Site): Sequence<ResourceChange>;
  /** The paths of the cache that a copy reads, and that an isolated one must therefore be shown. */
  borrows?(site: Site): readonly string[];
  /** Writes a snapshot to a path that is new, or an empty folder. */
  write(snapshot: Snapshot, path: string, isAccepted: boolean, site: Site): Promise<void>;
  /**
   * Merges a version into a folder that exists, and says whether that moved its current branch.
   *
   * @throws SpragError `not_completed`, with nothing written.
   */
  update(terms: UpdateTerms<Snapshot>, site: Site): Promise<{ readonly committed: boolean }>;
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
  /** Merges three ways, durably. Without it, a run conflicts if both it and another have changed this resource. */
  merge?(sides: MergeSides<Snapshot>, site: Site): Awaitable<Merged<Snapshot>>;
  /** Takes a working copy away, if it is there. */
  discard(path: string, site: Site): Awaitable<void>;
  /**
   * Deletes whatever no snapshot in `live` needs. Nothing else uses the site meanwhile. Unless the sweep is
   * `thorough`, it may leave what is costly to find.
   */
  sweep?(live: readonly Snapshot[], site: Site, thorough?: boolean): Awaitable<void>;
  /** @internal */
  readonly files?: Files<Snapshot>;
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
  return reserved.some((own) => isWithin(own, path));
}

const SECRET_FILE =
  /(?:^|\/)(?:\.env(?:\.(?!(?:[^/]*\.)?(?:example|sample|template|dist)$)[^/]*)?|\.netrc|sprag\.db(?:\.key|-wal|-shm)?|\.(?:ssh|aws|sprag)\/.+)$/is;

/**
 * Whether a project's file is kept from its runs: it usually holds secrets, and the contract does not name it. Give a
 * folder with a slash at its end, since one that is named .env is a virtual environment.
 */
export function isSecretFile({ allowsSecret }: Site, path: string): boolean {
  return SECRET_FILE.test(path) && !allowsSecret?.(path);
}

/** A conflict of a merge. Its repair starts with both sides between markers, or else with the accepted side. */
export function conflictAt(path: string | undefined, isMarked: boolean): Flaw {
  const fix = isMarked
    ? "A repair finds both changes there between conflict markers, the accepted one first: merge them."
    : "A repair finds one of the two changes there: make it right for both.";
  return { path, message: `It was changed both by this run and by somebody else meanwhile. ${fix}` };
}

/** Where each resource's copy is: a folder for a `directory` or a `gitRepository`, and a file for the others. */
export type Paths<Name extends string = string> = Readonly<Record<Name, string>>;
