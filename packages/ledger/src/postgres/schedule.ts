import { pacer, type Runtime, SpragError } from "@sprag/core";
import type { Task } from "../dialect.js";
import { asJob, type Ending, failedWith, type Job, tell } from "../job.js";
import { Batcher } from "./batcher.js";
import type { Lane } from "./connection.js";
import { ScopeLocks } from "./locks.js";
import { ReadAhead } from "./read-ahead.js";
import { runShared } from "./share.js";
import { isRefusal, type Transactor } from "./transactor.js";

interface Write extends Job {
  readonly queuedAt: number;
  readonly batchable: boolean;
  /** Whether it needs a transaction of its own. */
  alone: boolean;
}

/** The writes of one scope that have not been answered yet, oldest first. */
interface Queue {
  readonly scope: string;
  readonly jobs: Write[];
  /** When the server last answered for this scope. A long queue that moves is no sign of a failure. */
  movedAt: number;
  /** Whether the last try found the scope locked. */
  locked: boolean;
}

const JOBS_A_SCOPE = 32;
const MAX_LOCK_PAUSE_MS = 100;

/**
 * Decides which work shares a transaction. A scope's writes queue here and not on the server, so that a busy scope
 * cannot take every connection. When the server refuses a shared transaction, each job is run again by itself, so
 * that only the one at fault fails.
 */
export class Schedule {
  readonly #queues = new Map<string, Queue>();
  readonly #locks: ScopeLocks;
  readonly #reads: Batcher<Job>;
  readonly #writes: Batcher<Queue>;

  constructor(
    private readonly transactor: Transactor,
    private readonly runtime: Runtime,
  ) {
    this.#locks = new ScopeLocks(transactor);
    this.#reads = new Batcher(runtime, (jobs) => this.#readTogether(jobs));
    this.#writes = new Batcher(runtime, (queues) => this.#writeTogether(queues));
  }

  async read<T>(work: Task<T>, batchable: boolean): Promise<T> {
    try {
      if (batchable) return await asJob(work, (job) => this.#reads.add(job).catch(job.reject));
    } catch (error) {
      if (!isRefusal(error)) throw error;
    }
    return this.transactor.run({ kind: "read" }, (connection) => work(connection.lane()));
  }

  write<T>(scope: string, work: Task<T>, batchable: boolean): Promise<T> {
    return asJob(work, ({ work, resolve, reject }) => {
      const job = { work, resolve, reject, batchable, alone: !batchable, queuedAt: this.runtime.elapsed() };
      const queue = this.#queues.get(scope);
      if (queue) queue.jobs.push(job);
      else void this.#drain({ scope, jobs: [job], movedAt: 0, locked: false });
    });
  }

  /** A read has nothing to commit, so each is answered as soon as its work is done. */
  async #readTogether(jobs: readonly Job[]): Promise<void> {
    await this.transactor.run({ kind: "read", prepare: true, shared: jobs.length > 1 }, (connection) =>
      Promise.all(jobs.map(({ work, resolve, reject }) => work(connection.lane()).then(resolve, reject))),
    );
  }

  async #drain(queue: Queue): Promise<void> {
    this.#queues.set(queue.scope, queue);
    while (queue.jobs.length > 0) {
      const waitedMs = this.runtime.elapsed() - waitingSince(queue);
      const leftMs = this.transactor.options.timeoutMs - waitedMs;
      if (leftMs > 0) await this.#advance(queue, leftMs);
      else queue.jobs.shift()?.reject(this.transactor.timedOut());
    }
    this.#queues.delete(queue.scope);
  }

  /** Runs the head of a queue, and tries again for `totalMs` while its scope is locked. */
  async #advance(queue: Queue, totalMs: number): Promise<void> {
    const pause = pacer(this.runtime, { totalMs, maxPauseMs: MAX_LOCK_PAUSE_MS });
    // If this fails too, the wait ends in its own time-out.
    const cancel = this.runtime.later(totalMs * 0.75, () =>
      this.#locks.endStalledHolder(queue.scope).catch(() => {}),
    );
    do {
      const byItself = queue.jobs[0]?.alone || (queue.locked && this.#locks.mayWait);
      await (byItself ? this.#writeTogether([queue]) : this.#writes.add(queue));
    } while (queue.locked && (await pause()));
    cancel();
  }

  /** Runs the heads of some queues in one transaction. A job that is not answered stays at the head of its queue. */
  async #writeTogether(queues: readonly Queue[]): Promise<void> {
    const turns = queues.map((queue) => ({ queue, jobs: headOf(queue) }));
    const all = turns.flatMap(({ jobs }) => jobs);
    const shared = queues.length > 1;
    const since = Math.max(...queues.map(waitingSince));
    const run = all.length > 1 ? runShared : runAlone;
    const endings = new Map<Write, Ending | undefined>();
    let moved = true;
    for (const queue of queues) queue.locked = false;
    try {
      await this.transactor.run({ kind: "write", prepare: all[0]?.batchable, shared, since }, (connection) =>
        Promise.all(
          turns.map(async ({ queue, jobs }) => {
            const lane = connection.lane();
            // Waiting for one scope's lock would hold up the others, and could deadlock with another process.
            queue.locked = !(await this.#locks.take(lane, queue.scope, !shared));
            if (queue.locked) return;
            const own = jobs.length > 1 ? await readAheadFor(jobs, lane) : lane;
            for (const job of jobs) endings.set(job, await run(job, own));
          }),
        ),
      );
    } catch (error) {
      const again = all.length > 1 && isRefusal(error);
      moved = again || !(error instanceof SpragError && error.code === "store_unavailable");
      for (const job of all) endings.set(job, again ? undefined : failedWith(error, endings.get(job)));
    }
    for (const { queue, jobs } of turns.filter(({ queue }) => !queue.locked)) {
      if (moved) queue.movedAt = this.runtime.elapsed();
      const unanswered = jobs.filter((job) => !endings.get(job));
      for (const job of unanswered) job.alone = true;
      queue.jobs.splice(0, jobs.length, ...unanswered);
      for (const job of jobs) {
        const ending = endings.get(job);
        if (ending) tell(job, ending);
      }
    }
  }
}

function waitingSince({ jobs, movedAt }: Queue): number {
  return Math.max(jobs[0]?.queuedAt ?? 0, movedAt);
}

/** The jobs at the head of a queue that can take the scope's lock together. */
function headOf({ jobs }: Queue): Write[] {
  const head = jobs.slice(0, JOBS_A_SCOPE);
  const firstAlone = head.findIndex(({ alone }) => alone);
  return firstAlone < 0 ? head : head.slice(0, Math.max(1, firstAlone));
}

async function readAheadFor(jobs: readonly Job[], lane: Lane): Promise<Lane> {
  const ahead = new ReadAhead(lane);
  // A read that fails here fails again when its job makes it.
  await Promise.allSettled(jobs.map(({ work }) => work.readAhead?.(ahead)));
  return ahead;
}

/** A job that has the transaction to itself fails with it. */
async function runAlone({ work }: Job, lane: Lane): Promise<Ending> {
  return { value: await work(lane) };
}
