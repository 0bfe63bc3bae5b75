import { type Runtime, SpragError } from "@sprag/core";
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  Migrator,
  type QueryResult,
} from "kysely";
import type { Connection, Dialect, Grammar, SqlValue } from "./dialect.js";
import * as first from "./migrations/001-ledger.js";
import type { Tables } from "./schema.js";

/** In order. A released migration is never edited: a change is a new one. */
const MIGRATIONS = { "001-ledger": first };

const MIGRATION_TABLE = "sprag_migration";

/** No scope can have this name. Writes to the ledger as a whole lock it. */
export const WHOLE_LEDGER = "";

/**
 * Brings a store up to date, creating the ledger if `create` is set, and returns the ledger's id. A store that
 * is something else, or is newer, is refused before anything is written to it.
 */
export async function migrate(dialect: Dialect, runtime: Runtime, create: boolean): Promise<string> {
  const inspect = async (connection: Connection) => {
    const db = kyselyOn(dialect.grammar, connection);
    const applied = await appliedMigrations(dialect, connection, db);
    if (applied === 0 && !create) {
      throw new SpragError(
        "not_a_ledger",
        `${dialect.label} is empty. An application creates a ledger with openFirewall.`,
      );
    }
    const current = applied === Object.keys(MIGRATIONS).length;
    return {
      db,
      id: current ? (await db.selectFrom("ledger").select("id").executeTakeFirstOrThrow()).id : undefined,
    };
  };

  const { id } = await dialect.read(inspect);
  await dialect.adopt();
  if (id !== undefined) return id;

  return dialect.write(WHOLE_LEDGER, async (connection) => {
    // Another worker may have got here first.
    const { db, id: settled } = await inspect(connection);
    if (settled !== undefined) return settled;
    const migrations = Object.fromEntries(
      Object.entries(MIGRATIONS).map(([name, { up }]) => [
        name,
        { up: (on: Kysely<unknown>) => up(on, dialect.grammar) },
      ]),
    );
    const { error } = await new Migrator({
      db,
      provider: { getMigrations: async () => migrations },
      migrationTableName: MIGRATION_TABLE,
      migrationLockTableName: `${MIGRATION_TABLE}_lock`,
    }).migrateToLatest();
    if (error) throw error;
    const existing = await db.selectFrom("ledger").select("id").executeTakeFirst();
    const ledgerId = existing?.id ?? runtime.id("ldg");
    if (!existing) await db.insertInto("ledger").values({ id: ledgerId, policy_version: 0 }).execute();
    return ledgerId;
  });
}

async function appliedMigrations(
  dialect: Dialect,
  connection: Connection,
  db: Kysely<Tables>,
): Promise<number> {
  const tables = await dialect.tables(connection);
  if (tables.length === 0) return 0;
  if (!tables.includes(MIGRATION_TABLE)) {
    throw new SpragError(
      "not_a_ledger",
      `${dialect.label} holds another application's tables, and was left as it is. Give Sprag a store of its own.`,
    );
  }
  const rows = await db
    .withTables<{ sprag_migration: { name: string } }>()
    .selectFrom(MIGRATION_TABLE)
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
