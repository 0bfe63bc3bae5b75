import { isUtf8 } from "node:buffer";
import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { A_COUNT, A_FLAG, A_PATH, checkOptions, SpragError } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import { structuredPatch } from "diff";
import { mainFolder } from "./contract/compile.js";
import { redact } from "./contract/secrets.js";
import { RunBook } from "./ledger/book.js";
import type { State } from "./ledger/records.js";
import { listRuns, type Run, type RunFilter, type RunPage } from "./ledger/view.js";
import { projectOf } from "./resources/copies/project.js";
import { directory } from "./resources/directory/index.js";
import { storedRepository } from "./resources/git/index.js";
import { storedObject } from "./resources/http-object.js";
import { jsonDocument } from "./resources/json-document.js";
import { bufferOf, kindOf, type ResourceChange, type ResourceProvider } from "./resources/resource.js";
import { sqliteFile } from "./resources/sqlite-file.js";
import { importsSince } from "./rollback.js";
import { collect } from "./root/collect.js";
import { type Member, Root, snapshotIn } from "./root/root.js";
import { inTurn, isIdle, sharing } from "./system/lock.js";
import { checkMarker, readMarker } from "./system/marker.js";

/** One change of a run, for a person or a model to read. Secrets are redacted. */
export interface RunChange {
  readonly resource: string;
  readonly path: string;
  readonly kind: "added" | "modified" | "removed";
  /** Where its type or mode changed: `file 644 -> file 755`. */
  readonly form?: string;
  /** Unified hunks. There are none for binary content, past 1 MiB, or once a diff has 8 MiB of them. */
  readonly patch?: string;
}

export interface ExportOptions<Name extends string = string> {
  /** It is the only resource, or else the only `gitRepository` or `directory`, unless set. */
  readonly resource?: Name;
  /** It is the canonical one unless set. */
  readonly version?: number;
  /** A run whose candidate to export instead, promoted or not. */
  readonly run?: string;
  /** Writes what runs changed into a folder that holds an older version, such as the one that was imported. */
  readonly update?: boolean;
  /** In an update, a file whose own changes conflict stays as it is. */
  readonly keepMine?: boolean;
}

export type ApplyOptions<Name extends string = string> = Pick<ExportOptions<Name>, "resource" | "keepMine">;

export interface Applied {
  /** The project's folder. */
  readonly path: string;
  /** Whether its current branch took the run's commits. Otherwise only its files changed. */
  readonly committed: boolean;
}

/** What can be asked of a root without its contract or its tools. Each method throws `not_found` for an unknown run. */
export interface Archive<Name extends string = string> {
  get(id: string): Promise<Run>;
  /** A page of this root's runs, newest first. */
  list(filter?: Pick<RunFilter, "before" | "limit">): Promise<RunPage>;
  /** Whether a run is `open` though its process has gone. While anything else is at work in the root, it says no. */
  hasDied(id: string): Promise<boolean>;
  /** What a run changed. @throws SpragError `not_found` once its files are gone. */
  diff(id: string): Promise<RunChange[]>;
  /**
   * Copies one resource to a path that is new, or an empty folder.
   *
   * @throws SpragError `invalid_argument`, `not_found`, or `not_completed` where an update would overwrite an edit.
   */
  export(path: string, options?: ExportOptions<Name>): Promise<void>;
  /**
   * Merges a promoted run, with those before it, into the project's working folder.
   *
   * @throws SpragError `not_completed`, with nothing changed, if that conflicts.
   */
  apply(id: string, options?: ApplyOptions<Name>): Promise<Applied>;
  /** Gives up a run that was not promoted. Its record and receipt stay. @throws SpragError `run_closed` */
  discard(id: string): Promise<void>;
  /**
   * Deletes the files of the runs that have been erased or have lost their process, and gives their ids. While anything
   * else is at work in the root, it does nothing and gives `undefined`.
   */
  deleteErased(): Promise<string[] | undefined>;
}

const MAX_SIDE_BYTES = 1024 * 1024;
const MAX_PATCHES_BYTES = 8 * 1024 * 1024;
const MAX_EDITS = 2000;
const KEEP_ALL = {
  versions: Number.POSITIVE_INFINITY,
  quarantineMs: Number.POSITIVE_INFINITY,
  maxRepairs: 0,
};

async function patchOf({ before, after }: ResourceChange): Promise<string | undefined> {
  if (Math.max(before?.bytes ?? 0, after?.bytes ?? 0) > MAX_SIDE_BYTES) return undefined;
  const sides = [await bufferOf(before), await bufferOf(after)];
  if (sides.some((side) => side.includes(0) || !isUtf8(side))) return undefined;
  const [old = "", now = ""] = sides.map((side) => redact(side.toString()));
  const linesOf = (text: string, sign: string) => text.split("\n").map((line) => sign + line);
  // Finding the fewest edits takes quadratic time, so a rewrite is shown whole.
  const hunks = structuredPatch("", "", old, now, "", "", { context: 3, maxEditLength: MAX_EDITS })?.hunks;
  const lines = hunks?.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]) ?? ["@@ rewritten @@", ...(before ? linesOf(old, "-") : []), ...(after ? linesOf(now, "+") : [])];
  return lines.join("\n");
}

function memberFor({ members }: Root, wanted: string | undefined): Member {
  const kinds = Object.fromEntries(members.map(({ name, resource }) => [name, resource.kind]));
  const usual = kinds[mainFolder(kinds) ?? ""];
  const found = members.filter(({ name, resource }) =>
    wanted === undefined ? members.length === 1 || resource.kind === usual : name === wanted,
  );
  if (found.length === 1) return found[0] as Member;
  throw new SpragError(
    "invalid_argument",
    `Name one resource: ${members.map(({ name }) => name).join(", ")}.`,
  );
}

/** @throws SpragError `not_found` */
export function keptVersion(versions: ReadonlyMap<number, State>, version: number): State {
  const state = versions.get(version);
  if (state) return state;
  const kept = [...versions.keys()].sort((a, b) => a - b).join(", ");
  throw new SpragError("not_found", `There is no version ${version} among those that are kept: ${kept}.`);
}

export function archiveOf(firewall: Firewall, root: Root, book: RunBook): Archive {
  const list: Archive["list"] = (filter) =>
    listRuns(firewall, { ...filter, scope: book.scope, root: book.id });

  async function workOf(id: string): Promise<{ start: State; sealed: State }> {
    const { start, sealed, kept, erased } = await book.record(id);
    if (erased) throw new SpragError("not_found", `The run ${id} has no files: it has been erased.`);
    if (sealed && kept) return { start, sealed };
    throw new SpragError(
      "not_found",
      `The run ${id} has no files: ${kept ? "it is not sealed" : "they are no longer kept"}.`,
    );
  }

  async function diff(id: string): Promise<RunChange[]> {
    const { start, sealed } = await workOf(id);
    const differences: RunChange[] = [];
    let room = MAX_PATCHES_BYTES;
    for await (const [resource, change] of root.changes(start, sealed)) {
      const [old, now] = [change.before?.form, change.after?.form];
      const patch = room > 0 ? await patchOf(change) : undefined;
      room -= patch?.length ?? 0;
      differences.push({
        resource,
        path: redact(change.path),
        kind: kindOf(change),
        ...(old !== now && { form: [old, now].filter(Boolean).join(" -> ") }),
        ...(patch !== undefined && { patch }),
      });
    }
    return differences;
  }

  /** Merges a version into a folder that exists. */
  async function update(
    member: Member,
    folder: string,
    state: State,
    terms: { keepMine?: boolean; run?: string },
  ) {
    const { name, resource, site } = member;
    const { files } = resource;
    if (!files || !statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new SpragError(
        "invalid_argument",
        `Only a directory or a repository is updated, in a folder that exists. Export ${name} to a new path.`,
      );
    return inTurn(root.folder, "project", async () => {
      const now = await book.root();
      const [target = null, canonical = null, origin = null, ...versions] = [
        state,
        now,
        now.origin,
        ...(await book.versions()).values(),
      ].map((one) => snapshotIn(one, name));
      return files.update(
        { folder, target, canonical, origin, versions, keepMine: terms.keepMine, run: terms.run },
        site,
      );
    });
  }

  async function apply(id: string, options: ApplyOptions = {}): Promise<Applied> {
    checkOptions("apply", options, { resource: A_PATH, keepMine: A_FLAG });
    const { disposition } = await book.record(id);
    if (disposition !== "promoted")
      throw new SpragError(
        "not_completed",
        `The run ${id} is ${disposition}. Only a promoted run is applied.`,
      );
    const member = memberFor(root, options.resource);
    const path = member.resource.files?.from ?? projectOf(member.site.folder)?.from;
    if (path === undefined)
      throw new SpragError("invalid_argument", `${member.name} follows no project. Export it with --update.`);
    return { path, ...(await update(member, path, (await workOf(id)).sealed, { ...options, run: id })) };
  }

  async function exportTo(path: string, options: ExportOptions = {}): Promise<void> {
    checkOptions("export", { path }, { path: A_PATH }, ["path"]);
    checkOptions("export", options, {
      resource: A_PATH,
      version: A_COUNT,
      run: A_PATH,
      update: A_FLAG,
      keepMine: A_FLAG,
    });
    const refuse = (message: string) => new SpragError("invalid_argument", message);
    if (options.run !== undefined && (options.version !== undefined || options.update))
      throw refuse("A run's candidate is exported to a new path, with no version or update.");
    const member = memberFor(root, options.resource);
    const { name, resource, site } = member;
    const version = options.version ?? (await book.root()).version;
    const versions = await book.versions();
    const state =
      options.run === undefined ? keptVersion(versions, version) : (await workOf(options.run)).sealed;
    const project = projectOf(site.folder);
    const isFollowed =
      project?.kind === "directory" && existsSync(path) && realpathSync(path) === project.from;
    if (options.update && isFollowed && (await importsSince(list, version)).length > 0)
      throw new SpragError(
        "not_completed",
        `Nothing was written, because that would undo your own changes since version ${version}. Roll back to it, which keeps them, and then update.`,
      );
    if (options.update) return void (await update(member, path, state, options));
    const isFolder = resource.files && statSync(path, { throwIfNoEntry: false })?.isDirectory();
    if (isFolder ? readdirSync(path).length > 0 : existsSync(path))
      throw refuse(`${path} is in the way. Name a new path, or update the folder.`);
    mkdirSync(dirname(path), { recursive: true });
    if (resource.files) {
      await resource.files.write(snapshotIn(state, name), path, options.run === undefined, site);
    } else {
      await root.withCopy(
        state,
        ({ paths }) => {
          if (!existsSync(paths[name] as string))
            throw new SpragError("not_found", `${name} has no content there.`);
          cpSync(paths[name] as string, path, { recursive: true, verbatimSymlinks: true });
        },
        { only: name },
      );
    }
  }

  /** A run holds the root's lock for as long as it is open, and the system drops that with its process. */
  async function hasDied(id: string): Promise<boolean> {
    const isOpen = async () => (await book.record(id)).disposition === "open";
    // The lock is let go at once, so that two who ask do not take each other for a run.
    return (await isOpen()) && isIdle(root.folder) && isOpen();
  }

  return {
    hasDied,
    get: (id) => book.show(id),
    list,
    diff: (id) => sharing(root.folder, () => diff(id)),
    export: (path, options) => sharing(root.folder, () => exportTo(path, options)),
    apply: (id, options) => sharing(root.folder, () => apply(id, options)),
    discard: (id) => book.discard(id),
    deleteErased: () => collect(root, book, KEEP_ALL, false),
  };
}

const READERS = new Map<string, () => ResourceProvider>([
  ["directory", directory],
  ["gitRepository", storedRepository],
  ["sqliteFile", sqliteFile],
  ["jsonDocument", jsonDocument],
  ["httpObject", () => storedObject(0)],
]);

/**
 * Opens a root that exists, for a process that has neither its contract nor its resources' options. It promotes and
 * delivers nothing.
 *
 * @example
 * const changes = await (await openArchive(firewall, "state")).diff(run.id);
 *
 * @throws SpragError `wrong_root`, or `resource_unavailable` for a resource of a kind that is not built in.
 */
export async function openArchive(firewall: Firewall, folder: string): Promise<Archive> {
  const marker = readMarker(folder);
  checkMarker(folder, marker, firewall.ledgerId, marker.scope);
  const book = new RunBook(firewall, marker.scope, [], () => marker.id);
  const resources = Object.entries((await book.root()).kinds).map(([name, kind]) => {
    const reader = READERS.get(kind);
    if (reader) return [name, reader()] as const;
    throw new SpragError(
      "resource_unavailable",
      `${name} is a ${kind}, which only its own provider reads. Use openRuns.`,
    );
  });
  return archiveOf(
    firewall,
    new Root(folder, Object.fromEntries(resources), { keepOut: book.ledgerFiles }),
    book,
  );
}
