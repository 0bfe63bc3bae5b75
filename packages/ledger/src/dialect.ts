import type { CreateTableBuilder, DialectAdapter, Kysely, KyselyConfig, RawBuilder } from "kysely";
import type { Tables } from "./schema.js";

export type SqlValue = string | number | null;

/** One connection, inside a transaction. Integers come back as numbers. */
export interface Connection {
  /** @throws SpragError `store_unavailable` */
  query(text: string, parameters: readonly SqlValue[]): readonly unknown[] | Promise<readonly unknown[]>;
}

/** The SQL that differs between databases. All other SQL is written once. */
export interface Grammar {
  /** Compiles queries. It is connected to nothing. */
  readonly db: Kysely<Tables>;
  readonly kysely: Omit<KyselyConfig["dialect"], "createDriver"> & { createAdapter(): DialectAdapter };
  /** A subquery that gives the strings of a JSON array, so that one statement serves a list of any length. */
  list(json: string): RawBuilder<string>;
  /** The database's clock in milliseconds, or `null` where it shares the caller's. */
  readonly clock: RawBuilder<number | null>;
  /** Stores a table of small rows in its primary key, where the database can. */
  compact<Table extends CreateTableBuilder<string, string>>(table: Table): CreateTableBuilder<string, string>;
  /** Statements that make the database refuse to delete a table's rows, or to change these columns. */
  freeze(table: string, columns: readonly string[]): readonly RawBuilder<unknown>[];
}

/** All that a database supplies to be a ledger. */
export interface Dialect {
  readonly grammar: Grammar;
  /** Names the store in messages. It holds no password. */
  readonly label: string;
  /** Runs `work` on one snapshot. */
  read<T>(work: (connection: Connection) => Promise<T>): Promise<T>;
  /** Runs `work` with `scope` locked against every other writer, and commits durably. */
  write<T>(scope: string, work: (connection: Connection) => Promise<T>): Promise<T>;
  /** The names of the store's tables. */
  tables(connection: Connection): Promise<string[]>;
  /** Called once the store is known to be a ledger or empty, before anything is written. */
  adopt(): Promise<void>;
  close(): Promise<void>;
}
