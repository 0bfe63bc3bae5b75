import {
  labelOf,
  type Phrase,
  type Sightings,
  type SoughtValue,
  type SourceName,
  sourceTest,
} from "@sprag/kernel";
import { type Session, sources } from "@sprag/ledger";
import { SourceHashes } from "./source-hashes.js";

/** What a decision reads of a mission's sources. */
export interface SourceReader {
  seen(session: Session, mission: string): Promise<readonly SourceName[]>;
  find(session: Session, mission: string, values: readonly SoughtValue[]): Promise<Sightings>;
}

interface Search {
  readonly session: Session;
  readonly mission: string;
  readonly before: number;
  readonly hashes: SourceHashes;
}

const nameOf = (row: { name: string | null; server: string | null }): SourceName => ({
  name: String(row.name),
  server: row.server ?? undefined,
});

/** Reads what was recorded under a key, before the event `before`. */
export function sourceReader(key: string, before: number = Number.MAX_SAFE_INTEGER): SourceReader {
  return {
    seen: async (session, mission) => (await sources.all(session, { mission, before })).map(nameOf),

    async find(session, mission, values) {
      const search = { session, mission, before, hashes: new SourceHashes(key, session.scope, mission) };
      const found = await Promise.all(values.map((value) => sourcesOf(search, value)));
      const allAccepted = values.every(({ from }, index) => found[index]?.some(sourceTest(from)));
      const all = allAccepted ? [] : await sources.all(session, { mission, before });
      return {
        of: new Map(values.map(({ key }, index) => [key, found[index] ?? []])),
        tooLarge: all.filter(({ too_large }) => too_large > 0).map(nameOf),
      };
    },
  };
}

/** Finds what either of two readers finds. */
export function readingBoth(first: SourceReader, second: SourceReader): SourceReader {
  const joined = (left: readonly SourceName[] = [], right: readonly SourceName[] = []) => [
    ...new Map([...left, ...right].map((source) => [labelOf(source), source])).values(),
  ];
  return {
    seen: async (...asked) => joined(await first.seen(...asked), await second.seen(...asked)),
    async find(...asked) {
      const [left, right] = [await first.find(...asked), await second.find(...asked)];
      return {
        of: new Map([...left.of].map(([key, found]) => [key, joined(found, right.of.get(key))])),
        tooLarge: joined(left.tooLarge, right.tooLarge),
      };
    },
  };
}

/** A value of one word is found by one seek. A phrase is searched for, which stops at the first source that will do. */
async function sourcesOf(search: Search, { phrases, from }: SoughtValue): Promise<SourceName[]> {
  const { session, before, hashes } = search;
  const isNamed = sourceTest(from);
  const candidates = (await Promise.all(phrases.map((phrase) => candidatesFor(search, phrase)))).flat();
  const found = new Map<number, SourceName>();
  for (const { id, source, phrase } of candidates) if (phrase.length === 1) found.set(id, source);
  const named = candidates.filter(({ source }) => isNamed(source));
  let isAccepted = named.some(({ id }) => found.has(id));
  for (const { id, source, phrase, record } of new Set([...named, ...candidates])) {
    if (isAccepted) break;
    if (found.has(id)) continue;
    if (!(await sources.hasPhrase(session, { source: id, record, before, phrase: hashes.ofPhrase(phrase) })))
      continue;
    found.set(id, source);
    isAccepted = isNamed(source);
  }
  return [...found.values()];
}

/** The sources that have every word of a phrase, each with the first record by which it had them all. */
async function candidatesFor({ session, mission, before, hashes }: Search, phrase: Phrase) {
  const { shelf } = hashes;
  const words = [...new Set(phrase.map(({ text }) => hashes.ofWord(text)))];
  const rows = await Promise.all(
    words.map((hash) => sources.withWord(session, { mission, before, shelf, hash })),
  );
  const bySource = new Map<number, { id: number; source: SourceName; firsts: Map<number, number> }>();
  for (const [word, sightings] of rows.entries()) {
    for (const row of sightings) {
      if (row.name === null || (row.echoed && phrase.length === 1)) continue;
      const entry = bySource.get(row.source) ?? { id: row.source, source: nameOf(row), firsts: new Map() };
      entry.firsts.set(word, Math.min(row.record, entry.firsts.get(word) ?? row.record));
      bySource.set(row.source, entry);
    }
  }
  return [...bySource.values()]
    .filter(({ firsts }) => firsts.size === words.length)
    .map(({ id, source, firsts }) => ({ id, source, phrase, record: Math.max(...firsts.values()) }));
}
