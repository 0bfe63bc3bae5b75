// A request's params as fields that can be typed in, and what is typed as constraints or as an amendment.
import {
  type Constraint,
  type Constraints,
  decimalsOf,
  type Effect,
  isMoney,
  type Json,
  type JsonObject,
  majorUnits,
  minorUnits,
} from "@sprag/core";
import { isFields, isPath, spanOf, timeOf } from "../parts/kinds.js";

/** `long` text and `other` values do not fit a line. */
type Kind = "money" | "number" | "time" | "interval" | "path" | "text" | "long" | "other";

export interface Field {
  readonly path: readonly string[];
  /** Its path with dots, as a constraint names it. */
  readonly name: string;
  readonly kind: Kind;
  readonly value: Json;
}

export interface Bound {
  readonly operator: Exclude<keyof Constraint, "oneOf"> | "any";
  readonly text: string;
}

/** What is wrong with a field, in words for the person who typed it. */
export class TypingError extends Error {}

function kindOf(value: Json): Kind {
  if (isMoney(value)) return "money";
  if (typeof value === "number") return "number";
  if (typeof value !== "string") return spanOf(value) ? "interval" : "other";
  if (value.length > 200 || /[\r\n]/.test(value)) return "long";
  return timeOf(value) !== undefined ? "time" : isPath(value) ? "path" : "text";
}

/** A secret param is stored as a digest, so it has no field. With `ends`, an interval is its start and its end. */
export function fieldsOf({ params, secret }: Effect, ends?: "ends"): Field[] {
  function within(value: Json, path: string[]): Field[] {
    const kind = kindOf(value);
    const entries =
      isFields(value) && (kind === "other" || (kind === "interval" && ends)) ? Object.entries(value) : [];
    if (
      entries.length === 0 ||
      [...path, ...entries.map(([name]) => name)].some((name) => name.includes("."))
    )
      return [{ path, name: path.join("."), kind, value }];
    return entries.flatMap(([name, item]) => within(item, [...path, name]));
  }
  return Object.entries(params).flatMap(([name, value]) =>
    secret?.includes(name) ? [] : within(value, [name]),
  );
}

export const isOneLine = ({ kind }: Field): boolean => !["interval", "long", "other"].includes(kind);

/** A field's value as it is typed. A time is local, as the browser's own field has it. */
export function textOf({ kind, value }: Field): string {
  if (isMoney(value)) return majorUnits(value.minor, decimalsOf(value.currency));
  if (kind !== "time") return typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const ms = timeOf(value) ?? 0;
  return new Date(ms - new Date(ms).getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 19)
    .replace(/:00$/, "");
}

/** @throws TypingError */
function parse(field: Field, text: string): Json {
  const { name, kind, value } = field;
  if (text === textOf(field)) return value;
  const refuse = (form: string): never => {
    throw new TypingError(`Type ${name} as ${form}.`);
  };
  if (isMoney(value)) {
    const minor = minorUnits(text.trim(), decimalsOf(value.currency));
    const form = `an amount of ${value.currency} such as ${textOf(field)}, with no sign or grouping`;
    return Number.isSafeInteger(minor) ? { currency: value.currency, minor } : refuse(form);
  }
  if (kind === "number") {
    const isExact =
      /^-?\d+(?:\.\d+)?$/.test(text.trim()) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER;
    return isExact ? Number(text) : refuse("a number, with no grouping");
  }
  if (kind === "time")
    return Number.isNaN(Date.parse(text)) ? refuse("a date and a time") : new Date(text).toISOString();
  if (typeof value === "string") return text;
  try {
    return JSON.parse(text);
  } catch {
    return refuse("JSON");
  }
}

/** A number that a target is named after is an id, and not an amount. */
export function isAmount({ kind, value }: Field, { targets }: Effect): boolean {
  return (
    kind === "money" ||
    (kind === "number" && !targets.some((target) => target.split(/\D+/).includes(String(value))))
  );
}

/** A form starts with each amount as a bound, and everything else as it is. */
export function firstBound(field: Field, effect: Effect, side: "min" | "max"): Bound {
  return { operator: isAmount(field, effect) ? side : "equals", text: textOf(field) };
}

/** @throws TypingError */
export function constraintsOf(fields: readonly Field[], bounds: readonly Bound[]): Constraints | undefined {
  const entries = fields.flatMap((field, index): [string, Constraint][] => {
    const { operator = "any", text = "" } = bounds[index] ?? {};
    if (operator === "any") return [];
    const value = parse(field, text);
    if (!isMoney(value)) return [[field.name, { [operator]: value }]];
    // Without its currency, a cap of 50 dollars would let 5,000 of any other minor unit through.
    return [
      [`${field.name}.minor`, { [operator]: value.minor }],
      [`${field.name}.currency`, { equals: value.currency }],
    ];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function withValue(into: Json | undefined, [name, ...rest]: readonly string[], value: Json): Json {
  if (name === undefined) return value;
  const fields = isFields(into) ? into : {};
  return { ...fields, [name]: withValue(fields[name], rest, value) };
}

/** The fields that were changed, and the whole params that they lie in. @throws TypingError */
export function amendmentOf(
  { params }: Effect,
  fields: readonly Field[],
  texts: readonly string[],
): { changed: (Field & { to: Json })[]; params: JsonObject } {
  const changed = fields
    .map((field, index) => ({ ...field, to: parse(field, texts[index] ?? "") }))
    .filter(({ value, to }) => JSON.stringify(value) !== JSON.stringify(to));
  const all = changed.reduce<Json>((whole, { path, to }) => withValue(whole, path, to), params) as JsonObject;
  const entries = Object.entries(all).filter(([name]) => changed.some(({ path }) => path[0] === name));
  return { changed, params: Object.fromEntries(entries) };
}
