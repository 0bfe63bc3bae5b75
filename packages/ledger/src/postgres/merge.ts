import type { SqlValue } from "../dialect.js";

/** Writes a value as SQL. */
export type Quote = (value: SqlValue | undefined) => string;

/** In the rows of a merged `select`, the column that says which set of parameters each belongs to. */
export const PLACE = "#";

const PARAMETER = /\$(\d+)/g;
const INSERT =
  /^(insert into "\w+" \([^()]*\) values )(\([^()]*\))((?: on conflict (?:(?! returning )[^$])*)?)$/;
const UPDATE = /^(update "\w+" set [^()]*)( where (?:(?! returning )[^()])*)$/;

export function withValues(text: string, parameters: readonly SqlValue[], quote: Quote): string {
  return parameters.length === 0 ? text : text.replace(PARAMETER, (_, place) => quote(parameters[place - 1]));
}

/**
 * One statement that does what `text` would do for each set of parameters, so that the server plans it once. The
 * sets must touch different rows. It is `undefined` for any but a `select`, and a plain `insert` or `update`.
 */
export function merged(
  text: string,
  sets: readonly (readonly SqlValue[])[],
  quote: Quote,
): string | undefined {
  const [, into, tuple, onConflict] = INSERT.exec(text) ?? [];
  if (tuple) return `${into}${sets.map((set) => withValues(tuple, set, quote)).join()}${onConflict}`;

  const [, change, where] = UPDATE.exec(text) ?? [];
  // A column of nothing but nulls would have no type.
  if (!(where || isSelect(text)) || sets.some((set) => set.includes(null))) return undefined;
  const typed = (value: SqlValue) => (typeof value === "number" ? String(value) : quote(value));
  const rows = sets.map((set, place) => `(${[place, ...set.map(typed)].join()})`);
  const columns = [`"${PLACE}"`, ...(sets[0] ?? []).map((_, index) => `"#${index + 1}"`)];
  const table = `(values ${rows.join()}) as sets (${columns.join()})`;
  const onSets = (part: string) => part.replace(PARAMETER, '"#$1"');
  if (change && where) return `${onSets(change)} from ${table}${onSets(where)}`;
  // `offset 0` keeps it one seek for each set. As a join, it may read the whole of a scope that seems small.
  return `select "${PLACE}", found.* from ${table}, lateral (select * from (${onSets(text)}) one offset 0) found`;
}

export function isSelect(text: string): boolean {
  return text.startsWith("select ");
}
