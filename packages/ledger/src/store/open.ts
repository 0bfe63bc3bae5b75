import { resolve } from "node:path";
import { type Runtime, SpragError, systemRuntime } from "@sprag/core";
import { PostgresDialect, type PostgresOptions } from "../postgres/dialect.js";
import type { PostgresPool } from "../postgres/pool.js";
import { dialectAt, isPostgresUrl } from "../postgres/url.js";
import { SqliteDialect } from "../sqlite/dialect.js";
import { type Ledger, Store } from "./store.js";

export interface LedgerOptions extends PostgresOptions {
  /** With `false`, a store that is missing or empty is refused instead of set up. */
  readonly create?: boolean;
}

const STORES = 'the path of a SQLite file, ":memory:" or a postgres:// URL';

export async function openStore(store: string, options: LedgerOptions, runtime: Runtime): Promise<Store> {
  const { create, ...postgres } = checked(options);
  // An empty name would give a temporary database, and every denial would be gone at the next start.
  if (typeof store !== "string" || store.trim() === "") {
    throw new SpragError("invalid_argument", `store must be ${STORES}.`);
  }
  if (isPostgresUrl(store)) return Store.open(await dialectAt(store, postgres, runtime), { runtime, create });

  // The text is not quoted, because it may hold a password.
  if (/:\/\/|\bpassword\s*=/i.test(store)) {
    throw new SpragError("invalid_argument", `This kind of store is not supported. Give ${STORES}.`);
  }
  if (postgres.schema !== undefined || postgres.timeoutMs !== undefined) {
    throw new SpragError(
      "invalid_argument",
      "schema and timeoutMs are for PostgreSQL. Leave them out for SQLite.",
    );
  }
  const path = store === ":memory:" ? store : resolve(store);
  const keyHome = store === ":memory:" ? "memory" : { file: `${path}.key` };
  // The driver trims a file's name.
  return Store.open(new SqliteDialect(path.trimEnd(), create, runtime), { runtime, create, keyHome });
}

/**
 * Opens a ledger in a SQLite file, in `":memory:"` or at a `postgres://` URL, and migrates it to this version.
 *
 * @example
 * const ledger = await openLedger(".sprag/sprag.db", { create: false });
 *
 * @throws SpragError `not_a_ledger` or `ledger_too_new`, leaving the store as it is; `store_unavailable`; or
 * `invalid_argument`.
 */
export function openLedger(store: string, options: LedgerOptions = {}): Promise<Ledger> {
  return openStore(store, options, systemRuntime);
}

/**
 * Opens a ledger on a `pg` pool of your own. Closing the ledger leaves the pool open.
 *
 * @example
 * const ledger = await postgresLedger(new pg.Pool({ connectionString }), { schema: "sprag" });
 * const firewall = await openFirewall({ store: ledger, signingKey, effects, policy });
 *
 * @throws SpragError as `openLedger` does.
 */
export async function postgresLedger(pool: PostgresPool, options: LedgerOptions = {}): Promise<Ledger> {
  const { create, ...postgres } = checked(options);
  if (typeof pool?.connect !== "function" || typeof pool.totalCount !== "number") {
    throw new SpragError("invalid_argument", "postgresLedger takes a pg.Pool. For a URL, use openLedger.");
  }
  const dialect = new PostgresDialect({ pool, name: "the PostgreSQL pool" }, postgres, systemRuntime);
  return Store.open(dialect, { runtime: systemRuntime, create });
}

function checked(options: LedgerOptions): LedgerOptions & { readonly create: boolean } {
  const { create = true, schema, timeoutMs, ...others } = options ?? {};
  const [other] = Object.keys(others);
  if (other !== undefined || typeof create !== "boolean") {
    const fault =
      other === undefined ? "create must be true or false" : `${JSON.stringify(other)} is not an option`;
    throw new SpragError(
      "invalid_argument",
      `${fault}. A ledger's options are create, schema and timeoutMs.`,
    );
  }
  return { create, schema, timeoutMs };
}
