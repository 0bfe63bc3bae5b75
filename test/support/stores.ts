import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { openFirewall } from "sprag";
import { generateSigningKey } from "sprag/receipts";
import { inject, onTestFinished } from "vitest";
import { ledgerParent } from "./memory.js";
import { runSql, withSchema } from "./postgres.js";

/** The shared server's URL in the `postgres` project, and `undefined` in the `sqlite` project. */
export const postgresUrl: string | undefined = inject("postgresUrl");

/** An empty folder that is removed when the test ends. */
export function scratchFolder(parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, "sprag-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The `store` and `signingKey` of a new, empty ledger. Any number of firewalls and processes may open it. */
export async function freshStore() {
  const store = postgresUrl ? withSchema(postgresUrl) : join(scratchFolder(ledgerParent), "sprag.db");
  return { store, signingKey: generateSigningKey() };
}

/** Runs one statement on a store from outside Sprag, and returns its rows. PostgreSQL gives a bigint as text. */
export async function sqlOn(store, text) {
  if (store.startsWith("postgres://")) return runSql(store, text);
  const db = new Database(store);
  try {
    const statement = db.prepare(text);
    if (statement.reader) return statement.all();
    statement.run();
    return [];
  } finally {
    db.close();
  }
}

/** Every row of every table in a store, by table. */
export async function contentsOf(store) {
  const tables = await sqlOn(
    store,
    store.startsWith("postgres://")
      ? "select tablename as name from pg_tables where schemaname = current_schema() order by 1"
      : "select name from sqlite_master where type = 'table' order by 1",
  );
  const contents = {};
  for (const { name } of tables) contents[name] = await sqlOn(store, `select * from ${name}`);
  return contents;
}

/** Opens a firewall that is closed when the test ends. Unless `store` is given, it has a ledger of its own. */
export async function open(options = {}) {
  const firewall = await openFirewall({ ...(options.store ? {} : await freshStore()), ...options });
  onTestFinished(() => firewall.close());
  return firewall;
}

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
