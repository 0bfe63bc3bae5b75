// What missions have been told, as keyed hashes. The words and phrases have no scope or mission of their own: they
// are reached through `sources`, and every hash covers both.
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, type Session, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const rows = table("sources");
const settings = table("settings");

/** One source of one mission. */
export interface Source {
  readonly mission: string;
  readonly shelf: number;
  readonly id: number;
  readonly name: string;
  readonly server: string | undefined;
}

/** A search sees only what was recorded before the event `before`. */
interface Search {
  readonly mission: string;
  readonly before: number;
}

const integer = (value: unknown) => sql<number>`cast(${value} as bigint)`;
const recordOf = (db: Kysely<Tables>, p: In<Source>) => rows.from(db, p, "mission", "id").select("records");

const upsert = rows.upserting((conflict, p) =>
  conflict.doUpdateSet((eb) => ({
    records: eb("sources.records", "+", 1),
    too_large: eb("sources.too_large", "+", p.too_large),
  })),
);
const insertWords = statement(
  (db, p: In<Source & { hashes: string; echoed: number; seq: number }>, grammar) =>
    db
      .insertInto("source_words")
      .columns(["shelf", "hash", "source", "echoed", "record", "seq"])
      .expression(
        sql`select ${integer(p.shelf)}, cast(value as bigint), ${integer(p.id)}, ${integer(p.echoed)},
        ${recordOf(db, p)}, ${integer(p.seq)} from ${grammar.items(p.hashes)} where true`,
      )
      .onConflict((conflict) => conflict.doNothing()),
);
const insertPhrases = statement((db, p: In<Source & Phrases & { seq: number }>) =>
  db
    .insertInto("source_phrases")
    .values({
      source: p.id,
      digest: p.digest,
      record: recordOf(db, p),
      seq: p.seq,
      echoes: p.echoes,
      phrases: p.phrases,
    })
    .onConflict((conflict) => conflict.doNothing()),
);

const selectAll = rows.selecting(["mission"], (query, p: Search) =>
  query.select(["name", "server", "too_large"]).where("seq", "<=", p.before).orderBy("seq").orderBy("name"),
);
const selectWord = statement((db, p: In<Search & { shelf: number; hash: number }>) => {
  const source = rows.from(db, p, "mission").where(sql<SqlBool>`id = source_words.source`);
  return db
    .selectFrom("source_words")
    .select([
      "source",
      "echoed",
      "record",
      source.select("name").as("name"),
      source.select("server").as("server"),
    ])
    .where("shelf", "=", p.shelf)
    .where("hash", "=", p.hash)
    .where("seq", "<=", p.before);
});
const selectPhrase = statement(
  (db, p: In<{ source: number; record: number; before: number; phrase: string }>, grammar) =>
    db
      .selectFrom("source_phrases")
      .select("record")
      .where("source", "=", p.source)
      .where("record", ">=", p.record)
      .where("seq", "<=", p.before)
      .where(grammar.contains(sql.ref("phrases"), p.phrase))
      .where((eb) => eb.not(grammar.contains(sql.ref("echoes"), p.phrase)))
      .orderBy("record")
      .limit(1),
);

type OfMission = In<{ mission: string }>;
const removeWords = statement((db, p: OfMission) =>
  db.deleteFrom("source_words").where("shelf", "=", rows.from(db, p, "mission").select("shelf").limit(1)),
);
const removePhrases = statement((db, p: OfMission) =>
  db.deleteFrom("source_phrases").where("source", "in", rows.from(db, p, "mission").select("id")),
);
const selectOldest = statement((db, p: OfMission) =>
  db
    .selectFrom("source_words")
    .select(sql<number | null>`min(seq)`.as("seq"))
    .where("shelf", "=", rows.from(db, p, "mission").select("shelf").limit(1)),
);
const PAGE_SIZE = 50;
const selectMissions = rows.selecting([], (query, p: { after: string }) =>
  query.select("mission").where("mission", ">", p.after).orderBy("mission").limit(PAGE_SIZE),
);

/** The key of the hashes. */
export async function key(session: Session): Promise<string | undefined> {
  return (await settings.get(session, { name: "sources_key" }))?.body;
}

/** Makes `fresh` the key unless the ledger has one, and gives the one that it has. */
export async function ensureKey(tx: Transaction, fresh: string): Promise<string> {
  const body = (await key(tx)) ?? fresh;
  await settings.insertIfAbsent(tx, { name: "sources_key", body });
  return body;
}

/** The words of one record in order, and the parts of them that were echoed. */
export interface Phrases {
  readonly digest: string;
  readonly phrases: string;
  readonly echoes: string;
}

/** Some of what a source said. With none of these, the source is only noted as seen. */
export interface Content {
  readonly own?: readonly number[];
  readonly echoed?: readonly number[];
  readonly phrases?: Phrases;
  readonly isTooLarge?: boolean;
}

/** It only writes, so that it can share a commit. The same content twice adds nothing. */
export async function add(tx: Transaction, source: Source, content: Content): Promise<void> {
  const { own = [], echoed = [], phrases, isTooLarge } = content;
  const seq = tx.nextSeq;
  await upsert(tx, { records: 1, too_large: isTooLarge ? 1 : 0, seq, ...source });
  if (own.length > 0) await insertWords(tx, { hashes: JSON.stringify(own), echoed: 0, seq, ...source });
  if (echoed.length > 0) await insertWords(tx, { hashes: JSON.stringify(echoed), echoed: 1, seq, ...source });
  if (phrases) await insertPhrases(tx, { seq, ...phrases, ...source });
}

/** A mission's sources, in the order in which it first saw them. */
export const all = selectAll;

/** The sources that have a word, each with the first record that had it. */
export const withWord = selectWord;

/** Whether a source has a phrase that it did not echo, in its records from `record` on. */
export async function hasPhrase(
  session: Session,
  search: Parameters<typeof selectPhrase>[1],
): Promise<boolean> {
  return (await selectPhrase(session, search)).length > 0;
}

/** Removes all that a mission's sources said. Their names stay, so that a rule on `seen` still holds. */
export async function removeContent(tx: Transaction, mission: string): Promise<void> {
  await removeWords(tx, { mission });
  await removePhrases(tx, { mission });
}

/** The place in history of the oldest word that a mission's sources have said, if they have any. */
export async function oldestWord(tx: Transaction, mission: string): Promise<number | undefined> {
  return (await selectOldest(tx, { mission }))[0]?.seq ?? undefined;
}

/** Some of the missions that have sources, and the place to go on from if there may be more. */
export async function missions(
  tx: Transaction,
  after: string,
): Promise<{ missions: string[]; last: string | undefined }> {
  const found = (await selectMissions(tx, { after })).map(({ mission }) => mission);
  return { missions: [...new Set(found)], last: found[PAGE_SIZE - 1] };
}
