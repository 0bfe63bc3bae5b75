import { A_COUNT, A_FUNCTION, checkOptions, durationMs, SpragError, sameJson } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import { type Archive, archiveOf, keptVersion } from "./archive.js";
import type { Candidate } from "./candidate.js";
import { compileContract } from "./contract/compile.js";
import { Evidence } from "./contract/evidence.js";
import { importProjects } from "./importer.js";
import { RunBook, type RunContext } from "./ledger/book.js";
import type { RunFinding, RunRecord, State } from "./ledger/records.js";
import type { Run } from "./ledger/view.js";
import type { Paths, ResourceProvider } from "./resources/resource.js";
import { restoredState } from "./rollback.js";
import { mergeStates } from "./root/merge.js";
import { startingState } from "./root/remote.js";
import { Root, snapshotIn } from "./root/root.js";
import { viewOf } from "./root/views.js";
import { Runner } from "./runner.js";
import {
  checkRunOptions,
  type RepairOptions,
  type RunOptions,
  type RunsOptions,
  settingsOf,
} from "./settings.js";
import { tidying } from "./system/disk.js";
import { proveIsolation } from "./system/isolation.js";
import { inTurn, sharing } from "./system/lock.js";
import { claimFolder, hasBeenUsed } from "./system/marker.js";

export interface Canonical<Name extends string = string> {
  /** It is 0 at first, and rises by one with every promotion. */
  readonly version: number;
  readonly fingerprint: string;
  /** A copy for reading. It lasts until a later version is asked for, and a write to it changes no version. */
  readonly paths: Paths<Name>;
}

/** An open root. It holds nothing open between calls, so there is nothing to close. */
export interface Runs<Name extends string = string> extends Archive<Name> {
  /** The runs that `openRuns` took up again, as `resume` does. */
  readonly resumed: readonly Run[];
  /**
   * Lets `work` change a candidate, and promotes that if it meets the contract. Work that throws, passes its time limit
   * or is aborted is quarantined like any other that fails.
   *
   * @throws SpragError `not_completed` if the project's changes cannot be imported, `invalid_argument`,
   * `invalid_context`, `resource_unavailable` or `store_unavailable`.
   */
  execute(work: (candidate: Candidate<Name>) => unknown, options?: RunOptions): Promise<Run>;
  /**
   * A new run that starts from the candidate of a quarantined run or a conflict, merged with canonical state, with an
   * empty outbox.
   *
   * @throws SpragError `repair_refused` past `maxRepairs`, or when the contract has changed.
   */
  repair(
    id: string,
    work: (candidate: Candidate<Name>, evidence: readonly RunFinding[]) => unknown,
    options?: RepairOptions<Name>,
  ): Promise<Run>;
  /**
   * A run whose candidate is an earlier version, with what the project's user has changed since. The contract and the rules apply, and it makes a new version.
   *
   * @throws SpragError `not_found` for a version that is not kept, or `not_completed` if the user's changes would be lost.
   */
  rollback(version: number, options?: RunOptions): Promise<Run>;
  canonical(): Promise<Canonical<Name>>;
  /** Decides the pending runs that an owner has answered, and makes the calls that are due. It gives those runs. */
  resume(): Promise<Run[]>;
  /**
   * Deletes what retention no longer keeps, and gives the runs that have just expired. While anything else is at work
   * in the root, it does nothing and gives `undefined`.
   */
  collect(): Promise<string[] | undefined>;
}

/** A collection reads every live tree, so its cost is spread over this many runs. */
const RUNS_PER_COLLECTION = 16;

const kindsText = (kinds: object) =>
  Object.entries(kinds)
    .map(([name, kind]) => `${name} (${kind})`)
    .join(", ");

/**
 * Opens a root of transactional runs, and finishes what an earlier process left undone.
 *
 * @example
 * const runs = await openRuns(firewall, {
 *   root: "state",
 *   resources: { workspace: directory() },
 *   contract: { protectedPaths: ["AGENTS.md"] },
 * });
 * const run = await runs.execute(({ paths }) => writeFile(join(paths.workspace, "notes.md"), "Done."));
 *
 * @throws SpragError `invalid_argument`, `invalid_contract`, `wrong_root`, `resource_unavailable` or
 * `store_unavailable`.
 */
export async function openRuns<Name extends string>(
  firewall: Firewall,
  options: RunsOptions<Name>,
): Promise<Runs<Name>> {
  const { limitMs, retention } = settingsOf(options);
  const { scope = "default", tools } = options;
  const resources = options.resources as Readonly<Record<string, ResourceProvider>>;
  const kinds = Object.fromEntries(Object.entries(resources).map(([name, { kind }]) => [name, kind]));
  const contract = await compileContract(options.contract === undefined ? {} : options.contract, kinds);
  const book = new RunBook(firewall, scope, tools, (ledger) => claimFolder(options.root, ledger, scope).id);
  const checkKinds = (known: object) => {
    if (sameJson(known, kinds)) return;
    const message = `${options.root} holds ${kindsText(known)}, not ${kindsText(kinds)}. Use those, or a new root.`;
    throw new SpragError("wrong_root", message);
  };
  const wasUsed = hasBeenUsed(options.root);
  const known = await book.find();
  if (known) checkKinds(known.kinds);
  // To start again from version 0 would leave all its content to the next collection.
  else if (wasUsed)
    throw new SpragError(
      "wrong_root",
      `The ledger has no record of ${options.root}. Restore a later backup of it.`,
    );
  const root = new Root(options.root, resources, {
    keepOut: [...book.ledgerFiles, ...(options.keepOut ?? [])],
    progress: options.onProgress,
    allowsSecret: contract.allowsSecret,
  });
  const { isolate = false } = options;
  const isolation = isolate
    ? await proveIsolation(isolate === true ? {} : isolate, root.reserved)
    : undefined;
  const found = async () => (await book.find()) ?? book.found(kinds, await root.create());
  if (!known) checkKinds((await sharing(root.folder, () => inTurn(root.folder, "project", found))).kinds);

  const runner = new Runner(root, book, contract, retention);
  const tidy = () => tidying("Expired work", () => runner.collect(false));
  const resumed = await runner.resume();
  await tidy();

  let ended = 0;
  /** Calls wait for no lock: a slow tool must not hold up a collection. */
  async function conduct(label: string, given: RunOptions, steps: () => Promise<RunRecord>): Promise<Run> {
    checkRunOptions(label, given);
    const { id } = await sharing(root.folder, steps);
    await book.deliver(id);
    if (++ended % RUNS_PER_COLLECTION === 0) await tidy();
    return book.show(id);
  }

  /** What a run begins with, once the project's changes are in. */
  async function prepare(context: RunContext, { keepMine }: RunOptions) {
    const project = await importProjects(root, book, runner, { context, keepMine });
    const canonical = await book.root();
    const start = await startingState(root, book, canonical);
    return { canonical, opening: { contract: contract.identity, start, project, isolation } };
  }

  async function begin(given: RunOptions): Promise<RunRecord> {
    const { mission, actor, facts } = given;
    const { canonical, opening } = await prepare({ mission, actor, facts }, given);
    return book.begin(canonical, opening, { mission, actor, facts });
  }

  /** Opens a repair, and gives what its candidate holds at first and what there is to mend. */
  async function beginRepair(id: string, reset: readonly string[], given: RunOptions) {
    if (!Array.isArray(reset) || reset.some((name) => !Object.hasOwn(kinds, name)))
      throw new SpragError("invalid_argument", `reset must list some of: ${Object.keys(kinds).join(", ")}.`);
    const { maxRepairs } = retention;
    const parent = await book.repairable(id, { contract: contract.identity, maxRepairs });
    const { mission = parent.mission, actor = parent.actor, facts = parent.facts } = given;
    const { canonical, opening } = await prepare({ mission, actor, facts }, given);
    const { start } = opening;
    // What an isolated agent wrote is not run outside for want of a flag.
    const inherited =
      isolation ?? (parent.isolation && (await proveIsolation(parent.isolation, root.reserved)));
    const terms = { ...opening, isolation: inherited, maxRepairs };
    const run = await book.beginRepair(id, canonical, terms, { mission, actor, facts });

    const { sealed = parent.start } = parent;
    const theirs = await root.gather(({ name }) =>
      snapshotIn(reset.includes(name) ? parent.start : sealed, name),
    );
    const { merged, conflicts } = await mergeStates(root, {
      base: parent.start,
      ours: start,
      theirs,
    });
    const from = await root.gather(({ name, resource }) => {
      const work = snapshotIn(merged, name);
      return resource.files?.reopen?.(work, snapshotIn(start, name)) ?? work;
    });
    const evidence = new Evidence();
    const isNews = ({ message }: RunFinding) => !parent.evidence.some((old) => old.message === message);
    for (const conflict of conflicts.filter(isNews)) evidence.add(conflict);
    return { run, from, evidence: [...parent.evidence, ...evidence.findings] };
  }

  async function work(
    run: RunRecord,
    from: State,
    task: (candidate: Candidate) => unknown,
    given: RunOptions,
  ) {
    await runner.work({
      run,
      from,
      work: task,
      limitMs: durationMs(given.timeout) ?? limitMs,
      signal: given.signal,
    });
    return run;
  }

  const checkWork = (label: string, task: unknown) =>
    checkOptions(label, { work: task }, { work: A_FUNCTION }, ["work"]);

  const archive = archiveOf(firewall, root, book);
  const runs: Runs = {
    ...archive,
    resumed,

    execute: (task, given = {}) =>
      conduct("execute", given, async () => {
        checkWork("execute", task);
        const run = await begin(given);
        return work(run, run.start, task, given);
      }),

    repair: (id, task, { reset = [], ...given } = {}) =>
      conduct("repair", given, async () => {
        checkWork("repair", task);
        const { run, from, evidence } = await beginRepair(id, reset, given);
        return work(run, from, (candidate) => task(candidate, evidence), given);
      }),

    rollback: (version, given = {}) =>
      conduct("rollback", given, async () => {
        checkOptions("rollback", { version }, { version: A_COUNT }, ["version"]);
        const kept = keptVersion(await book.versions(), version);
        const { mission, actor, facts, keepMine } = given;
        const { canonical, opening } = await prepare({ mission, actor, facts }, given);
        const terms = { version, kept, start: opening.start, keepMine };
        const sealed = await restoredState(root, book, archive.list, terms);
        const run = await book.begin(
          canonical,
          { ...opening, rollbackTo: version },
          { mission, actor, facts },
        );
        await runner.submit({ run, sealed, signal: given.signal });
        return run;
      }),

    canonical: () =>
      sharing(root.folder, async () => {
        const canonical = await book.root();
        const { version, fingerprint } = canonical;
        return { version, fingerprint, paths: await viewOf(root, canonical) };
      }),

    resume: () => runner.resume(),
    collect: () => runner.collect(true),
  };
  return runs as Runs<Name>;
}
