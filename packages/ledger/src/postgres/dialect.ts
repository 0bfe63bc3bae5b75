import { type Runtime, SpragError } from "@sprag/core";
import { type Connection, type Dialect, type Task, WHOLE_LEDGER } from "../dialect.js";
import { grammar } from "./grammar.js";
import type { PostgresPool } from "./pool.js";
import { Schedule } from "./schedule.js";
import { quotedName, Transactor } from "./transactor.js";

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

/** One schema of a PostgreSQL database. */
export class PostgresDialect implements Dialect {
  readonly grammar = grammar;
  readonly label: string;
  readonly #schema: string;
  readonly #transactor: Transactor;
  readonly #schedule: Schedule;
  readonly #running = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(
    private readonly server: Server,
    options: PostgresOptions,
    runtime: Runtime,
  ) {
    const { schema, timeoutMs } = postgresOptions(options);
    this.#schema = schema;
    this.label = `${server.name} (schema ${quotedName(schema)})`;
    this.#transactor = new Transactor(server.pool, { schema, timeoutMs, label: this.label }, runtime);
    this.#schedule = new Schedule(this.#transactor, runtime);
  }

  read<T>(work: Task<T>, batchable = false): Promise<T> {
    return this.#tracked(() => this.#schedule.read(work, batchable));
  }

  write<T>(scope: string, work: Task<T>, batchable = false): Promise<T> {
    return this.#tracked(() => this.#schedule.write(scope, work, batchable));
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
      if (!usable) throw this.#transactor.failure("this role has no USAGE on the schema");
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
      throw this.#transactor.failure(`the database's encoding is ${encoding}, and a ledger needs UTF8`);
    }
    // `if not exists` needs the right to create a schema even when there is one, and is not safe in a race.
    if (found) return;
    await this.write(WHOLE_LEDGER, async (connection) => {
      if (!(await survey(connection)).found)
        await connection.query(`create schema ${quotedName(this.#schema)}`, []);
    });
  }

  close(): Promise<void> {
    this.#closing ??= Promise.allSettled(this.#running).then(this.server.end).then();
    return this.#closing;
  }

  async #tracked<T>(start: () => Promise<T>): Promise<T> {
    if (this.#closing) throw this.#transactor.failure("it has been closed");
    const running = start();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }
}
