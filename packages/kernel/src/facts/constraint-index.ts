import {
  type Constraint,
  type Constraints,
  canonicalJson,
  foldersAbove,
  instantMs,
  isObject,
  isPlainPath,
  type Json,
  type JsonObject,
  listOf,
  paramAt,
  spanOf,
} from "@sprag/core";

/**
 * How grants and denials are found by their constraints. Those that test the same params in the same way share a
 * shelf. On it, each is filed under the values that it names and one of its bounds. This only narrows the search:
 * `meets` has the last word on whatever is found.
 */
export interface Shelf {
  /**
   * The params that must have one of some values, each with the kind of those values. A range with two ends is filed
   * under the steps of `width` that it touches.
   */
  readonly terms: readonly (readonly [param: string, kind: string, width?: number])[];
  readonly range?: readonly [param: string, side: "min" | "max", kind: "number" | "time"];
}

/** The term that everything on a shelf is filed under too, for params that cannot be looked up by their value. */
export const ANY_TERM = "*";
const MAX_TERMS = 64;
const LOWEST = Number.MIN_SAFE_INTEGER;

const termOf = (value: Json) => canonicalJson(instantMs(value) ?? value);
const withoutSlash = (path: string) => path.replace(/[/\\]$/, "");
const kindOf = (limit: Json) => (typeof limit === "number" ? "number" : "time");
const numberOf = (value: Json, kind: string) =>
  kind === "time" ? instantMs(value) : typeof value === "number" ? value : undefined;
/** A lower bound is negated, so that a match is always at or above the value that is sought. */
const signed = (side: string, value: number) =>
  Math.max(LOWEST, Math.min(-LOWEST, side === "max" ? value : -value));
const combine = (terms: readonly string[], next: readonly string[]) =>
  terms.flatMap((term) => next.map((part) => `${term} ${part}`));

/** The steps of `width` that a range touches, unless they are too many. */
function stepsOf(from: number, to: number, width: number): string[] | undefined {
  const first = Math.floor(from / width);
  const length = Math.floor(to / width) - first + 1;
  return length <= MAX_TERMS ? Array.from({ length }, (_, index) => String(first + index)) : undefined;
}

function endsOf({
  min,
  max,
  within,
  overlaps,
}: Constraint): [kind: string, from: number, to: number] | undefined {
  const span = spanOf(isObject(within) ? within : overlaps);
  if (span) return ["span", span.startMs, span.endMs];
  if (min === undefined || max === undefined || kindOf(min) !== kindOf(max)) return undefined;
  return [kindOf(min), Number(numberOf(min, kindOf(min))), Number(numberOf(max, kindOf(max)))];
}

/** The values that a constraint names, where they are all of one kind, or else the steps of its range. */
function namedBy(constraint: Constraint): { kind: string; width?: number; parts: string[] } | undefined {
  const { equals, oneOf, within } = constraint;
  if (typeof within === "string") return { kind: "path", parts: [termOf(withoutSlash(within))] };
  const values = equals === undefined ? (oneOf ?? []) : [equals];
  const kind = typeof values[0];
  if (values.length > 0) {
    const isUniform = values.every(
      (value) => typeof value === kind && (kind !== "object" || isObject(value)),
    );
    return isUniform ? { kind, parts: values.map(termOf) } : undefined;
  }
  const [rangeKind, from = 0, to = -1] = endsOf(constraint) ?? [];
  // Widths go up by sixteens, so that there are few shelves, and a range touches at most two steps.
  const width = 16 ** Math.ceil(Math.log2(to - from + 1) / 4);
  const parts = rangeKind && from <= to && Number.isSafeInteger(width) ? stepsOf(from, to, width) : undefined;
  return rangeKind && parts ? { kind: rangeKind, width, parts } : undefined;
}

/** Where something with these constraints is filed. It has no `bound` if they have no range. */
export function placeOf(constraints: Constraints = {}): { shelf: Shelf; terms: string[]; bound?: number } {
  const entries = Object.entries(constraints).sort(([left], [right]) => (left < right ? -1 : 1));
  const named: Shelf["terms"][number][] = [];
  let terms = [""];
  for (const [param, constraint] of entries) {
    const found = namedBy(constraint);
    if (!found || terms.length * found.parts.length > MAX_TERMS) continue;
    named.push(found.width ? [param, found.kind, found.width] : [param, found.kind]);
    terms = combine(terms, found.parts);
  }
  if (named.some(([, kind]) => kind === "span")) terms.push(ANY_TERM);
  for (const [param, { min, max }] of entries) {
    const [side, limit] = max === undefined ? (["min", min] as const) : (["max", max] as const);
    if (limit === undefined) continue;
    const bound = Math.ceil(signed(side, Number(numberOf(limit, kindOf(limit)))));
    return { shelf: { terms: named, range: [param, side, kindOf(limit)] }, terms, bound };
  }
  return { shelf: { terms: named }, terms };
}

/** What one value is looked up under, or nothing if it cannot be. */
function partsFor(item: Json, kind: string, width: number | undefined): string[] | undefined {
  if (kind === "path")
    return isPlainPath(item) ? [item, ...foldersAbove(item)].map(withoutSlash).map(termOf) : undefined;
  if (width === undefined) return typeof item === kind ? [termOf(item)] : undefined;
  const at = numberOf(item, kind);
  const { startMs = at, endMs = at } = (kind === "span" && spanOf(item)) || {};
  const isComparable = startMs !== undefined && endMs !== undefined && (kind !== "span" || at === undefined);
  return isComparable ? stepsOf(startMs, endMs, width) : undefined;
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
  const inDoubt = { terms: [ANY_TERM], from: LOWEST };
  let terms = [""];
  for (const [param, kind, width] of named) {
    const found = itemsOf(param).map((item) => partsFor(item, kind, width));
    if (found.length === 0 || found.includes(undefined)) return inDoubt;
    const parts = found.flatMap((some) => some ?? []);
    if (reading === "possibly" && terms.length * parts.length > MAX_TERMS) return inDoubt;
    terms = combine(terms, parts);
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
