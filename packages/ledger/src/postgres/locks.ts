import type { Lane } from "./connection.js";
import type { Transactor } from "./transactor.js";

// A lock is its own statement, so that the next one takes its snapshot and reads the clock after the wait.
const LOCK_ID = "hashtextextended($1, hashtext($2))";
const LOCK = `select pg_advisory_xact_lock(${LOCK_ID})`;
const TRY_LOCK = `select pg_try_advisory_xact_lock(${LOCK_ID})::integer as held`;

const END_STALLED_HOLDER = `
  select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and granted and objsubid = 1 and (classid::bigint << 32 | objid::bigint) = ${LOCK_ID}
    and datname = current_database() and usename = current_user
    and state = 'active' and wait_event = 'ClientRead' and query_start < now() - $3 * interval '1 ms'`;

/**
 * The scopes' advisory locks. Waiting on the server is fair between processes, but it holds a connection. So at
 * most two scopes wait there at once, on at most half of the pool, and the others ask again after a pause.
 */
export class ScopeLocks {
  #freeWaits: number;

  constructor(private readonly transactor: Transactor) {
    this.#freeWaits = Math.min(2, Math.floor((transactor.pool.options?.max ?? 10) / 2));
  }

  get mayWait(): boolean {
    return this.#freeWaits > 0;
  }

  /**
   * Locks a scope for the lane's later statements, and resolves to false if it is taken. With `wait`, and while
   * {@link mayWait} holds, the request travels with those statements and the server makes them wait instead.
   */
  async take(lane: Lane, scope: string, wait: boolean): Promise<boolean> {
    const id = [scope, this.transactor.options.schema];
    if (!wait || !this.mayWait) {
      const [row] = (await lane.query(TRY_LOCK, id)) as { held: number }[];
      return row?.held === 1;
    }
    this.#freeWaits--;
    // A failure here is also the failure of every later statement, and of the commit.
    const ended = () => this.#freeWaits++;
    lane.query(LOCK, id).then(ended, ended);
    return true;
  }

  /**
   * Ends the session of a worker that holds a scope's lock and froze halfway through sending its statements. The
   * server's own timer for an idle transaction runs only between round trips, and would never end it.
   */
  async endStalledHolder(scope: string): Promise<void> {
    const { transactor } = this;
    await transactor.run({ kind: "read" }, (connection) =>
      connection.lane().query(END_STALLED_HOLDER, [scope, transactor.options.schema, transactor.silenceMs]),
    );
  }
}
