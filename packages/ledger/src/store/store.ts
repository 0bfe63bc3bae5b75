import type { Runtime } from "@sprag/core";
import { Aliases } from "../aliases.js";
import type { Connection, Dialect, Task } from "../dialect.js";
import type { Session } from "../statement.js";
import { Transaction } from "../transaction.js";
import { migrate } from "./migrate.js";

/** An open store. Pass one to `openFirewall` to share it between firewalls. Whoever opened it closes it. */
export interface Ledger {
  /** Named in every receipt. */
  readonly id: string;
  close(): Promise<void>;
}

/** A transaction's work. It is given what its opening read. */
export type Work<T, First = undefined> = (transaction: Transaction, first: First) => Promise<T>;

/**
 * Reads that need no clock. They run after the lock, in the round trip that takes it. Work that has an opening is
 * on a call's path, and must be `batchable`, as {@link Dialect.write} has it.
 */
export type Opening<First> = (session: Session) => Promise<First>;

/** A ledger on any dialect, with the methods that only the firewall uses. */
export class Store implements Ledger {
  /** As the last transaction found them. */
  #aliases = new Aliases([]);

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
  read<T, First = undefined>(
    scope: string,
    work: Work<T, First>,
    now?: () => number,
    first?: Opening<First>,
  ): Promise<T> {
    return this.dialect.read(this.#within(scope, work, now, first), first !== undefined);
  }

  /** Locks a scope, runs `work` and commits. It must not wait on anything but the ledger. */
  write<T, First = undefined>(
    scope: string,
    work: Work<T, First>,
    now?: () => number,
    first?: Opening<First>,
  ): Promise<T> {
    return this.dialect.write(scope, this.#within(scope, work, now, first), first !== undefined);
  }

  /** Call it once the ledger is known to be this key's. */
  useSecretKey(secretKey: string | Uint8Array): void {
    this.#aliases = new Aliases(this.#aliases.rows, secretKey);
  }

  close(): Promise<void> {
    return this.dialect.close();
  }

  #within<T, First>(
    scope: string,
    work: Work<T, First>,
    now?: () => number,
    first?: Opening<First>,
  ): Task<T> {
    const clock = (storeNow: number | null) => now?.() ?? storeNow ?? this.runtime.now();
    const { grammar } = this.dialect;
    const sessionOn = (connection: Connection) => ({ scope, grammar, connection, aliases: this.#aliases });
    const task: Task<T> = async (connection) => {
      const session = sessionOn(connection);
      const [transaction, found] = await Promise.all([Transaction.begin(session, clock), first?.(session)]);
      if (transaction.aliases === session.aliases) return work(transaction, found as First);
      this.#aliases = this.#aliases.under(transaction.aliases.rows);
      return work(transaction, (await first?.(transaction)) as First);
    };
    task.readAhead = (connection) =>
      Promise.all([Transaction.readAhead(sessionOn(connection)), first?.(sessionOn(connection))]);
    return task;
  }
}
