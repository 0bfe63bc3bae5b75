import { type Kysely, type SqlBool, sql } from "kysely";
import type { Grammar, Guard } from "../dialect.js";
import { builderOn } from "./builder.js";

/** The row that is being changed is listed by an erasure that fits `condition`. */
function isListed(grammar: Grammar, condition: string): string {
  const hasSeq = grammar.contains(sql.raw("taken"), sql.raw("',' || old.seq || ','")).compile(grammar.db);
  return `exists (select 1 from erasures where scope = old.scope and ${condition} and ${hasSeq.sql})`;
}
const keeps = (...columns: string[]) =>
  columns.map((column) => `new.${column} = old.${column}`).join(" and ");
const lastErasureOf = (row: string) =>
  `(select coalesce(max(number), 0) from erasures where scope = ${row}.scope)`;

/** These take the place of the guards that have their names. */
function loosenedGuards(grammar: Grammar): Guard[] {
  const isErasure = `old.erased_by is null and ${isListed(grammar, "number = new.erased_by")}`;
  const erasesEvent = `${isErasure} and ${keeps("scope", "seq", "at")} and coalesce(new.mission, '') = coalesce(old.mission, '')`;
  const erasesReceipt = `${isErasure} and ${keeps("scope", "seq", "mission", "number", "hash")} and new.payload = ''`;

  return [
    { name: "events_frozen", table: "events", change: "update", unless: erasesEvent },
    {
      name: "receipts_frozen",
      table: "receipts",
      change: "update of scope, seq, mission, number, hash, payload, erased_by",
      unless: erasesReceipt,
    },
    {
      name: "receipts_signed_once",
      table: "receipts",
      change: "update",
      when: "old.signature is not null",
      unless: erasesReceipt,
    },
    // An erasure takes an event's marks first, and then the event. After that they are fixed again.
    {
      name: "marks_stay",
      table: "marks",
      change: "delete",
      unless: `${isListed(grammar, `number = ${lastErasureOf("old")}`)} and exists (select 1 from events where scope = old.scope and seq = old.seq and erased_by is null)`,
    },
  ];
}

export const GUARDS: readonly Guard[] = [
  { name: "erasures_stay", table: "erasures", change: "delete" },
  { name: "erasures_frozen", table: "erasures", change: "update" },
  // Signed owners check only a scope's last erasure, so a forged one must be unable to stand anywhere else.
  {
    name: "erasures_in_order",
    table: "erasures",
    change: "insert",
    unless: `new.number = ${lastErasureOf("new")} + 1 and exists (select 1 from erasure_keys) and (new.signed is not null or not exists (select 1 from owner_sets))`,
  },
  { name: "erasure_keys_stay", table: "erasure_keys", change: "delete" },
  { name: "erasure_keys_frozen", table: "erasure_keys", change: "update" },
];

export async function up(db: Kysely<unknown>, grammar: Grammar): Promise<void> {
  const { table, compactTable, index } = builderOn(db, grammar);

  // One row for each transaction of an erasure. `taken` lists the seqs of its events, between commas. `record` is the
  // ledger's signed record of it, and `signed` is its owner's.
  await table(
    "erasures",
    { scope: "text", number: "bigint" },
    { taken: "text", record: "text", signed: "text?" },
  );
  // The keys of the hashes that stand in the indexes for what was erased: see `aliases.ts`.
  await compactTable("erasure_keys", { number: "bigint" }, { salt: "text", with_secret: "bigint" });
  for (const name of ["events", "receipts"])
    await db.schema.alterTable(name).addColumn("erased_by", "bigint").execute();
  await index("search_words_by_age", "search_words", ["age"]).execute();
  await index("marks_of_denials", "marks", ["seq"])
    .where(sql<SqlBool>`subject > '["denied",' and subject < '["denied"-'`)
    .execute();

  const loosened = loosenedGuards(grammar);
  for (const text of [...loosened.map(grammar.drop), ...[...loosened, ...GUARDS].flatMap(grammar.refuse)])
    await sql.raw(text).execute(db);
}
