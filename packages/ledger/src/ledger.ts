import type { Runtime } from "@sprag/core";
import type { Connection, Dialect } from "./dialect.js";
import { migrate } from "./migrate.js";
import { Transaction } from "./transaction.js";

/** An open store. Pass one to `openFirewall` to share it between firewalls. Whoever opened it closes it. */
export interface Ledger {
  /** Named in every receipt. */
  readonly id: string;
  close(): Promise<void>;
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
