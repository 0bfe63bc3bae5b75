import { errorText } from "@sprag/core";
import { type Assignment, workOnCandidate } from "./candidate.js";
import type { CompiledContract } from "./contract/compile.js";
import { Evidence } from "./contract/evidence.js";
import { inspectCalls, inspectChanges, inspectRequired, runChecks } from "./contract/inspect.js";
import type { RunBook } from "./ledger/book.js";
import type { DeferredCall, RunRecord, State } from "./ledger/records.js";
import type { Retention } from "./ledger/retention.js";
import type { Run } from "./ledger/view.js";
import { collect } from "./root/collect.js";
import { publish, remoteConflicts, toPublish } from "./root/remote.js";
import type { Root } from "./root/root.js";
import { sharing } from "./system/lock.js";

/** What has been sealed of a run, and what is known against it so far. */
interface Submission {
  readonly run: RunRecord;
  readonly sealed: State;
  readonly deferred: readonly DeferredCall[];
  readonly evidence: Evidence;
  readonly signal: AbortSignal | undefined;
}

/** Takes runs from their candidates to their last deliveries. */
export class Runner {
  constructor(
    private readonly root: Root,
    private readonly book: RunBook,
    private readonly contract: CompiledContract,
    private readonly retention: Retention,
  ) {}

  async work(assignment: Assignment): Promise<void> {
    const { run, signal } = assignment;
    const evidence = new Evidence();
    const left = await workOnCandidate(this.root, this.book, assignment, evidence);
    await this.submit({ run, ...left, evidence, signal });
  }

  /** Holds a sealed state against the contract, and has the firewall decide. */
  async submit({ run, sealed, deferred, evidence, signal }: Submission): Promise<void> {
    const { root, book, contract } = this;
    const { id, start } = run;
    // A check would follow a symlink out of the candidate, or judge work that was cut short.
    const isWhole = evidence.isEmpty;
    const changes = await inspectChanges(root, contract, { start, sealed }, evidence);
    await inspectRequired(root, contract, sealed, evidence);
    await inspectCalls(contract, deferred, evidence);
    if (isWhole) await runChecks(root, contract, sealed, evidence, signal);
    if (evidence.isEmpty) {
      const conflicts = await remoteConflicts(root, start).catch((error) => [
        { code: "check", check: "remote", message: errorText(error) } as const,
      ]);
      for (const conflict of conflicts) evidence.add(conflict);
    }
    if (signal?.aborted) evidence.add({ code: "aborted", check: "run", message: "The run was aborted." });

    const publication = toPublish(root, start, sealed).length > 0 ? ({ status: "due" } as const) : undefined;
    await book.seal(id, { sealed, changes, evidence: evidence.findings, deferred, publication });
    await book.decide(id);
    await publish(root, book, id);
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
      for (const { id, start } of await book.answered()) {
        taken.add(id);
        // While a remote resource cannot be read, the run keeps its answer and stays pending.
        const conflicts = await remoteConflicts(root, start).catch((error) => {
          process.emitWarning(`The run ${id} stays pending: ${errorText(error)}`, "SpragWarning");
        });
        if (!conflicts) continue;
        await book.object(id, conflicts);
        await book.decide(id);
        await publish(root, book, id);
      }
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
