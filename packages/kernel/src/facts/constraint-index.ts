import {
  type Constraint,
  type Constraints,
  foldersAbove,
  instantMs,
  isPlainPath,
  type Json,
  type JsonObject,
  listOf,
  paramAt,
} from "@sprag/core";

/**
 * How grants and denials are found by their constraints. Those that test the same params in the same way share a
 * shelf. On it, each is filed under the values that it names and one of its bounds. This only narrows the search:
 * `meets` has the last word on whatever is found.
 */
export interface Shelf {
  /** The params that must have one of some values, each with the kind of those values. */
  readonly terms: readonly (readonly [param: string, kind: string])[];
  readonly range?: readonly [param: string, side: "min" | "max", kind: "number" | "time"];
}

/** The term that everything on a shelf is filed under too, for params that cannot be compared. */
export const ANY_TERM = "*";
const MAX_TERMS = 64;
const LOWEST = Number.MIN_SAFE_INTEGER;

const termOf = (value: Json) => JSON.stringify(instantMs(value) ?? value);
const withoutSlash = (path: string) => path.replace(/[/\\]$/, "");
const numberOf = (value: Json, kind: string) =>
  kind === "time" ? instantMs(value) : typeof value === "number" ? value : undefined;
/** A lower bound is negated, so that a match is always at or above the value that is sought. */
const signed = (side: string, value: number) =>
  Math.max(LOWEST, Math.min(-LOWEST, side === "max" ? value : -value));
const combine = (terms: readonly string[], next: readonly string[]) =>
  terms.flatMap((term) => next.map((part) => `${term} ${part}`));

/** The values that a constraint names, where they are all of one simple kind. */
function namedBy({ equals, oneOf, within }: Constraint): { kind: string; parts: string[] } | undefined {
  if (typeof within === "string") return { kind: "path", parts: [termOf(withoutSlash(within))] };
  const values = equals === undefined ? (oneOf ?? []) : [equals];
  const kind = typeof values[0];
  const isSimple = values.length > 0 && kind !== "object" && values.every((value) => typeof value === kind);
  return isSimple ? { kind, parts: values.map(termOf) } : undefined;
}

/** Where something with these constraints is filed. It has no `bound` if they have no range. */
export function placeOf(constraints: Constraints = {}): { shelf: Shelf; terms: string[]; bound?: number } {
  const entries = Object.entries(constraints).sort(([left], [right]) => (left < right ? -1 : 1));
  const named: [string, string][] = [];
  let terms = [""];
  for (const [param, constraint] of entries) {
    const found = namedBy(constraint);
    if (!found || terms.length * found.parts.length > MAX_TERMS) continue;
    named.push([param, found.kind]);
    terms = combine(terms, found.parts);
  }
  for (const [param, { min, max }] of entries) {
    const [side, limit] = max === undefined ? (["min", min] as const) : (["max", max] as const);
    if (limit === undefined) continue;
    const kind = typeof limit === "number" ? "number" : "time";
    const bound = Math.ceil(signed(side, Number(numberOf(limit, kind))));
    return { shelf: { terms: named, range: [param, side, kind] }, terms, bound };
  }
  return { shelf: { terms: named }, terms };
}

/** Where on a shelf to look for what some params may meet: under these terms, at a bound of `from` or more. */
export function searchOf(
  { terms: named, range }: Shelf,
  params: JsonObject,
  reading: "surely" | "possibly",
): { terms: string[]; from: number } {
  // A grant must fit every item of a list, so the first is enough to find it.
  const itemsOf = (param: string) =>
    listOf(paramAt(params, param)).slice(0, reading === "surely" ? 1 : undefined);
  const inDoubt = { terms: reading === "surely" ? [] : [ANY_TERM], from: LOWEST };
  let terms = [""];
  for (const [param, kind] of named) {
    const items = itemsOf(param);
    const isComparable = (item: Json) => (kind === "path" ? isPlainPath(item) : typeof item === kind);
    if (items.length === 0 || !items.every(isComparable)) return inDoubt;
    const values =
      kind === "path"
        ? items.flatMap((path) => [String(path), ...foldersAbove(String(path))].map(withoutSlash))
        : items;
    if (reading === "possibly" && terms.length * values.length > MAX_TERMS) return inDoubt;
    terms = combine(terms, values.map(termOf));
  }
  if (!range) return { terms, from: LOWEST };
  const [param, side, kind] = range;
  const numbers = itemsOf(param).map((item) => numberOf(item, kind));
  const lowest = numbers.reduce<number>(
    (least, value) => Math.min(least, value === undefined ? LOWEST : Math.floor(signed(side, value))),
    numbers.length === 0 ? LOWEST : -LOWEST,
  );
  return { terms, from: lowest };
}
