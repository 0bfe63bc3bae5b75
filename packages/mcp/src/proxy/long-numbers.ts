// A policy's expressions and the ledger hold numbers as doubles, so they get a long id as a string of its digits.
// The result says where those strings are, so that a replay can give them back as numbers.
import { isObject } from "@sprag/core";
import { JsonText, quoteLongNumbers } from "./json-text.js";
import { type Fields, metaOf } from "./message.js";

/** In `_meta`: the shape of the result, with `true` at each such string. */
const PLACES = "sprag/numbers";
/** The ledger stores nothing deeper. */
const MAX_DEPTH = 64;

/** A result in which no digit is lost. `parsed` is what `JSON.parse` has made of `json`. */
export function withExactNumbers(parsed: Fields, json: JsonText): Fields {
  const quoted = quoteLongNumbers(json.text);
  if (quoted.length === json.text.length) return parsed;
  const exact: Fields = JSON.parse(quoted);
  return { ...exact, _meta: { ...metaOf(exact), [PLACES]: placesIn(parsed, exact, 0) } };
}

/** A stored result as the server wrote it, for `stringify`. */
export function withNumbersRestored(stored: Fields): Fields {
  const { [PLACES]: places, ...meta } = metaOf(stored);
  return places === undefined ? stored : (restored({ ...stored, _meta: meta }, places) as Fields);
}

function placesIn(rounded: unknown, exact: unknown, depth: number): unknown {
  if (typeof rounded !== typeof exact) return true;
  if (typeof exact !== "object" || exact === null || depth > MAX_DEPTH) return undefined;
  const places = Object.entries(exact)
    .map(([key, value]) => [key, placesIn((rounded as Fields)[key], value, depth + 1)])
    .filter(([, place]) => place !== undefined);
  return places.length > 0 ? Object.fromEntries(places) : undefined;
}

function restored(value: unknown, places: unknown): unknown {
  if (places === true && typeof value === "string" && /^-?[1-9]\d*$/.test(value)) return new JsonText(value);
  if (!isObject(places)) return value;
  if (Array.isArray(value)) return value.map((item, index) => restored(item, places[index]));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, restored(item, places[key])]));
}
