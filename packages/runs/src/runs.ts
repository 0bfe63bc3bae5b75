import { A_COUNT, A_FUNCTION, checkOptions, durationMs, SpragError, sameJson } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import { type Archive, archiveOf, keptVersion } from "./archive.js";
import type { Candidate } from "./candidate.js";
import { compileContract } from "./contract/compile.js";
import { Evidence } from "./contract/evidence.js";
import { RunBook } from "./ledger/book.js";
import type { RunFinding, RunRecord, State } from "./ledger/records.js";
import type { Run } from "./ledger/view.js";
import type { Paths, ResourceProvider } from "./resources/resource.js";
import { startingState } from "./root/remote.js";
import { Root } from "./root/root.js";
import { viewOf } from "./root/views.js";
import { Runner } from "./runner.js";
import { checkRunOptions, type RunOptions, type RunsOptions, settingsOf } from "./settings.js";
import { tidying } from "./system/disk.js";
import { sharing } from "./system/lock.js";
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
   * @throws SpragError `invalid_argument`, `invalid_context`, `resource_unavailable` or `store_unavailable`.
   */
  execute(work: (candidate: Candidate<Name>) => unknown, options?: RunOptions): Promise<Run>;
  /**
   * A new run that starts from a quarantined run's candidate, with an empty outbox.
   *
   * @throws SpragError `repair_refused` past `maxRepairs`, or when canonical state or the contract has moved.
   */
  repair(
    id: string,
    work: (candidate: Candidate<Name>, evidence: readonly RunFinding[]) => unknown,
    options?: RunOptions,
  ): Promise<Run>;
  /**
   * A run whose candidate is an earlier version. The contract and the rules apply, and it makes a new version.
   *
   * @throws SpragError `not_found` for a version that is not kept.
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
  const root = new Root(options.root, resources, [...book.ledgerFiles, ...(options.keepOut ?? [])]);
  if (!known)
    await sharing(root.folder, async () => checkKinds((await book.found(kinds, await root.create())).kinds));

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

  const contextOf = ({ mission, actor, facts }: RunOptions) => ({ mission, actor, facts });

  async function begin(given: RunOptions, rollbackTo?: number): Promise<RunRecord> {
    const canonical = await book.root();
    const start = await startingState(root, book, canonical);
    return book.begin(canonical, { contract: contract.identity, start, rollbackTo }, contextOf(given));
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

  const runs: Runs = {
    ...archiveOf(firewall, root, book),
    resumed,

    execute: (task, given = {}) =>
      conduct("execute", given, async () => {
        checkWork("execute", task);
        const run = await begin(given);
        return work(run, run.start, task, given);
      }),

    repair: (id, task, given = {}) =>
      conduct("repair", given, async () => {
        checkWork("repair", task);
        const terms = { contract: contract.identity, maxRepairs: retention.maxRepairs };
        const run = await book.beginRepair(id, terms, contextOf(given));
        const { sealed = run.start, evidence } = await book.record(id);
        return work(run, sealed, (candidate) => task(candidate, evidence), given);
      }),

    rollback: (version, given = {}) =>
      conduct("rollback", given, async () => {
        checkOptions("rollback", { version }, { version: A_COUNT }, ["version"]);
        const sealed = keptVersion(await book.versions(), version);
        const run = await begin(given, version);
        await runner.submit({ run, sealed, deferred: [], evidence: new Evidence(), signal: given.signal });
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
