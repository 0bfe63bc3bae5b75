import { errorText, type Runtime, SpragError } from "@sprag/core";
import { type Connection, type Dialect, WHOLE_LEDGER } from "../dialect.js";
import { PostgresConnection } from "./connection.js";
import { Deadline } from "./deadline.js";
import { grammar } from "./grammar.js";
import type { PostgresClient, PostgresPool } from "./pool.js";

export interface PostgresOptions {
  /** On PostgreSQL, the schema that the ledger has to itself. It is `"sprag"` unless set. */
  readonly schema?: string;
  /**
   * On PostgreSQL, the longest wait for the server or for a scope's lock. A worker that is silent for half
   * as long inside a transaction loses it. It is 10 seconds unless set.
   */
  readonly timeoutMs?: number;
}

/** A pool, what messages call it, and how to close it if it is Sprag's own. */
interface Server {
  readonly pool: PostgresPool;
  readonly name: string;
  readonly end?: () => Promise<void>;
}

type Work<T> = (connection: Connection) => Promise<T>;

// Its own statement, so that the next one takes its snapshot and reads the clock after the wait. A setting
// that is stricter than `on` is left alone.
const LOCK =
  "select pg_advisory_xact_lock(hashtextextended($1, hashtext($2))), " +
  "case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end";

const watched = new WeakSet<PostgresPool>();

/** Fills in the defaults. @throws SpragError `invalid_argument` */
export function postgresOptions({
  schema = "sprag",
  timeoutMs = 10_000,
}: PostgresOptions): Required<PostgresOptions> {
  // PostgreSQL cuts a longer name short, and reads these two as other schemas even when they are quoted.
  const named = typeof schema === "string" && /^(?!pg_|\$user$)[^\p{Cc}\p{Cs}]+$/u.test(schema);
  if (!named || Buffer.byteLength(schema) > 63) {
    throw new SpragError(
      "invalid_argument",
      'schema must be a name of 1 to 63 bytes with no control character. It cannot be "$user" or start with "pg_".',
    );
  }
  if (!Number.isInteger(timeoutMs) || timeoutMs < 100 || timeoutMs > 3_600_000) {
    throw new SpragError("invalid_argument", "timeoutMs must be a whole number from 100 to 3,600,000.");
  }
  return { schema, timeoutMs };
}

/** One schema of a PostgreSQL database. Every setting and lock ends with its transaction, as a pooler needs. */
export class PostgresDialect implements Dialect {
  readonly grammar = grammar;
  readonly label: string;
  readonly #schema: string;
  readonly #quotedSchema: string;
  readonly #timeoutMs: number;
  readonly #settings: readonly string[];
  /** When each busy scope's writes in this process will have ended. */
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #running = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(
    private readonly server: Server,
    options: PostgresOptions,
    private readonly runtime: Runtime,
  ) {
    const { schema, timeoutMs } = postgresOptions(options);
    this.#schema = schema;
    this.#quotedSchema = `"${schema.replaceAll('"', '""')}"`;
    this.#timeoutMs = timeoutMs;
    this.label = `${server.name} (schema ${this.#quotedSchema})`;
    const silenceMs = Math.floor(timeoutMs / 2);
    this.#settings = [
      // Unless it is named, the schema of the host's temporary tables comes first.
      `search_path = ${this.#quotedSchema}, pg_temp`,
      `statement_timeout = ${timeoutMs}`,
      // These free the lock of a worker that has stopped sending, and of one that has stopped reading.
      `idle_in_transaction_session_timeout = ${silenceMs}`,
      `tcp_user_timeout = ${silenceMs}`,
      // Statistics lag behind a growing ledger, and would choose scans. The penalty on those would set off the JIT.
      "enable_seqscan = off",
      "jit = off",
    ].map((setting) => `set local ${setting}`);

    // The pool has already dropped the idle client that this reports. With no listener, it ends the process.
    if (!watched.has(server.pool)) server.pool.on("error", () => {});
    watched.add(server.pool);
  }

  read<T>(work: Work<T>): Promise<T> {
    return this.#tracked(() => this.#transaction(undefined, undefined, work));
  }

  write<T>(scope: string, work: Work<T>): Promise<T> {
    return this.#tracked(() => {
      // A scope's writes queue here and not on the server, so that a busy scope cannot take every connection.
      const earlier = this.#turns.get(scope);
      const result = this.#transaction(scope, earlier, work);
      const turn = Promise.allSettled([earlier, result]).then(() => {
        if (this.#turns.get(scope) === turn) this.#turns.delete(scope);
      });
      this.#turns.set(scope, turn);
      return result;
    });
  }

  async tables(connection: Connection): Promise<string[]> {
    const rows = await connection.query(
      "select relname as name, has_schema_privilege(n.oid, 'usage')::integer as usable " +
        "from pg_class join pg_namespace n on n.oid = relnamespace " +
        "where nspname = $1 and relkind in ('r', 'p', 'v', 'm', 'f')",
      [this.#schema],
    );
    return (rows as { name: string; usable: number }[]).map(({ name, usable }) => {
      // The search path skips such a schema in silence, and its tables would seem to be missing.
      if (!usable) throw this.#failure("this role has no USAGE on the schema");
      return name;
    });
  }

  async adopt(): Promise<void> {
    const survey = async (connection: Connection) => {
      const [row] = await connection.query(
        "select current_setting('server_encoding') as encoding, count(*) as found from pg_namespace where nspname = $1",
        [this.#schema],
      );
      return row as { encoding: string; found: number };
    };
    const { encoding, found } = await this.read(survey);
    // Any other would refuse some tool's result, after the tool had run.
    if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
      throw this.#failure(`the database's encoding is ${encoding}, and a ledger needs UTF8`);
    }
    // `if not exists` needs the right to create a schema even when there is one, and is not safe in a race.
    if (found) return;
    await this.write(WHOLE_LEDGER, async (connection) => {
      if (!(await survey(connection)).found)
        await connection.query(`create schema ${this.#quotedSchema}`, []);
    });
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled(this.#running).then(this.server.end).then();
    return this.#closing;
  }

  async #tracked<T>(start: () => Promise<T>): Promise<T> {
    if (this.#closing) throw this.#failure("it has been closed");
    const running = start();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }

  /** With no `scope`, it only reads. */
  async #transaction<T>(
    scope: string | undefined,
    turn: Promise<unknown> | undefined,
    work: Work<T>,
  ): Promise<T> {
    // The turn, the connection and the lock share one deadline. Each later message has its own.
    let opening: Deadline | undefined = this.#deadline();
    if (turn) await this.#answered(turn, opening);
    const connection = new PostgresConnection(await this.#connect(opening), (reply) => {
      const deadline = opening ?? this.#deadline();
      opening = undefined;
      return this.#answered(reply, deadline);
    });

    // A writer must see what was committed while it waited, so it cannot keep one snapshot.
    const isolation = scope === undefined ? "repeatable read, read only" : "read committed";
    for (const text of [`begin isolation level ${isolation}`, ...this.#settings]) connection.defer(text, []);
    if (scope !== undefined) connection.defer(LOCK, [scope, this.#schema]);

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

  async #connect(deadline: Deadline): Promise<PostgresClient> {
    const connecting = this.server.pool.connect();
    try {
      return await this.#answered(connecting, deadline);
    } catch (error) {
      // A client that comes too late still has to go back.
      connecting.then((client) => client.release()).catch(() => {});
      throw error;
    }
  }

  #deadline(): Deadline {
    return new Deadline(this.runtime, this.#timeoutMs);
  }

  #answered<T>(reply: Promise<T>, deadline: Deadline): Promise<T> {
    return deadline.meet(reply).catch((cause) => {
      // A name with several addresses fails with one error for each, and no message of its own.
      throw this.#failure(errorText(cause instanceof AggregateError ? cause.errors[0] : cause), cause);
    });
  }

  #failure(what: string, cause?: unknown): SpragError {
    return new SpragError("store_unavailable", `The ledger in ${this.label} failed: ${what}.`, { cause });
  }
}
