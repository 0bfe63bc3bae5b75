import { SpragError } from "@sprag/core";

/** A part of a list. While there is more, pass `next` as `from` to get it. */
export interface Page<Item> {
  readonly items: readonly Item[];
  readonly next?: string;
}

export const PAGE_SIZE = 25;

/** One row more than a page, which says whether there is a next page and where it starts. */
export const LIMIT = PAGE_SIZE + 1;

export const OLDEST = 0;
export const NEWEST = Number.MAX_SAFE_INTEGER;

export function notACursor(): SpragError {
  return new SpragError("invalid_argument", "from must be what an earlier page of this list gave as next.");
}

/** The place in a list, or in history, that a cursor names. */
export function seqFrom(cursor: string | undefined, start: number): number {
  if (cursor === undefined) return start;
  if (!/^\d{1,15}$/.test(cursor)) throw notACursor();
  return Number(cursor);
}

/** Loads a page's rows. One that loads as `undefined` is left out. */
export async function pageOf<Row, Item>(
  rows: readonly Row[],
  cursorOf: (row: Row) => string | number,
  load: (row: Row) => Item | undefined | Promise<Item | undefined>,
): Promise<Page<Item>> {
  const items: (Item | undefined)[] = await Promise.all(rows.slice(0, PAGE_SIZE).map(load));
  const beyond = rows[PAGE_SIZE];
  return {
    items: items.filter((item) => item !== undefined),
    ...(beyond !== undefined && { next: String(cursorOf(beyond)) }),
  };
}

export const bySeq = ({ seq }: { readonly seq: number }): number => seq;
