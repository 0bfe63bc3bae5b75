/** What a target remembers of the permits that it has honoured. All its processes must share one. */
export interface PermitStore {
  /**
   * In one atomic step: if `key` is new or holds a lower fence, stores `fence` and gives true. Otherwise it
   * changes nothing and gives false. The entry may be dropped after `keepUntil`, in milliseconds since 1970.
   */
  raise(key: string, fence: number, keepUntil: number): boolean | PromiseLike<boolean>;
}

export interface SqlPermitStore extends PermitStore {
  /** Deletes the entries that no permit can meet any more. Call it now and then. */
  prune(now?: number): Promise<void>;
}

/** Creates the table of `sqlitePermitStore` and `postgresPermitStore`. Run it once, as a migration. */
export const PERMIT_TABLE_SQL =
  "create table if not exists sprag_permits (id text primary key, fence bigint not null, keep_until bigint not null)";

const RAISE = `insert into sprag_permits (id, fence, keep_until) values ($1, $2, $3)
on conflict (id) do update set fence = excluded.fence, keep_until = excluded.keep_until
where sprag_permits.fence < excluded.fence returning id`;
const PRUNE = "delete from sprag_permits where keep_until < $1";

type Value = string | number;

/**
 * A store in PostgreSQL, on a pool or a client of `pg`. A client inside a transaction keeps the target's row locked
 * until the commit.
 *
 * @example
 * await pool.query(PERMIT_TABLE_SQL);
 * const store = postgresPermitStore(pool);
 */
export function postgresPermitStore(db: {
  query(text: string, values: Value[]): PromiseLike<{ readonly rows: readonly unknown[] }>;
}): SqlPermitStore {
  return {
    raise: async (...values) => (await db.query(RAISE, values)).rows.length > 0,
    prune: async (now = Date.now()) => void (await db.query(PRUNE, [now])),
  };
}

/**
 * A store in SQLite, on a database of `better-sqlite3`.
 *
 * @example
 * db.exec(PERMIT_TABLE_SQL);
 * const store = sqlitePermitStore(db);
 */
export function sqlitePermitStore(db: {
  prepare(text: string): { all(...values: Value[]): unknown[]; run(...values: Value[]): unknown };
}): SqlPermitStore {
  const prepare = (text: string) => db.prepare(text.replace(/\$\d/g, "?"));
  const [raise, prune] = [prepare(RAISE), prepare(PRUNE)];
  return {
    raise: (...values) => raise.all(...values).length > 0,
    prune: async (now = Date.now()) => void prune.run(now),
  };
}

/**
 * A store for one process. It forgets at a restart, when a permit of the last minute could be used again.
 *
 * @example
 * const store = memoryPermitStore();
 */
export function memoryPermitStore({ now = Date.now }: { readonly now?: () => number } = {}): PermitStore {
  const entries = new Map<string, { fence: number; keepUntil: number }>();
  let sweepAtSize = 1000;
  return {
    raise(key, fence, keepUntil) {
      if (fence <= (entries.get(key)?.fence ?? -1)) return false;
      if (entries.size >= sweepAtSize) {
        const time = now();
        for (const [old, entry] of entries) if (entry.keepUntil < time) entries.delete(old);
        sweepAtSize = 2 * entries.size + 1000;
      }
      entries.set(key, { fence, keepUntil });
      return true;
    },
  };
}
