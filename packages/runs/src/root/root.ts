import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { digestOf, freezeJson, type Json } from "@sprag/core";
import type { State } from "../ledger/records.js";
import type {
  Awaitable,
  Flaw,
  Paths,
  ResourceChange,
  ResourceProvider,
  Site,
} from "../resources/resource.js";
import { remove, syncToDisk, tidying } from "../system/disk.js";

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
  readonly members: readonly Member[];

  constructor(
    folder: string,
    resources: Readonly<Record<string, ResourceProvider>>,
    keepOut: readonly string[],
  ) {
    this.folder = realpathSync(folder);
    const reserved = [this.folder, ...keepOut.flatMap(realPathsOf)];
    this.members = Object.entries(resources).map(([name, resource]) => {
      const site = { folder: join(this.folder, "resources", name), reserved };
      mkdirSync(site.folder, { recursive: true, mode: 0o700 });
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
    mkdirSync(join(this.folder, "work"), { recursive: true, mode: 0o700 });
    return join(this.folder, "work", randomUUID());
  }

  /** Gives `work` a copy of a state, or of one resource of it, and then discards whatever is left of that. */
  async withCopy<T>(state: State, work: (copy: Copy) => Awaitable<T>, only?: string): Promise<T> {
    const copy = this.copyAt(this.newPath());
    mkdirSync(copy.folder);
    try {
      for (const { name, resource, site } of this.members)
        if ((only ?? name) === name)
          await resource.fork(snapshotIn(state, name), join(copy.folder, name), site);
      return await work(copy);
    } finally {
      await this.discard(copy);
    }
  }

  async seal(copy: Copy, base: State): Promise<{ sealed: State; flaws: (Flaw & { resource: string })[] }> {
    const flaws: (Flaw & { resource: string })[] = [];
    const sealed = await this.gather(async ({ name, resource, site }) => {
      const found = await resource.seal(join(copy.folder, name), snapshotIn(base, name), site);
      for (const flaw of found.flaws ?? []) flaws.push({ ...flaw, resource: name });
      return found.snapshot;
    });
    return { sealed, flaws };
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
    const work = join(this.folder, "work");
    return existsSync(work) ? readdirSync(work).map((name) => this.copyAt(join(work, name))) : [];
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
