import { setImmediate } from "node:timers/promises";
import { SpragError } from "@sprag/core";
import { keyOfWord, wordsIn, wordsOf } from "@sprag/kernel";
import { history, search as index, type Transaction, views } from "@sprag/ledger";
import { type Waiting, waitingOf } from "./inbox.js";
import { type MissionEntry, missionEntries } from "./mission.js";
import { LIMIT, NEWEST, notACursor, type Page, pageOf } from "./page.js";
import type { Read, Reader } from "./reader.js";
import { WORD_LENGTH } from "./search-index.js";
import { type Moment, momentOf } from "./timeline.js";

/** A waiting request, or a mission with the call in which it matched. */
export type Found = { readonly mission: string } & (
  | ({ readonly kind: "request" } & Omit<Waiting, "seq">)
  | ({ readonly kind: "mission"; readonly match?: Moment } & MissionEntry)
);

type Hit = index.Place & { readonly mission: string };

const MAX_QUERY_LENGTH = 500;
const MAX_WORDS = 20;
const FEW = 32;
/** How much of the index one transaction may pass over, so that none holds the store for long. */
const PAGES_PER_READ = 16;

/** The words of a query. @throws SpragError `invalid_argument` */
export function wordsOfQuery(query: string): string[] {
  const words = [...new Set(wordsIn(query, WORD_LENGTH))];
  if (query.length <= MAX_QUERY_LENGTH && words.length <= MAX_WORDS) return words;
  const most = `${MAX_WORDS} words and ${MAX_QUERY_LENGTH} characters`;
  throw new SpragError("invalid_argument", `A search may have at most ${most}. Shorten it.`);
}

/** The ids of the open requests that may have every word. Where one word is rare, the others are not read to their end. */
async function candidates(tx: Transaction, words: readonly string[]): Promise<string[]> {
  const keys = words.flatMap((word) => wordsIn(word)).map(keyOfWord);
  const under = (limit: number) =>
    Promise.all(keys.map((key) => views.requestsUnder(tx, { from: key, to: `${key}\x7f`, limit })));
  const rare = (await under(FEW)).filter((rows) => rows.length < FEW);
  const filed = rare.length > 0 ? rare : await under(NEWEST);
  const [first = [], ...others] = filed.map((rows) => new Set(rows.map(({ id }) => id)));
  return [...first].filter((id) => others.every((other) => other.has(id))).sort();
}

/** The waiting requests that have every word, by id. */
async function requestsWith(reader: Reader, words: readonly string[], from: string): Promise<Waiting[]> {
  const ids = (await candidates(reader.tx, words)).filter((id) => id >= from);
  const found: Waiting[] = [];
  for (let at = 0; at < ids.length && found.length < LIMIT; at += LIMIT) {
    for (const request of await Promise.all(
      ids.slice(at, at + LIMIT).map((id) => reader.owners.request(id)),
    )) {
      if (request?.status !== "pending") continue;
      const own = wordsOf(request, WORD_LENGTH);
      if (words.every((start) => own.some((word) => word.startsWith(start))))
        found.push(waitingOf(reader, request, 0));
    }
  }
  return found;
}

/** The word that is likely to have the fewest missions. Of two that fill a page, it is the one with fewer exact matches. */
async function rarest(tx: Transaction, words: readonly string[]): Promise<string> {
  const pages = await Promise.all(words.map((word) => index.page(tx, word)));
  const weights = pages.map(
    (rows, at) => rows.length * (index.PAGE_SIZE + 1) + rows.filter(({ word }) => word === words[at]).length,
  );
  return words[weights.indexOf(Math.min(...weights))] ?? "";
}

/** Walks the missions of the `lead` word. One that has it in several forms counts only at the first. */
async function walk(
  tx: Transaction,
  words: readonly string[],
  lead: string,
  from: index.Place | undefined,
  wanted: number,
): Promise<{ hits: Hit[]; next?: index.Place }> {
  const hits: Hit[] = [];
  let next = from;
  for (let pages = 0; pages < PAGES_PER_READ && hits.length < wanted; pages++) {
    const rows = await index.page(tx, lead, next);
    const fits = await Promise.all(
      rows.map(async ({ mission, word }) => {
        const firstOf = (start: string) =>
          start === lead && word === lead ? word : index.firstIn(tx, mission, start);
        const firsts = await Promise.all(words.map(firstOf));
        return !firsts.includes(undefined) && firsts[words.indexOf(lead)] === word;
      }),
    );
    hits.push(...rows.filter((_, at) => fits[at]));
    const last = rows[index.PAGE_SIZE - 1];
    if (!last) return { hits };
    next = { word: last.word, age: last.age + 1 };
  }
  return { hits, next };
}

/** A cursor is a request's id, or the leading word with a place among its missions. */
function parseCursor(
  cursor: string,
  words: readonly string[],
): { id?: string; lead?: string; place?: index.Place } {
  const [, id, lead, word, age] = /^([\w-]*)$|^(\S+) ([\p{L}\p{M}\p{N}]+) (-\d{1,15})$/u.exec(cursor) ?? [];
  if (id !== undefined) return { id };
  if (!lead || !words.includes(lead) || !word?.startsWith(lead)) throw notACursor();
  return { lead, place: { word, age: Number(age) } };
}

/** Waiting requests, and then missions: those with a whole word first, and among those the newest. */
export async function search(read: Read, words: readonly string[], cursor = ""): Promise<Page<Found>> {
  if (words.length === 0) return { items: [] };
  const start = parseCursor(cursor, words);
  const [requests, lead] = await read(
    async (reader) =>
      [
        start.id === undefined ? [] : await requestsWith(reader, words, start.id),
        start.lead ?? (await rarest(reader.tx, words)),
      ] as const,
  );

  const rows: (Waiting | Hit)[] = [...requests];
  for (let from = start.place; rows.length < LIMIT; ) {
    const { hits, next } = await read(({ tx }) => walk(tx, words, lead, from, LIMIT - rows.length));
    rows.push(...hits);
    if (!next) break;
    from = next;
    // SQLite answers without leaving the thread, so a long walk would starve calls.
    await setImmediate();
  }

  return read(async (reader) => {
    const entryOf = await missionEntries(reader);
    return pageOf(
      rows,
      (row) => ("request" in row ? row.request.id : `${lead} ${row.word} ${row.age}`),
      async (row): Promise<Found | undefined> => {
        if ("request" in row) {
          const { request, mine, missing } = row;
          return { kind: "request", mission: request.mission, request, mine, missing };
        }
        const [entry, event] = await Promise.all([entryOf(row.mission), history.get(reader.tx, -row.age)]);
        const match = event && (await momentOf(reader, event));
        return entry && { kind: "mission", mission: row.mission, ...entry, match };
      },
    );
  });
}
