import { type SqlBool, sql } from "kysely";
import { indexable } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

/** One place in the index. Under a term, what is filed lies in order of its bound, and then of its seq. */
export interface Place {
  readonly shelf: string;
  readonly term: string;
  readonly bound: number;
  readonly seq: number;
}

export const NEVER_ENDS = Number.MAX_SAFE_INTEGER;
const PAGE_SIZE = 8;

export const rows = table("filings");

const selectPage = rows.selecting(
  ["shelf", "term"],
  (query, p: { bound: number; seq: number; after: number; now: number }) =>
    query
      .select(["bound", "seq", "ref"])
      .where(sql<SqlBool>`(bound, seq) > (${p.bound}, ${p.seq})`)
      .where("seq", ">", p.after)
      .where("ends_at", ">", p.now)
      .orderBy("bound")
      .orderBy("seq")
      .limit(PAGE_SIZE),
);
const selectShelf = rows.selecting(["shelf"], (query) => query.select("ref"));

const indexed = ({ shelf, term, bound, seq }: Place) => ({
  shelf: indexable(shelf),
  term: indexable(term),
  bound,
  seq,
});

export async function add(tx: Transaction, place: Place, ref: string, endsAt = NEVER_ENDS): Promise<void> {
  await rows.insertIfAbsent(tx, { ref, ends_at: endsAt, ...indexed(place) });
}

export async function remove(tx: Transaction, place: Place): Promise<void> {
  await rows.remove(tx, indexed(place));
}

/** All that is on a shelf. */
export async function list(tx: Transaction, shelf: string): Promise<string[]> {
  return (await selectShelf(tx, { shelf: indexable(shelf) })).map(({ ref }) => ref);
}

/** The first few that lie beyond a place, have not ended, and are newer than `after`. */
export function page(tx: Transaction, beyond: Place, after = 0): ReturnType<typeof selectPage> {
  return selectPage(tx, { after, now: tx.now, ...indexed(beyond) });
}

/** The first thing beyond a place that `accept` makes something of. */
export async function find<Found>(
  tx: Transaction,
  beyond: Place,
  after: number,
  accept: (ref: string) => Promise<Found | undefined>,
): Promise<Found | undefined> {
  for (let place = beyond; ; ) {
    const found = await page(tx, place, after);
    for (const { ref } of found) {
      const accepted = await accept(ref);
      if (accepted) return accepted;
    }
    if (found.length < PAGE_SIZE) return undefined;
    place = { ...place, ...found.at(-1) };
  }
}
