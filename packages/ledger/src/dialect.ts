import type { CreateTableBuilder, Kysely, KyselyConfig, RawBuilder } from "kysely";
import type { Footprint } from "./footprint.js";
import type { Tables } from "./schema.js";

/** No scope can have this name. Writes to the ledger as a whole lock it. */
export const WHOLE_LEDGER = "";

export type SqlValue = string | number | null;

/** What a read gives after a write, worked out from what it gave before. */
export interface Revision {
  readonly text: string;
  readonly values: readonly SqlValue[];
  revise(rows: unknown[]): unknown[];
}

/** What is known of a statement, for a connection that keeps what it has read. */
export interface About {
  readonly footprint: Footprint;
  readonly revision?: Revision;
}

/** One connection, inside a transaction. Integers come back as numbers. */
export interface Connection {
  /** @throws SpragError `store_unavailable` */
  query(
    text: string,
    parameters: readonly SqlValue[],
    about?: About,
  ): readonly unknown[] | Promise<readonly unknown[]>;
  /**
   * Takes a write whose result nobody reads. It runs before the next query or the commit, and its failure is
   * theirs. Only a database with a round trip to save supplies this.
   */
  defer?(text: string, parameters: readonly SqlValue[], about?: About): void;
  /** Whether the store's own upkeep is keeping every writer out, or has only just let them in again. */
  isPaused?(): boolean;
}

/** What runs inside a transaction. */
export interface Task<T> {
  (connection: Connection): Promise<T>;
  /** Makes the reads that it will begin with, and nothing else. */
  readAhead?: (connection: Connection) => Promise<unknown>;
}

/** Changes that the database itself must refuse. */
export interface Guard {
  readonly name: string;
  readonly table: string;
  /** `insert`, `delete`, `update`, or `update of` some columns. */
  readonly change: string;
  /** A condition on the `old` row. */
  readonly when?: string;
  /** A condition under which the change is let through. It may read other tables. */
  readonly unless?: string;
}

/** The SQL that differs between databases. All other SQL is written once. */
export interface Grammar {
  /** Compiles queries. It is connected to nothing. */
  readonly db: Kysely<Tables>;
  readonly kysely: Omit<KyselyConfig["dialect"], "createDriver">;
  /** The type of text that compares byte by byte. */
  readonly text: RawBuilder<unknown>;
  /** The database's clock in milliseconds, or `null` where it shares the caller's. */
  readonly clock: RawBuilder<number | null>;
  /** A table with the items of a JSON list, in its column `value`. */
  items(json: string): RawBuilder<unknown>;
  /** Whether a text has another in it, byte for byte. */
  contains(text: RawBuilder<unknown>, part: string | RawBuilder<string>): RawBuilder<boolean>;
  /** Stores a table of small rows in its primary key, where the database can. */
  compact<Table extends CreateTableBuilder<string, string>>(table: Table): CreateTableBuilder<string, string>;
  /** The statements that set a guard up. */
  refuse(guard: Guard): readonly string[];
  /** The statement that takes a guard away. */
  drop(guard: Guard): string;
  /** The names of the guards that are in force. */
  readonly guards: RawBuilder<{ name: string }>;
  /** What the database itself knows to be wrong with the ledger's storage. */
  readonly damage: RawBuilder<{ fault: string }>;
}

/** All that a database supplies to be a ledger. */
export interface Dialect {
  readonly grammar: Grammar;
  /** Names the store in messages. It holds no password. */
  readonly label: string;
  /** Runs `work` on one snapshot. */
  read<T>(work: Task<T>, batchable?: boolean): Promise<T>;
  /**
   * Runs `work` with `scope` locked against every other writer, and commits durably. Work that waits at the same
   * time may share the commit: each is still all or nothing, and hears of its end only once that is durable.
   * Work that is `batchable` is on a call's path. If it cannot share a commit, it is undone and run again.
   */
  write<T>(scope: string, work: Task<T>, batchable?: boolean): Promise<T>;
  /** The names of the store's tables. */
  tables(connection: Connection): Promise<string[]>;
  /** Called once the store is known to be a ledger or empty, before anything is written. */
  adopt(): Promise<void>;
  /** Removes what deleted rows have left in the store's files, where Sprag can. */
  purge?(): Promise<void>;
  close(): Promise<void>;
}
