import { realpathSync } from "node:fs";
import { errorText, pacer, type Runtime, SpragError } from "@sprag/core";
import type Database from "better-sqlite3";
import { DummyDriver, Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } from "kysely";
import type { Connection, Dialect, Grammar, SqlValue, Task } from "../dialect.js";
import { asJob, type Ending, failedWith, type Job, runJob, tell } from "../job.js";
import { sqliteDriver } from "./driver.js";
import { createLedgerFile, watchFiles } from "./files.js";
import { isPaused } from "./pause.js";
import { rewrite } from "./rewrite.js";

/** How long to wait for another connection's lock before giving up. */
const LOCK_WAIT_MS = 10_000;
/** How long transactions may follow one another before timers get a turn. */
const TURN_MS = 20;
/** It bounds how long one transaction keeps other processes, and this one's timers, waiting. */
const JOBS_A_COMMIT = 128;

const SETTINGS = [
  // On macOS a plain sync leaves a commit in the disk's own cache. Other systems ignore these two.
  "pragma fullfsync = on",
  "pragma checkpoint_fullfsync = on",
  "pragma journal_mode = wal",
  // In WAL mode the library's default, NORMAL, can lose a commit when the power fails.
  "pragma synchronous = full",
  // Calls write the same pages again and again, and a checkpoint copies each only once. This is 16 MB of log.
  "pragma wal_autocheckpoint = 4000",
  // What a savepoint would undo is otherwise kept in a temporary file.
  "pragma temp_store = memory",
];

// A deferred transaction takes its lock at its first read.
const BEGIN_READ = ["begin", "select 1 from sqlite_master limit 0"];
const BEGIN_WRITE = ["begin immediate"];

interface QueuedJob extends Job {
  readonly writes: boolean;
  /** It can be undone and run again. */
  readonly batchable: boolean;
  readonly patience: () => Promise<boolean>;
}

const kysely: Grammar["kysely"] = {
  createAdapter: () => new SqliteAdapter(),
  createIntrospector: (db) => new SqliteIntrospector(db),
  createQueryCompiler: () => new SqliteQueryCompiler(),
};

const grammar: Grammar = {
  kysely,
  db: new Kysely({ dialect: { ...kysely, createDriver: () => new DummyDriver() } }),
  text: sql`text`,
  clock: sql`null`,
  items: (json) => sql`json_each(${json})`,
  contains: (text, part) => sql`(instr(${text}, ${part}) > 0)`,
  compact: (table) => table.modifyEnd(sql`without rowid`),
  refuse: ({ name, table, change, when = "true", unless }) => [
    `create trigger ${name} before ${change} on ${table} when ${when}${unless ? ` and (${unless}) is not true` : ""} ` +
      `begin select raise(abort, '${table} is append-only'); end`,
  ],
  drop: ({ name }) => `drop trigger if exists ${name}`,
  guards: sql`select name from sqlite_master where type = 'trigger'`,
  damage: sql`select integrity_check as fault from pragma_integrity_check where integrity_check <> 'ok'`,
};

/** One SQLite connection. Its transactions take turns, and work that waits for the same turn shares one. */
export class SqliteDialect implements Dialect, Connection {
  readonly grammar = grammar;
  readonly label: string;
  readonly #db: Database.Database;
  /** The real path of its file, if it has one. */
  readonly #path: string | undefined;
  readonly #replacedFile: (() => string | undefined) | undefined;
  readonly #prepared = new Map<string, Database.Statement<SqlValue[]>>();
  #queue: Promise<unknown> = Promise.resolve();
  /** The jobs of the last turn in the queue, while more may join them. */
  #gathering: QueuedJob[] | undefined;
  #turnStarted = 0;

  constructor(
    path: string,
    create: boolean,
    private readonly runtime: Runtime,
  ) {
    this.label = path;
    const Driver = sqliteDriver();
    const isFile = path !== ":memory:";
    try {
      if (isFile && create) createLedgerFile(path);
      // The library's own wait for a lock blocks the thread, and with it the handle that holds the lock.
      this.#db = new Driver(path, { timeout: 0, fileMustExist: isFile });
      this.#path = isFile ? realpathSync(path) : undefined;
      this.#replacedFile = isFile ? watchFiles(path) : undefined;
    } catch (cause) {
      const advice = create ? "Check that its folder exists and is writable." : "Check that the file exists.";
      throw new SpragError("store_unavailable", `${path} cannot be opened: ${errorText(cause)}. ${advice}`, {
        cause,
      });
    }
  }

  query(text: string, parameters: readonly SqlValue[] = []): readonly unknown[] {
    try {
      let prepared = this.#prepared.get(text);
      if (!prepared) {
        prepared = this.#db.prepare(text);
        this.#prepared.set(text, prepared);
      }
      if (prepared.reader) return prepared.all(...parameters);
      prepared.run(...parameters);
      return [];
    } catch (cause) {
      if (codeOf(cause) === "SQLITE_NOTADB") {
        const message = `${this.label} is not a Sprag ledger, and was left as it is. Give Sprag a file of its own.`;
        throw new SpragError("not_a_ledger", message, { cause });
      }
      throw new SpragError("store_unavailable", `The ledger ${this.label} failed: ${errorText(cause)}.`, {
        cause,
      });
    }
  }

  isPaused(): boolean {
    return this.#path !== undefined && isPaused(this.#path);
  }

  read<T>(work: Task<T>, batchable = false): Promise<T> {
    return this.#enqueue(work, { writes: false, batchable });
  }

  write<T>(_scope: string, work: Task<T>, batchable = false): Promise<T> {
    return this.#enqueue(work, { writes: true, batchable });
  }

  async tables(): Promise<string[]> {
    const rows = this.query(
      "select name from sqlite_master where type in ('table', 'view') and name not like 'sqlite_%'",
    );
    return rows.map((row) => (row as { name: string }).name);
  }

  adopt(): Promise<void> {
    return this.#inTurn(() => this.#whenUnlocked(SETTINGS, this.#patience()));
  }

  /** Writes one snapshot to an empty file, while other connections go on writing. */
  copyTo(path: string): Promise<void> {
    // The backup API starts again at every write, so on a busy ledger it may never end.
    return this.#inTurn(async () => void this.query("vacuum into ?", [path]));
  }

  async purge(): Promise<void> {
    if (!this.#path) return;
    await rewrite(this.#path).catch((cause) => {
      const message = `The ledger ${this.label} could not be rewritten, so its files may still hold what was erased: ${errorText(cause)}. Run the erasure again.`;
      throw new SpragError("store_unavailable", message, { cause });
    });
  }

  async close(): Promise<void> {
    await this.#inTurn(async () => this.#db.close());
  }

  #enqueue<T>(work: Task<T>, { writes, batchable }: Pick<QueuedJob, "writes" | "batchable">): Promise<T> {
    return asJob(work, ({ work, resolve, reject }) => {
      // The wait is counted from now, so that calls queued behind a locked file give up together.
      const job = { work, resolve, reject, writes, batchable, patience: this.#patience() };
      if (this.#gathering && this.#gathering.length < JOBS_A_COMMIT) {
        this.#gathering.push(job);
        return;
      }
      const jobs = [job];
      this.#inTurn(() => this.#runTogether(jobs)).catch((error) => {
        for (const failed of jobs) failed.reject(error);
      });
      this.#gathering = jobs;
    });
  }

  async #runTogether(jobs: QueuedJob[]): Promise<void> {
    // Nothing here does asynchronous I/O. A pause lets calls that other events have woken join a commit, and keeps
    // a busy caller from starving the timers that renew leases.
    if (jobs.some(({ writes }) => writes) || this.runtime.elapsed() - this.#turnStarted > TURN_MS) {
      await this.runtime.sleep(0);
      this.#turnStarted = this.runtime.elapsed();
    }
    if (this.#gathering === jobs) this.#gathering = undefined;
    // A savepoint copies each page that its job changes, so work that can be run again is first tried with none.
    const isAllOrNone = jobs.length === 1 || jobs.every(({ batchable }) => batchable);
    const endings = (isAllOrNone && (await this.#commit(jobs, false))) || (await this.#commit(jobs, true));
    for (const [job, ending] of endings ?? []) tell(job, ending);
  }

  /** Runs jobs in one transaction. It gives nothing, and has written nothing, if one fails and cannot be undone alone. */
  async #commit(jobs: QueuedJob[], withSavepoints: boolean): Promise<Map<Job, Ending> | undefined> {
    const endings = new Map<Job, Ending>();
    if (!(await this.#begin(jobs))) return endings;
    try {
      for (const job of jobs) {
        const guarded = withSavepoints && job.writes;
        if (guarded) this.query("savepoint job");
        const ending = await runJob(job, this);
        if ("error" in ending) {
          // After some failures, such as a full disk, SQLite has rolled back the whole transaction.
          if (jobs.length === 1 || !this.#db.inTransaction) throw ending.error;
          if (guarded) this.query("rollback to job");
          else if (job.writes) return undefined;
        }
        if (guarded) this.query("release job");
        endings.set(job, ending);
      }
      this.#checkFiles();
      this.query("commit");
    } catch (error) {
      for (const job of jobs) endings.set(job, failedWith(error, endings.get(job)));
    } finally {
      this.#rollBack();
    }
    return endings;
  }

  /** Opens a transaction for the jobs that have the patience. The others are failed, and taken off the list. */
  async #begin(jobs: QueuedJob[]): Promise<boolean> {
    for (let [first] = jobs; first; [first] = jobs) {
      try {
        await this.#whenUnlocked(
          jobs.some(({ writes }) => writes) ? BEGIN_WRITE : BEGIN_READ,
          first.patience,
        );
        return true;
      } catch (error) {
        jobs.shift()?.reject(error);
      }
    }
    return false;
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    this.#gathering = undefined;
    const turn = this.#queue.then(task);
    // The caller gets the error through `turn`. The queue only needs to know that the turn is over.
    this.#queue = turn.catch(() => {});
    return turn;
  }

  #patience(): () => Promise<boolean> {
    const start = () => pacer(this.runtime, { totalMs: LOCK_WAIT_MS, maxPauseMs: 8 });
    let pause = start();
    return async () => {
      if (await pause()) return true;
      if (!this.isPaused()) return false;
      pause = start();
      return true;
    };
  }

  async #whenUnlocked(statements: readonly string[], pause: () => Promise<boolean>): Promise<void> {
    for (;;) {
      try {
        for (const text of statements) this.query(text);
        return;
      } catch (error) {
        this.#rollBack();
        const busy = error instanceof SpragError && codeOf(error.cause)?.startsWith("SQLITE_BUSY");
        if (!busy || !(await pause())) throw error;
      }
    }
  }

  #checkFiles(): void {
    let problem: string | undefined;
    try {
      const file = this.#replacedFile?.();
      problem = file && `${file} was deleted or replaced while this process had it open`;
    } catch (error) {
      problem = errorText(error);
    }
    if (problem === undefined) return;
    throw new SpragError(
      "store_unavailable",
      `The ledger ${this.label} failed: ${problem}. Restart this process.`,
    );
  }

  #rollBack(): void {
    if (this.#db.inTransaction) this.query("rollback");
  }
}

function codeOf(error: unknown): string | undefined {
  return error instanceof sqliteDriver().SqliteError ? error.code : undefined;
}
