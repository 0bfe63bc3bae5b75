import { createHash } from "node:crypto";
import { sqliteDriver } from "@sprag/ledger";
import type Database from "better-sqlite3";
import { type ResourceChange, textContent } from "./resource.js";

/** The digest of each table's definition, with its indexes and triggers, and of its rows. A view is a table with none. */
export type Digests = Readonly<Record<string, string>>;

/** Stands for the header's own values. No table can have a name that starts like this. */
const HEADER = "sqlite_header";

const quoted = (name: string) => `"${name.replaceAll('"', '""')}"`;

/** Opens a database's bytes in memory, where nothing else can change them. */
export function withImage<T>(image: Buffer, work: (db: Database.Database) => T): T {
  const db = openImage(image);
  try {
    return work(db);
  } finally {
    db.close();
  }
}

export function openImage(image: Buffer): Database.Database {
  const Sqlite = sqliteDriver();
  if (image.length === 0) return new Sqlite(":memory:");
  // Bytes 18 and 19 ask for a write-ahead log, which a database in memory cannot have.
  const versions = Buffer.from(image.subarray(18, 20));
  try {
    return new Sqlite(image.fill(1, 18, 20));
  } finally {
    versions.copy(image, 18);
  }
}

function literal(value: unknown): string {
  if (Buffer.isBuffer(value)) return `blob ${JSON.stringify(value.toString("latin1"))}`;
  if (typeof value === "number") return Number.isInteger(value) ? value.toFixed(1) : String(value);
  return typeof value === "bigint" ? String(value) : JSON.stringify(value);
}

/** A table as lines of text: its definitions, and then its rows. */
function* linesOf(db: Database.Database, table: string): Generator<string> {
  if (table === HEADER) {
    for (const name of ["user_version", "application_id"])
      yield `pragma ${name} = ${db.pragma(name, { simple: true })}\n`;
    return;
  }
  const definitions = db
    .prepare<[string], { type: string; sql: string; rootpage: number }>(
      "select type, sql, rootpage from sqlite_master where tbl_name = ? collate nocase and sql is not null order by type, name",
    )
    .all(table);
  for (const { sql } of definitions) yield `${JSON.stringify(sql)}\n`;
  // A virtual table has no pages: its rows are in tables of their own.
  if (!definitions.some(({ type, rootpage }) => type === "table" && rootpage > 0)) return;
  const withoutRowid = db.prepare("select wr from pragma_table_list(?)").pluck().get(table);
  const rows = db.prepare<[], unknown[]>(
    `select ${withoutRowid ? "" : "_rowid_, "}* from main.${quoted(table)} not indexed`,
  );
  for (const row of rows.raw().safeIntegers().iterate()) yield `${row.map(literal).join(", ")}\n`;
}

export function digestsOf(db: Database.Database): Digests {
  const tables = db
    .prepare<[], string>("select name from sqlite_master where type in ('table', 'view')")
    .pluck()
    .all();
  return Object.fromEntries(
    [HEADER, ...tables].map((table) => {
      const hash = createHash("sha256");
      for (const line of linesOf(db, table)) hash.update(line);
      return [table, hash.digest("hex")];
    }),
  );
}

/** One table's change. Its sides are the lines that only the one database has, and only the other. */
export function tableChange(table: string, old?: Database.Database, now?: Database.Database): ResourceChange {
  const removed = new Set(old && linesOf(old, table));
  const added: string[] = [];
  for (const line of now ? linesOf(now, table) : []) if (!removed.delete(line)) added.push(line);
  return {
    path: table,
    before: old && textContent([...removed].join("")),
    after: now && textContent(added.join("")),
  };
}
