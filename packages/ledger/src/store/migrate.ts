import { type Runtime, SpragError } from "@sprag/core";
import { type CompiledQuery, type DatabaseConnection, type Driver, Kysely, type QueryResult } from "kysely";
import type { Connection, Dialect, Grammar, SqlValue } from "../dialect.js";
import { WHOLE_LEDGER } from "../dialect.js";
import * as first from "../migrations/001-ledger.js";
import * as second from "../migrations/002-indexes.js";
import * as search from "../migrations/003-search.js";
import * as sources from "../migrations/004-sources.js";
import * as erasure from "../migrations/005-erasure.js";
import type { Tables } from "../schema.js";
import { lostRow } from "../transaction.js";

/** In order. A released migration is never edited: a change is a new one. */
const MIGRATIONS = {
  "001-ledger": first,
  "002-indexes": second,
  "003-search": search,
  "004-sources": sources,
  "005-erasure": erasure,
};

/**
 * Brings a store up to date, creating the ledger if `create` is set, and returns the ledger's id. A store that
 * is something else, or is newer, is refused before anything is written to it.
 */
export async function migrate(dialect: Dialect, runtime: Runtime, create: boolean): Promise<string> {
  const id = await dialect.read(async (connection) => {
    const applied = await appliedMigrations(dialect, connection);
    if (applied === 0 && !create) throw empty(dialect);
    return applied === Object.keys(MIGRATIONS).length
      ? idOf(kyselyOn(dialect.grammar, connection))
      : undefined;
  });
  await dialect.adopt();
  if (id !== undefined) return id;

  return dialect.write(WHOLE_LEDGER, async (connection) => {
    // Counted again under the lock, since another worker may have got here first.
    const applied = await appliedMigrations(dialect, connection);
    const db = kyselyOn(dialect.grammar, connection);
    await applyMigrations(db, dialect.grammar, applied);
    if (applied === 0)
      await db
        .insertInto("ledger")
        .values({ id: runtime.id("ldg"), policy_version: 0 })
        .execute();
    return idOf(db);
  });
}

function empty({ label }: Dialect): SpragError {
  return new SpragError(
    "not_a_ledger",
    `${label} is empty. An application creates a ledger with openFirewall.`,
  );
}

/** The id of a ledger of this or any earlier format. It changes nothing. */
export function existingId(dialect: Dialect): Promise<string> {
  return dialect.read(async (connection) => {
    if ((await appliedMigrations(dialect, connection)) === 0) throw empty(dialect);
    return idOf(kyselyOn(dialect.grammar, connection));
  });
}

export async function idOf(db: Kysely<Tables>): Promise<string> {
  return (await db.selectFrom("ledger").select("id").executeTakeFirstOrThrow(lostRow)).id;
}

/**
 * Runs every migration after the first `applied`. Kysely's own migrator will not do: on PostgreSQL it takes a
 * session lock, which a pooler breaks, and it mistakes another schema's tables for this one's.
 */
export async function applyMigrations(db: Kysely<Tables>, grammar: Grammar, applied: number): Promise<void> {
  if (applied === 0) {
    await db.schema
      .createTable("sprag_migration")
      .addColumn("name", "text", (column) => column.notNull().primaryKey())
      .execute();
  }
  for (const [name, { up }] of Object.entries(MIGRATIONS).slice(applied)) {
    await up(db as Kysely<unknown>, grammar);
    await db.insertInto("sprag_migration").values({ name }).execute();
  }
}

/** How many migrations a store has had. It is 0 for an empty one. */
export async function appliedMigrations(dialect: Dialect, connection: Connection): Promise<number> {
  const tables = await dialect.tables(connection);
  if (tables.length === 0) return 0;
  if (!tables.includes("sprag_migration")) {
    throw new SpragError(
      "not_a_ledger",
      `${dialect.label} holds another application's tables, and was left as it is. Give Sprag a file or schema of its own.`,
    );
  }
  const rows = await kyselyOn(dialect.grammar, connection)
    .selectFrom("sprag_migration")
    .select("name")
    .execute();
  const unknown = rows.find(({ name }) => !Object.hasOwn(MIGRATIONS, name));
  if (unknown) {
    throw new SpragError(
      "ledger_too_new",
      `${dialect.label} was written by a newer Sprag (it has the migration ${unknown.name}), and was left as it is. Upgrade Sprag.`,
    );
  }
  return rows.length;
}

/** Kysely on a transaction that is already open, so that a migration is all or nothing on every database. */
export function kyselyOn(grammar: Grammar, connection: Connection): Kysely<Tables> {
  const bound: DatabaseConnection = {
    async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
      return { rows: (await connection.query(sql, parameters as SqlValue[])) as Row[] };
    },
    streamQuery() {
      throw new Error("The ledger pages its reads, and does not stream them.");
    },
  };
  const done = async () => {};
  const driver: Driver = {
    init: done,
    acquireConnection: async () => bound,
    beginTransaction: done,
    commitTransaction: done,
    rollbackTransaction: done,
    releaseConnection: done,
    destroy: done,
  };
  return new Kysely({ dialect: { ...grammar.kysely, createDriver: () => driver } });
}
