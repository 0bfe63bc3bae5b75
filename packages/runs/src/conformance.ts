import assert from "node:assert/strict";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { A_FUNCTION, checkOptions, freezeJson } from "@sprag/core";
import {
  type Awaitable,
  bufferOf,
  type Merged,
  type ResourceChange,
  type ResourceProvider,
  type Site,
} from "./resources/resource.js";
import { remove } from "./system/disk.js";

/** How the suite makes a provider, and works on its copies. */
export interface ConformanceSubject {
  /** A new provider. Within one case, each must reach the same remote state, as one in another process would. */
  resource(): Awaitable<ResourceProvider<unknown>>;
  /** Makes a copy hold `value`, a short word, in place of any earlier one. It should write in place, as a tool would. */
  write(path: string, value: string): unknown;
  /** What `write` left in a copy. */
  read(path: string): Awaitable<string | undefined>;
}

export interface ConformanceCase {
  readonly name: string;
  /** Rejects with an assertion's error where the provider breaks a rule. */
  run(): Promise<void>;
}

/** One provider on an empty site. */
class Trial {
  #copies = 0;

  constructor(
    readonly subject: ConformanceSubject,
    public resource: ResourceProvider<unknown>,
    readonly site: Site,
    readonly origin: unknown,
  ) {}

  async fork(snapshot: unknown): Promise<string> {
    const folder = join(dirname(this.site.folder), `copy-${++this.#copies}`);
    mkdirSync(folder);
    await this.resource.fork(snapshot, join(folder, "it"), this.site);
    return join(folder, "it");
  }

  /** Through JSON, as the ledger keeps it. */
  async seal(path: string, base: unknown): Promise<unknown> {
    const { snapshot, flaws = [] } = await this.resource.seal(path, base, this.site);
    assert.deepEqual(flaws, [], "A sound copy must have no flaws.");
    return freezeJson(snapshot);
  }

  async version(value: string, base: unknown = this.origin): Promise<unknown> {
    const path = await this.fork(base);
    await this.subject.write(path, value);
    const snapshot = await this.seal(path, base);
    await this.resource.discard(path, this.site);
    return snapshot;
  }

  async holds(snapshot: unknown, value: string): Promise<void> {
    const path = await this.fork(snapshot);
    assert.equal(await this.subject.read(path), value, "A fork must hold what was sealed.");
    await this.resource.discard(path, this.site);
  }

  same(a: unknown, b: unknown): boolean {
    return this.resource.fingerprint(a) === this.resource.fingerprint(b);
  }

  async changes(
    before: unknown,
    after: unknown,
  ): Promise<{ path: string; before?: string; after?: string }[]> {
    const text = async (side: ResourceChange["after"]) => {
      if (!side) return undefined;
      const content = await bufferOf(side);
      assert.equal(side.bytes, content.length, "bytes must be the length of what read() gives.");
      return content.toString();
    };
    const found = [];
    for await (const change of this.resource.diff(before, after, this.site))
      found.push({ path: change.path, before: await text(change.before), after: await text(change.after) });
    return found;
  }
}

/** Each plain file at or beneath a path. */
function filesAt(path: string): string[] {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return readdirSync(path).flatMap((name) => filesAt(join(path, name)));
  return stats?.isFile() ? [path] : [];
}

const RULES: Readonly<Record<string, (trial: Trial) => Promise<void>>> = {
  async "a fork holds what was sealed"(trial) {
    const first = await trial.version("apple");
    await trial.holds(await trial.version("pearl", first), "pearl");
    await trial.holds(first, "apple");
  },

  async "an untouched copy keeps its fingerprint, and has no changes"(trial) {
    for (const base of [trial.origin, await trial.version("apple")]) {
      const again = await trial.seal(await trial.fork(base), base);
      assert.ok(trial.same(base, again), "The fingerprint moved.");
      assert.deepEqual(await trial.changes(base, again), []);
    }
  },

  async "a fingerprint follows content"(trial) {
    const apple = await trial.version("apple");
    assert.equal(typeof trial.resource.fingerprint(apple), "string");
    assert.ok(trial.same(apple, await trial.version("apple")), "Equal content must have one fingerprint.");
    assert.ok(!trial.same(apple, await trial.version("pearl", apple)), "Different content must have two.");
  },

  async "a write to a copy reaches no snapshot and no other copy"(trial) {
    const apple = await trial.version("apple");
    const [one, other] = [await trial.fork(apple), await trial.fork(apple)];
    for (const file of filesAt(one)) assert.equal(lstatSync(file).nlink, 1, `${file} is a hard link.`);
    await trial.subject.write(one, "pearl");
    assert.equal(await trial.subject.read(other), "apple");
    await trial.holds(apple, "apple");
  },

  async "a write after the seal changes nothing, then or in a later fork"(trial) {
    const path = await trial.fork(trial.origin);
    await trial.subject.write(path, "apple");
    const apple = await trial.seal(path, trial.origin);
    assert.equal(await trial.subject.read(path), "apple", "A seal must leave the copy as it is.");
    await trial.subject.write(path, "pearl");
    await trial.holds(apple, "apple");
    await trial.resource.discard(path, trial.site);
    await trial.holds(apple, "apple");
  },

  async "a copy can be sealed again, and after its folder is renamed"(trial) {
    const path = await trial.fork(await trial.version("apple"));
    const apple = await trial.seal(path, trial.origin);
    const moved = join(dirname(trial.site.folder), "moved");
    renameSync(dirname(path), moved);
    await trial.subject.write(join(moved, "it"), "pearl");
    await trial.holds(await trial.seal(join(moved, "it"), apple), "pearl");
  },

  async "a diff shows what went and what came"(trial) {
    const apple = await trial.version("apple");
    const pearl = await trial.version("pearl", apple);
    const changes = await trial.changes(apple, pearl);
    assert.ok(
      changes.some(({ before }) => before?.includes("apple")),
      "No change shows the old value.",
    );
    assert.ok(
      changes.some(({ after }) => after?.includes("pearl")),
      "No change shows the new value.",
    );
    const all = await trial.changes(null, pearl);
    assert.ok(
      all.every(({ before }) => before === undefined),
      "From null, everything is added.",
    );
    assert.ok(
      all.some(({ after }) => after?.includes("pearl")),
      "From null, everything is listed.",
    );
  },

  async "a discarded copy is gone, and discarding twice is harmless"(trial) {
    const apple = await trial.version("apple");
    const path = await trial.fork(apple);
    await trial.resource.discard(path, trial.site);
    assert.ok(!existsSync(path), "The copy is still there.");
    await trial.resource.discard(path, trial.site);
    await trial.holds(apple, "apple");
  },

  async "another instance of the provider reads the same snapshots"(trial) {
    const apple = await trial.version("apple");
    const fingerprint = trial.resource.fingerprint(apple);
    trial.resource = await trial.subject.resource();
    assert.equal(trial.resource.fingerprint(apple), fingerprint);
    await trial.holds(apple, "apple");
  },

  async "runs that work at once stay apart"(trial) {
    const values = ["apple", "pearl", "cedar"];
    const snapshots = await Promise.all(values.map((value) => trial.version(value)));
    for (const [index, value] of values.entries()) await trial.holds(snapshots[index], value);
  },

  async "a merge, if there is one, takes the side that has changed"(trial) {
    const { resource, site } = trial;
    if (!resource.merge) return;
    const base = await trial.version("apple");
    const changed = await trial.version("pearl", base);
    for (const sides of [
      { base, ours: base, theirs: changed },
      { base, ours: changed, theirs: base },
    ]) {
      const merged: Merged<unknown> = await resource.merge(sides, site);
      assert.deepEqual(merged.conflicts ?? [], [], "One side's change is no conflict.");
      await trial.holds(freezeJson(merged.snapshot), "pearl");
    }
    const { conflicts = [] } = await resource.merge(
      { base, ours: changed, theirs: await trial.version("cedar", base) },
      site,
    );
    assert.ok(conflicts.length > 0, "Two different values must conflict.");
  },

  async "a sweep keeps every live snapshot"(trial) {
    const apple = await trial.version("apple");
    const cedar = await trial.version("cedar", await trial.version("pearl", apple));
    await trial.resource.sweep?.([trial.origin, apple, cedar], trial.site);
    await trial.holds(apple, "apple");
    await trial.holds(cedar, "cedar");
    await trial.holds(await trial.version("pearl", apple), "pearl");
  },

  async "remote state, if there is any, changes only by a push from what it holds"(trial) {
    const { site, resource } = trial;
    if (!resource.remote) return;
    const start = await resource.remote.pull(site);
    const [ours, theirs] = [await trial.version("remote", start), await trial.version("rivals", start)];
    assert.deepEqual(await resource.remote.pull(site), start, "A seal must not write to remote state.");
    assert.equal(await resource.remote.push(start, ours, site), true);
    assert.equal(await resource.remote.push(start, ours, site), true, "A push must bear repeating.");
    assert.equal(await resource.remote.push(start, theirs, site), false, "A stale push must be refused.");
    await trial.holds(await resource.remote.pull(site), "remote");
  },
};

/**
 * The rules that every provider must keep, as cases for any test runner. Each works in a temporary folder of its own.
 * They cannot show that a seal is durable.
 *
 * @example
 * const cases = resourceConformance({
 *   resource: () => myProvider(),
 *   write: (path, value) => writeFile(path, value),
 *   read: (path) => readFile(path, "utf8"),
 * });
 * for (const { name, run } of cases) test(name, run);
 *
 * @throws SpragError `invalid_argument`
 */
export function resourceConformance(subject: ConformanceSubject): ConformanceCase[] {
  const fields = { resource: A_FUNCTION, write: A_FUNCTION, read: A_FUNCTION };
  checkOptions("resourceConformance", subject, fields, Object.keys(fields));
  return Object.entries(RULES).map(([name, rule]) => ({
    name,
    async run() {
      const root = realpathSync(mkdtempSync(join(tmpdir(), "sprag-conformance-")));
      try {
        const site = { folder: join(root, "site"), reserved: [root] };
        mkdirSync(site.folder);
        const resource = await subject.resource();
        await rule(new Trial(subject, resource, site, freezeJson(await resource.create(site))));
      } finally {
        remove(root);
      }
    },
  }));
}
