import { errorText, type Runtime, SpragError } from "@sprag/core";
import { PostgresConnection } from "./connection.js";
import { type Statement, statementOf } from "./pipeline.js";
import type { PostgresClient, PostgresPool } from "./pool.js";

export interface TransactionOptions {
  readonly kind: "read" | "write";
  /** Whether its statements are on a call's path, and so worth preparing. */
  readonly prepare?: boolean;
  /** Whether it holds the work of several scopes. */
  readonly shared?: boolean;
  /** When the wait began, for the connection and the first round trip. Each later one has a time limit of its own. */
  readonly since?: number;
}

const BEGIN = {
  read: "begin isolation level repeatable read, read only",
  // A writer must see what was committed while it waited, so it cannot keep one snapshot.
  write: "begin isolation level read committed",
};

const SETTINGS = `select ${[
  "set_config('search_path', $1, true)",
  "set_config('statement_timeout', $2, true)",
  // These free the lock of a worker that has stopped sending, and of one that has stopped reading.
  "set_config('idle_in_transaction_session_timeout', $3, true)",
  "set_config('tcp_user_timeout', $3, true)",
  "set_config('lock_timeout', $4, true)",
  "set_config('plan_cache_mode', $5, true)",
  // Statistics lag behind a growing ledger, and would choose scans. The penalty on those would set off the JIT.
  "set_config('enable_seqscan', 'off', true)",
  "set_config('jit', 'off', true)",
  // A setting that is stricter than `on` is left alone.
  "case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end",
].join(", ")}`;

/** A shared transaction waits no longer than this for a row or a table, since it keeps other scopes waiting. */
const SHARED_LOCK_WAIT_MS = 100;

const watched = new WeakSet<PostgresPool>();

export function quotedName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/**
 * Whether the server refused a statement, so that its transaction is known to be rolled back. A lost connection
 * (class 08) and a shutdown or time-out (class 57) leave that open, and say nothing against any one statement.
 */
export function isRefusal(error: unknown): boolean {
  const { severity, code } = Object(error instanceof SpragError ? error.cause : undefined);
  return severity !== undefined && !/^(08|57)/.test(code);
}

/** Transactions on one schema. Every setting and lock ends with its transaction, as a pooler needs. */
export class Transactor {
  /** How long a worker may be silent inside a transaction. */
  readonly silenceMs: number;

  constructor(
    readonly pool: PostgresPool,
    readonly options: { readonly schema: string; readonly timeoutMs: number; readonly label: string },
    private readonly runtime: Runtime,
  ) {
    this.silenceMs = Math.floor(options.timeoutMs / 2);
    // The pool has already dropped the idle client that this reports. With no listener, it ends the process.
    if (!watched.has(pool)) pool.on("error", () => {});
    watched.add(pool);
  }

  /** Runs `work` and commits. */
  async run<T>(
    options: TransactionOptions,
    work: (connection: PostgresConnection) => Promise<T>,
  ): Promise<T> {
    const { prepare = false, since = this.runtime.elapsed() } = options;
    const connection = new PostgresConnection(
      await this.#connect(since),
      this.#opening(options),
      prepare,
      (reply, isFirst) => this.#answered(reply, isFirst ? since : this.runtime.elapsed()),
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

  failure(what: string, cause?: unknown): SpragError {
    return new SpragError("store_unavailable", `The ledger in ${this.options.label} failed: ${what}.`, {
      cause,
    });
  }

  timedOut(): SpragError {
    return this.failure(
      `no answer came in ${this.options.timeoutMs} ms, so the server is out of reach or the scope is locked`,
    );
  }

  #opening({ kind, prepare, shared }: TransactionOptions): Statement[] {
    return [
      statementOf(BEGIN[kind]),
      // The driver always sends UTF-8, whatever the host has told the server. This must come before any value.
      statementOf("set local client_encoding = 'UTF8'"),
      statementOf(SETTINGS, [
        // Unless it is named, the schema of the host's temporary tables comes first.
        `${quotedName(this.options.schema)}, pg_temp`,
        this.options.timeoutMs,
        this.silenceMs,
        shared ? SHARED_LOCK_WAIT_MS : 0,
        prepare ? "force_generic_plan" : "force_custom_plan",
      ]),
    ];
  }

  /** Settles as `reply` does, or fails when the time is up, in words that name the ledger. */
  #answered<T>(reply: Promise<T>, since: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const leftMs = since + this.options.timeoutMs - this.runtime.elapsed();
      const cancel = this.runtime.later(Math.max(0, leftMs), () => reject(this.timedOut()));
      // A name with several addresses fails with one error for each, and no message of its own.
      const fail = (cause: unknown) =>
        reject(this.failure(errorText(cause instanceof AggregateError ? cause.errors[0] : cause), cause));
      reply.then(resolve, fail).then(cancel);
    });
  }

  async #connect(since: number): Promise<PostgresClient> {
    const connecting = this.pool.connect();
    try {
      return await this.#answered(connecting, since);
    } catch (error) {
      // A client that comes too late still has to go back.
      connecting.then((client) => client.release()).catch(() => {});
      throw error;
    }
  }
}
