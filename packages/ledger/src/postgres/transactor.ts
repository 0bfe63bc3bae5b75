import { errorText, type Runtime, SpragError } from "@sprag/core";
import { type Lane, PostgresConnection } from "./connection.js";
import { Deadline, type Progress } from "./deadline.js";
import type { PostgresClient, PostgresPool } from "./pool.js";

// A lock is its own statement, so that the next one takes its snapshot and reads the clock after the wait.
const LOCK_ID = "hashtextextended($1, hashtext($2))";
const LOCK = `select pg_advisory_xact_lock(${LOCK_ID})`;
const TRY_LOCK = `select pg_try_advisory_xact_lock(${LOCK_ID})::integer as held`;

// A setting that is stricter than `on` is left alone.
const DURABLE =
  "select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'";

const watched = new WeakSet<PostgresPool>();

export function quotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Transactions on one schema. Every setting and lock ends with its transaction, as a pooler needs. */
export class Transactor {
  readonly #openings: Readonly<Record<"read" | "write", readonly string[]>>;

  constructor(
    private readonly pool: PostgresPool,
    private readonly options: { readonly schema: string; readonly timeoutMs: number; readonly label: string },
    private readonly runtime: Runtime,
  ) {
    const { schema, timeoutMs } = options;
    const silenceMs = Math.floor(timeoutMs / 2);
    const settings = [
      // Unless it is named, the schema of the host's temporary tables comes first.
      `search_path = ${quotedName(schema)}, pg_temp`,
      `statement_timeout = ${timeoutMs}`,
      // These free the lock of a worker that has stopped sending, and of one that has stopped reading.
      `idle_in_transaction_session_timeout = ${silenceMs}`,
      `tcp_user_timeout = ${silenceMs}`,
      // Statistics lag behind a growing ledger, and would choose scans. The penalty on those would set off the JIT.
      "enable_seqscan = off",
      "jit = off",
    ].map((setting) => `set local ${setting}`);
    this.#openings = {
      read: ["begin isolation level repeatable read, read only", ...settings],
      // A writer must see what was committed while it waited, so it cannot keep one snapshot.
      write: ["begin isolation level read committed", ...settings, DURABLE],
    };

    // The pool has already dropped the idle client that this reports. With no listener, it ends the process.
    if (!watched.has(pool)) pool.on("error", () => {});
    watched.add(pool);
  }

  /** Runs `work` and commits. `deadline` is for the connection and the first message. Each later one has its own. */
  async run<T>(
    kind: "read" | "write",
    deadline: Deadline,
    work: (connection: PostgresConnection) => Promise<T>,
  ): Promise<T> {
    let first: Deadline | undefined = deadline;
    const connection = new PostgresConnection(
      await this.#connect(deadline),
      this.#openings[kind],
      (reply) => {
        const due = first ?? this.deadline();
        first = undefined;
        return this.answered(reply, due);
      },
    );
    let result: T;
    try {
      result = await work(connection);
    } catch (error) {
      // If this fails too, the connection is closed, which has the same effect. The first error says more.
      await connection.end("rollback").catch(() => {});
      throw error;
    }
    await connection.end("commit");
    return result;
  }

  /** Makes the lane's next statement wait for the scope's lock. */
  lock(lane: Lane, scope: string): void {
    lane.defer(LOCK, [scope, this.options.schema]);
  }

  /** Takes the scope's lock only if it is free. */
  async tryLock(lane: Lane, scope: string): Promise<boolean> {
    const [row] = (await lane.query(TRY_LOCK, [scope, this.options.schema])) as { held: number }[];
    return row?.held === 1;
  }

  deadline(progress?: Progress): Deadline {
    return new Deadline(this.runtime, this.options.timeoutMs, progress);
  }

  /** Settles as `reply` does, or fails by the deadline, in words that name the ledger. */
  answered<T>(reply: Promise<T>, deadline: Deadline): Promise<T> {
    return deadline.meet(reply).catch((cause) => {
      // A name with several addresses fails with one error for each, and no message of its own.
      throw this.failure(errorText(cause instanceof AggregateError ? cause.errors[0] : cause), cause);
    });
  }

  failure(what: string, cause?: unknown): SpragError {
    return new SpragError("store_unavailable", `The ledger in ${this.options.label} failed: ${what}.`, {
      cause,
    });
  }

  async #connect(deadline: Deadline): Promise<PostgresClient> {
    const connecting = this.pool.connect();
    try {
      return await this.answered(connecting, deadline);
    } catch (error) {
      // A client that comes too late still has to go back.
      connecting.then((client) => client.release()).catch(() => {});
      throw error;
    }
  }
}
