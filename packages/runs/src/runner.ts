import { errorText } from "@sprag/core";
import { type Assignment, workOnCandidate } from "./candidate.js";
import type { CompiledContract } from "./contract/compile.js";
import { Evidence } from "./contract/evidence.js";
import { inspect } from "./contract/inspect.js";
import type { RunBook } from "./ledger/book.js";
import { isUndecided } from "./ledger/promotion.js";
import type { DeferredCall, Publication, RunFinding, RunRecord, State } from "./ledger/records.js";
import type { Retention } from "./ledger/retention.js";
import type { Run } from "./ledger/view.js";
import { hasBranches, makeBranches } from "./root/branches.js";
import { collect } from "./root/collect.js";
import { mergeStates } from "./root/merge.js";
import { publish, remoteConflicts, startingState, toPublish } from "./root/remote.js";
import type { Root } from "./root/root.js";
import { inTurn, sharing } from "./system/lock.js";

/** What has been sealed of a run, and what is known against it so far. */
interface Submission extends Pick<RunRecord, "ignored"> {
  readonly run: RunRecord;
  readonly sealed: State;
  readonly deferred?: readonly DeferredCall[];
  readonly evidence?: Evidence;
  readonly signal?: AbortSignal;
}

const ABORTED = { code: "aborted", check: "run", message: "The run was aborted." } as const;

/** Takes runs from their candidates to their last deliveries. */
export class Runner {
  constructor(
    private readonly root: Root,
    private readonly book: RunBook,
    readonly contract: CompiledContract,
    private readonly retention: Retention,
  ) {}

  async work(assignment: Assignment): Promise<void> {
    const { run, signal } = assignment;
    const evidence = new Evidence();
    const left = await workOnCandidate(this.root, this.book, assignment, evidence);
    await this.submit({ run, ...left, evidence, signal });
  }

  /** Holds a sealed state against the contract, merges it if others were first, and has the firewall decide. */
  async submit({
    run,
    sealed,
    ignored,
    deferred = [],
    evidence = new Evidence(),
    signal,
  }: Submission): Promise<void> {
    const { root, book, contract } = this;
    const { id, start } = run;
    const changes = await inspect(root, contract, { ...run, sealed, deferred }, evidence, signal);
    if (signal?.aborted) evidence.add(ABORTED);
    const publication = this.#publication(start, sealed);
    await book.seal(id, { sealed, changes, evidence: evidence.findings, deferred, publication, ignored });
    if (!evidence.isEmpty) return book.decide(id);

    const finish = async () => {
      const objections = await this.#catchUp(id, signal).catch((error): RunFinding[] => [
        { code: "check", check: "canonical", message: errorText(error) },
      ]);
      await this.#conclude(id, signal?.aborted ? [ABORTED] : objections);
    };
    await inTurn(root.folder, "canonical", finish, signal);
  }

  #publication(start: State, sealed: State): Publication | undefined {
    return toPublish(this.root, start, sealed).length > 0 ? { status: "due" } : undefined;
  }

  /** Brings a run up to canonical state, checked again as merged, and gives what conflicts. Call it in a turn. */
  async #catchUp(id: string, signal?: AbortSignal): Promise<readonly RunFinding[]> {
    const { root, book, contract } = this;
    const [run, canonical] = [await book.record(id), await book.root()];
    if (signal?.aborted || !isUndecided(run) || !run.sealed || run.evidence.length > 0) return [];
    if (run.base.version === canonical.version) return remoteConflicts(root, run.start);
    // Only the contract that it began under can check it again. Without that, it ends as a conflict.
    if (run.contract.digest !== contract.identity.digest) return [];

    root.progress?.(`Merging with version ${canonical.version}`);
    const start = await startingState(root, book, canonical);
    const { merged: sealed, conflicts } = await mergeStates(root, {
      base: run.start,
      ours: start,
      theirs: run.sealed,
    });
    const evidence = new Evidence();
    for (const conflict of conflicts) evidence.add(conflict);
    if (!evidence.isEmpty) return evidence.findings;
    const changes = await inspect(
      root,
      contract,
      { ...run, start, sealed, isMerged: true },
      evidence,
      signal,
    );
    // An abort cuts the checks short, so what has not passed them is not recorded as merged.
    if (signal?.aborted) return [];
    const publication = this.#publication(start, sealed);
    await book.rebase(id, canonical, { start, sealed, changes, evidence: evidence.findings, publication });
    return evidence.isEmpty ? remoteConflicts(root, start) : [];
  }

  async #conclude(id: string, objections: readonly RunFinding[]): Promise<void> {
    const { root, book } = this;
    if (objections.length > 0) await book.object(id, objections);
    await book.decide(id);
    await publish(root, book, id);
    if (hasBranches(root)) await makeBranches(root, book, await book.record(id));
  }

  /** Finishes whatever waits for no one, and gives the runs that it took up. */
  async resume(): Promise<Run[]> {
    const { root, book } = this;
    const taken = new Set<string>();
    await sharing(root.folder, async () => {
      const { run: last } = await book.root();
      if (last !== undefined && (await book.record(last)).publication?.status === "due") {
        await publish(root, book, last);
        taken.add(last);
      }
      for (const { id, isRefused } of await book.answered()) {
        taken.add(id);
        await inTurn(root.folder, "canonical", async () => {
          // While a remote resource cannot be read, the run keeps its answer and stays pending.
          const conflicts = await (isRefused ? Promise.resolve([]) : this.#catchUp(id)).catch((error) => {
            process.emitWarning(`The run ${id} stays pending: ${errorText(error)}`, "SpragWarning");
          });
          if (conflicts) await this.#conclude(id, conflicts);
        });
      }
      if (hasBranches(root) && (await book.unbranched()).length > 0)
        await inTurn(root.folder, "canonical", async () => {
          for (const run of await book.unbranched()) await makeBranches(root, book, run);
        });
    });
    for (const { id } of await book.undelivered()) {
      await book.deliver(id);
      taken.add(id);
    }
    return Promise.all([...taken].map((id) => book.show(id)));
  }

  collect(thorough: boolean): Promise<string[] | undefined> {
    return collect(this.root, this.book, this.retention, thorough);
  }
}
