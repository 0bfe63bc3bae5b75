// The index that finds missions by words. It is derived from history, no call writes it, and no decision reads it.
import { type SqlBool, sql } from "kysely";
import { type In, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as cursors from "./cursors.js";

/** A place in the index. `age` is the negated `seq` of the event that first had the word, so the newest come first. */
export interface Place {
  readonly word: string;
  readonly age: number;
}

const CONSUMER = "#search";
export const PAGE_SIZE = 32;

const rows = table("search_words");

/** Both databases order text by its bytes, so this lies after every word with that start. */
const endOf = (start: string): string => `${start}\u{10FFFF}`;

const selectPage = rows.selecting([], (query, p: Place & { end: string }) =>
  query
    .select(["word", "age", "mission"])
    .where(sql<SqlBool>`(word, age) >= (${p.word}, ${p.age})`)
    .where("word", "<", p.end)
    .orderBy("word")
    .orderBy("age")
    .limit(PAGE_SIZE),
);
// Ordered by the mission too, and by a range of it, so that only the primary key gives the order for free.
const selectFirst = rows.selecting(
  [],
  (query, p: { scope: string; mission: string; start: string; end: string }) =>
    query
      .clearWhere()
      .select("word")
      .where(sql<SqlBool>`(mission, scope, word) >= (${p.mission}, ${p.scope}, ${p.start})`)
      .where(sql<SqlBool>`(mission, scope, word) < (${p.mission}, ${p.scope}, ${p.end})`)
      .orderBy("mission")
      .orderBy("scope")
      .orderBy("word")
      .limit(1),
);
// The scope is not matched by index, so that no planner takes the index of words for this.
const deleteOfAge = statement((db, p: In<{ age: number }>) =>
  db.deleteFrom("search_words").where(sql<SqlBool>`age = ${p.age} and scope || '' = ${p.scope}`),
);

/** The `seq` of the last event whose words are in the index. */
export async function position(tx: Transaction): Promise<number> {
  return (await cursors.position(tx, CONSUMER)) ?? 0;
}

export function moveTo(tx: Transaction, seq: number): Promise<void> {
  return cursors.moveTo(tx, CONSUMER, seq);
}

export async function add(tx: Transaction, mission: string, word: string, seq: number): Promise<void> {
  await rows.insertIfAbsent(tx, { mission, word, age: -seq });
}

/** Takes out the words that some events were the first to have. Later ones may have them too, and so are read again. */
export async function forget(tx: Transaction, seqs: readonly number[]): Promise<void> {
  const reached = await cursors.position(tx, CONSUMER);
  if (reached === undefined) return;
  for (const seq of seqs) await deleteOfAge(tx, { age: -seq });
  await moveTo(tx, Math.min(reached, ...seqs.map((seq) => seq - 1)));
}

/** The first few words that have a start, from a place on. */
export function page(tx: Transaction, start: string, from?: Place): ReturnType<typeof selectPage> {
  return selectPage(tx, { word: start, age: Number.MIN_SAFE_INTEGER, ...from, end: endOf(start) });
}

/** The first of a mission's words that has a start. */
export async function firstIn(tx: Transaction, mission: string, start: string): Promise<string | undefined> {
  return (await selectFirst(tx, { mission, start, end: endOf(start) }))[0]?.word;
}
