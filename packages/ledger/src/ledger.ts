import { resolve } from "node:path";
import { type Runtime, SpragError, systemRuntime } from "@sprag/core";
import type { Connection, Dialect } from "./dialect.js";
import { migrate } from "./migrate.js";
import { SqliteDialect } from "./sqlite.js";
import { Transaction } from "./transaction.js";

/** An open store. Pass one to `openFirewall` to share it between firewalls. Whoever opened it closes it. */
export interface Ledger {
  /** Named in every receipt. */
  readonly id: string;
  close(): Promise<void>;
}

export interface LedgerOptions {
  /** With `false`, a store that is missing or empty is refused instead of set up. */
  readonly create?: boolean;
}

type Work<T> = (transaction: Transaction) => Promise<T>;

/** A ledger on any dialect, with the methods that only the firewall uses. */
export class Store implements Ledger {
  private constructor(
    readonly id: string,
    readonly dialect: Dialect,
    private readonly runtime: Runtime,
    /** Where a signing key is kept when the host gives none: in a file, or nowhere but in memory. */
    readonly keyHome: { readonly file: string } | "memory" | undefined,
  ) {}

  static async open(
    dialect: Dialect,
    { runtime, create, keyHome }: { runtime: Runtime; create: boolean; keyHome?: Store["keyHome"] },
  ): Promise<Store> {
    try {
      return new Store(await migrate(dialect, runtime, create), dialect, runtime, keyHome);
    } catch (error) {
      await dialect.close();
      throw error;
    }
  }

  /** Runs `work` on one snapshot of a scope. */
  read<T>(scope: string, work: Work<T>, now?: () => number): Promise<T> {
    return this.dialect.read(this.#within(scope, work, now));
  }

  /** Locks a scope, runs `work` and commits. It must not wait on anything but the ledger. */
  write<T>(scope: string, work: Work<T>, now?: () => number): Promise<T> {
    return this.dialect.write(scope, this.#within(scope, work, now));
  }

  close(): Promise<void> {
    return this.dialect.close();
  }

  #within<T>(scope: string, work: Work<T>, now?: () => number): (connection: Connection) => Promise<T> {
    const clock = (storeNow: number | null) => now?.() ?? storeNow ?? this.runtime.now();
    return async (connection) =>
      work(await Transaction.begin({ scope, grammar: this.dialect.grammar, connection }, clock));
  }
}

export async function openStore(
  store: string,
  { create = true }: LedgerOptions,
  runtime: Runtime,
): Promise<Store> {
  // An empty name would give a temporary database, and every denial would be gone at the next start.
  if (typeof store !== "string" || store.trim() === "") {
    throw new SpragError(
      "invalid_argument",
      'store must be the path of a SQLite file, ":memory:" or a Ledger.',
    );
  }
  const [, scheme] = /^([a-z][a-z0-9+]+):\/\//i.exec(store) ?? [];
  if (scheme) {
    throw new SpragError(
      "invalid_argument",
      `A ${scheme}:// store is not supported. Give the path of a SQLite file.`,
    );
  }
  const path = store === ":memory:" ? store : resolve(store);
  const keyHome = store === ":memory:" ? "memory" : { file: `${path}.key` };
  return Store.open(new SqliteDialect(path, create, runtime), { runtime, create, keyHome });
}

/**
 * Opens a ledger, and migrates it to this version.
 *
 * @example
 * const ledger = await openLedger("sprag.db", { create: false });
 *
 * @throws SpragError `not_a_ledger` or `ledger_too_new`, leaving the store as it is, or `store_unavailable`.
 */
export function openLedger(store: string, options: LedgerOptions = {}): Promise<Ledger> {
  return openStore(store, options, systemRuntime);
}
