import type { Runtime } from "@sprag/core";
import type { Task } from "../dialect.js";
import { asJob, type Ending, type Job } from "../job.js";
import type { Lane } from "./connection.js";
import type { Deadline, Progress } from "./deadline.js";
import { Gatherer } from "./gatherer.js";
import { runShared } from "./share.js";
import type { Transactor } from "./transactor.js";

/** Writes to one scope that take its lock together. */
interface Turn {
  readonly scope: string;
  /** Those that have not run yet. */
  readonly jobs: Job[];
  /** Those that turned out to need a transaction of their own. */
  readonly stopped: Job[];
  /** More jobs may join. */
  open: boolean;
  /** The wait for the turn, for a connection and for the lock all end by this time. */
  readonly deadline: Deadline;
  /** Shared by the turns that follow one another in a scope. */
  readonly progress: Progress;
}

const JOBS_A_TURN = 32;

/**
 * Decides which work shares a transaction. A scope's writes queue here and not on the server, so that a busy scope
 * cannot take every connection.
 */
export class Schedule {
  /** Each busy scope's latest turn, and when it and all before it will have ended. */
  readonly #latest = new Map<string, { readonly turn: Turn; readonly ended: Promise<void> }>();
  readonly #reads: Gatherer<Job>;
  readonly #writes: Gatherer<Turn>;

  constructor(
    private readonly transactor: Transactor,
    private readonly runtime: Runtime,
  ) {
    this.#reads = new Gatherer(runtime, (jobs) => this.#readTogether(jobs));
    this.#writes = new Gatherer(runtime, (turns) => this.#writeTogether(turns));
  }

  read<T>(work: Task<T>, brief: boolean): Promise<T> {
    if (brief) return asJob(work, (job) => this.#reads.add(job).catch(job.reject));
    return this.transactor.run("read", this.transactor.deadline(), (connection) => work(connection.lane()));
  }

  write<T>(scope: string, work: Task<T>, brief: boolean): Promise<T> {
    return asJob(work, (job) => {
      const before = this.#latest.get(scope);
      if (brief && before?.turn.open && before.turn.jobs.length < JOBS_A_TURN) {
        before.turn.jobs.push(job);
        return;
      }
      const progress = before?.turn.progress ?? { at: 0 };
      const deadline = this.transactor.deadline(progress);
      const turn: Turn = { scope, jobs: [job], stopped: [], open: brief, deadline, progress };
      const ended = Promise.all([before?.ended, this.#take(turn, before?.ended)]).then(() => {
        if (this.#latest.get(scope)?.turn === turn) this.#latest.delete(scope);
      });
      this.#latest.set(scope, { turn, ended });
    });
  }

  /** A read has nothing to commit, so each is answered as soon as its work is done. */
  async #readTogether(jobs: readonly Job[]): Promise<void> {
    await this.transactor.run("read", this.transactor.deadline(), (connection) =>
      Promise.all(jobs.map(({ work, resolve, reject }) => work(connection.lane()).then(resolve, reject))),
    );
  }

  /** Answers every job of a turn. What cannot share a transaction with other scopes, or at all, gets its own. */
  async #take(turn: Turn, before: Promise<void> | undefined): Promise<void> {
    try {
      if (before) await this.transactor.answered(before, turn.deadline);
      if (turn.open) await this.#writes.add(turn);
      if (turn.jobs.length > 1) await this.#writeTogether([turn]);
      for (const job of [...turn.jobs, ...turn.stopped]) await this.#writeAlone(turn, job);
    } catch (error) {
      turn.open = false;
      for (const { reject } of [...turn.jobs, ...turn.stopped]) reject(error);
    }
  }

  #writeAlone({ scope, deadline, progress }: Turn, { work, resolve, reject }: Job): Promise<void> {
    const { transactor } = this;
    return transactor
      .run("write", deadline, (connection) => {
        const lane = connection.lane();
        transactor.lock(lane, scope);
        return work(lane);
      })
      .then((value) => {
        progress.at = this.runtime.elapsed();
        resolve(value);
      }, reject);
  }

  /** Commits what it can of some turns in one transaction, and leaves them the jobs that are not done. */
  async #writeTogether(turns: readonly Turn[]): Promise<void> {
    const { transactor } = this;
    for (const turn of turns) turn.open = false;
    const [only] = turns.length === 1 ? turns : [];
    if (only?.jobs.length === 1) return this.#writeAlone(only, only.jobs.pop() as Job);

    const runTurn = async (turn: Turn, lane: Lane) => {
      // Waiting for one scope's lock would hold up the others, and could deadlock with another process.
      if (only) transactor.lock(lane, turn.scope);
      else if (!(await transactor.tryLock(lane, turn.scope))) return [];
      const endings: (Ending | undefined)[] = [];
      for (const job of turn.jobs) endings.push(await runShared(job, lane));
      return [{ turn, endings }];
    };
    const ran = await transactor.run("write", only?.deadline ?? transactor.deadline(), (connection) =>
      Promise.all(turns.map((turn) => runTurn(turn, connection.lane()))),
    );
    for (const { turn, endings } of ran.flat()) {
      turn.progress.at = this.runtime.elapsed();
      turn.stopped.push(...turn.jobs.splice(0).filter((_, index) => !endings[index]));
      for (const ending of endings) ending?.tell();
    }
  }
}
