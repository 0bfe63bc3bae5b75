import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { digestOf, freezeJson, type Json } from "@sprag/core";
import type { State } from "../ledger/records.js";
import { projectOf } from "../resources/copies/project.js";
import type {
  Awaitable,
  Flaw,
  Paths,
  ResourceChange,
  ResourceProvider,
  Site,
} from "../resources/resource.js";
import { type CommandOptions, type CommandResult, runCommand } from "../system/command.js";
import { remove, syncToDisk, tidying } from "../system/disk.js";
import { type Isolation, runIsolated, seenInside } from "../system/isolation.js";
import { removeOrphans, workAreaOf } from "./work-area.js";

/** A resource in its place. */
export interface Member {
  readonly name: string;
  readonly resource: ResourceProvider;
  readonly site: Site;
}

/** A folder with a working copy of each resource. */
export interface Copy {
  readonly folder: string;
  readonly paths: Paths;
}

/** A copy that is at work. */
export interface LiveCopy extends Copy {
  /** Runs a command on it, isolated if the copy is. */
  run(argv: readonly string[], options: CommandOptions): Promise<CommandResult>;
}

export interface RootOptions {
  /** Files that no resource imports, and that nothing isolated sees. */
  readonly keepOut: readonly string[];
  readonly progress?: (message: string) => void;
  readonly allowsSecret?: (resource: string, path: string) => boolean;
}

export const labelOf = (resource: string, path?: string): string => (path ? `${resource}/${path}` : resource);

export const siteFolder = (root: string, name: string): string => join(root, "resources", name);

export const snapshotIn = (state: State, name: string): Json => state.snapshots[name] as Json;

/** Where a file is or would be, and where it leads if it is a link. */
function realPathsOf(path: string): string[] {
  if (!existsSync(dirname(path))) return [];
  const place = join(realpathSync(dirname(path)), basename(path));
  return existsSync(place) ? [place, realpathSync(place)] : [place];
}

/** A root folder's resources, acted on together. */
export class Root {
  readonly folder: string;
  /** Where its working copies are. */
  readonly area: string;
  readonly members: readonly Member[];
  /** The real paths of what is Sprag's own. */
  readonly reserved: readonly string[];
  readonly progress: RootOptions["progress"];
  readonly #projects: readonly string[];

  constructor(
    folder: string,
    resources: Readonly<Record<string, ResourceProvider>>,
    { keepOut, progress, allowsSecret }: RootOptions,
  ) {
    this.folder = realpathSync(folder);
    this.#projects = Object.entries(resources)
      .flatMap(([name, { files }]) => files?.from ?? projectOf(siteFolder(this.folder, name))?.from ?? [])
      .filter(existsSync)
      .map((path) => realpathSync(path));
    this.area = workAreaOf(this.folder, this.#projects);
    this.reserved = [...new Set([this.folder, this.area, ...keepOut.flatMap(realPathsOf)])];
    this.progress = progress;
    this.members = Object.entries(resources).map(([name, resource]) => {
      const site = {
        folder: siteFolder(this.folder, name),
        cache: siteFolder(this.area, name),
        reserved: this.reserved,
        progress,
        allowsSecret: (path: string) => allowsSecret?.(name, path) ?? false,
      };
      for (const made of [site.folder, site.cache]) mkdirSync(made, { recursive: true, mode: 0o700 });
      return { name, resource, site };
    });
  }

  /** One snapshot of each resource, under one fingerprint. */
  async gather(snapshotOf: (member: Member) => Awaitable<Json>): Promise<State> {
    const snapshots: Record<string, Json> = {};
    const prints: Record<string, readonly string[]> = {};
    for (const member of this.members) {
      const snapshot = freezeJson(await snapshotOf(member));
      snapshots[member.name] = snapshot;
      prints[member.name] = [member.resource.kind, member.resource.fingerprint(snapshot)];
    }
    return { snapshots, fingerprint: digestOf(prints) };
  }

  async create(): Promise<State> {
    const state = await this.gather(({ resource, site }) => resource.create(site));
    for (const { site } of this.members) syncToDisk(site.folder);
    syncToDisk(join(this.folder, "resources"));
    syncToDisk(this.folder);
    return state;
  }

  copyAt(folder: string): Copy {
    return {
      folder,
      paths: Object.freeze(Object.fromEntries(this.members.map(({ name }) => [name, join(folder, name)]))),
    };
  }

  /** A path that no copy has had, so that a write which was meant for an earlier one lands nowhere. */
  newPath(): string {
    // The root's own folder of this name says that it has been used, wherever the copies are.
    for (const top of [this.folder, this.area])
      mkdirSync(join(top, "work"), { recursive: true, mode: 0o700 });
    return join(this.area, "work", randomUUID());
  }

  /** Gives `work` a copy of a state, or of `only` one resource of it, and then discards whatever is left of that. */
  async withCopy<T>(
    state: State,
    work: (copy: LiveCopy) => Awaitable<T>,
    { only, isolation }: { readonly only?: string; readonly isolation?: Isolation } = {},
  ): Promise<T> {
    const copy = this.copyAt(this.newPath());
    const { folder } = copy;
    const members = this.members.filter(({ name }) => (only ?? name) === name);
    const seenAt = isolation && ((path: string) => seenInside(folder, path));
    mkdirSync(folder);
    try {
      for (const { name, resource, site } of members)
        await resource.fork(snapshotIn(state, name), join(folder, name), { ...site, seenAt });
      if (!isolation) return await work({ ...copy, run: runCommand });
      const borrowed = members.flatMap(({ resource, site }) => resource.files?.borrows?.(site) ?? []);
      const sandbox = { ...isolation, secret: this.reserved, projects: this.#projects, borrowed };
      return await work({ ...copy, run: (argv, options) => runIsolated(sandbox, folder, argv, options) });
    } finally {
      await this.discard(copy);
    }
  }

  /** `ignored` are the paths that were changed and that no version holds, each as `resource/path`. */
  async seal(copy: Copy, base: State) {
    const flaws: (Flaw & { resource: string })[] = [];
    const ignored: string[] = [];
    const sealed = await this.gather(async ({ name, resource, site }) => {
      const found = await resource.seal(join(copy.folder, name), snapshotIn(base, name), site);
      for (const flaw of found.flaws ?? []) flaws.push({ ...flaw, resource: name });
      for (const path of found.ignored ?? []) ignored.push(labelOf(name, path));
      return found.snapshot;
    });
    return { sealed, flaws, ignored };
  }

  async *changes(
    before: State | null,
    after: State,
  ): AsyncGenerator<readonly [resource: string, ResourceChange]> {
    for (const { name, resource, site } of this.members)
      for await (const change of resource.diff(
        before && snapshotIn(before, name),
        snapshotIn(after, name),
        site,
      ))
        yield [name, change];
  }

  async discard({ folder }: Copy): Promise<void> {
    if (!existsSync(folder)) return;
    for (const { name, resource, site } of this.members)
      await tidying("A working copy", () => resource.discard(join(folder, name), site));
    await tidying("A working copy", () => remove(folder));
  }

  /** The copies that dead processes have left, if nothing is at work. */
  leftovers(): Copy[] {
    return [...new Set([this.folder, this.area])]
      .map((top) => join(top, "work"))
      .filter(existsSync)
      .flatMap((work) => readdirSync(work).map((name) => this.copyAt(join(work, name))));
  }

  /** Removes the work areas of other roots that no longer exist. */
  removeOrphans(): void {
    if (this.area !== this.folder) removeOrphans(this.area);
  }

  async sweep(live: readonly State[], thorough: boolean): Promise<void> {
    for (const { name, resource, site } of this.members)
      await resource.sweep?.(
        live.map((state) => snapshotIn(state, name)),
        site,
        thorough,
      );
  }
}
