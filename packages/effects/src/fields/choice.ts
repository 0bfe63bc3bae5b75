import { canonicalJson, didYouMean, isObject, SpragError } from "@sprag/core";
import { z } from "zod";
import { refuse } from "./refuse.js";
import { noteRearranged } from "./trace.js";

/** A list in which order and repeats mean nothing. It is parsed to its distinct items, sorted. */
export function set<Output, Input>(item: z.ZodType<Output, Input>): z.ZodType<Output[], Input[]> {
  return unordered("set", item, (entries) => [...new Map(entries)]);
}

/** A list in which order means nothing and repeats count, such as two units of one item. It is parsed sorted. */
export function multiset<Output, Input>(item: z.ZodType<Output, Input>): z.ZodType<Output[], Input[]> {
  return unordered("multiset", item, (entries) => entries);
}

function unordered<Output, Input>(
  name: string,
  item: z.ZodType<Output, Input>,
  keep: (entries: [string, Output][]) => [string, Output][],
): z.ZodType<Output[], Input[]> {
  if (!("_zod" in Object(item))) {
    throw new SpragError(
      "invalid_definition",
      `field.${name} needs the zod 4 schema of an item, as in field.${name}(field.email()).`,
    );
  }
  return z.array(item).transform((items) => {
    const kept = keep(items.map((value) => [canonicalJson(value), value]));
    const sorted = kept.sort(([left], [right]) => (left < right ? -1 : 1)).map(([, value]) => value);
    return noteRearranged(sorted, items);
  });
}

/**
 * One thing that goes by several names. The table maps an alias to its name, `{ prod: "db-1" }`, or a name
 * to its aliases, `{ "db-1": ["prod", "main"] }`. A name stands for itself, and anything else is refused.
 */
export function alias(
  table: Readonly<Record<string, string | readonly string[]>>,
): z.ZodType<string, string> {
  if (
    !isObject(table) ||
    !Object.values(table)
      .flat()
      .every((name) => typeof name === "string")
  ) {
    throw new SpragError(
      "invalid_definition",
      'field.alias needs a table, such as { prod: "db-1" } or { "db-1": ["prod", "main"] }.',
    );
  }
  const names = new Map<string, string>();
  for (const [key, value] of Object.entries(table)) {
    const [name, aliases] = typeof value === "string" ? [value, [key]] : [key, value];
    for (const spelling of [name, ...aliases]) {
      const other = names.get(spelling) ?? name;
      if (other !== name) {
        throw new SpragError(
          "invalid_definition",
          `field.alias has "${spelling}" for both "${other}" and "${name}".`,
        );
      }
      names.set(spelling, name);
    }
  }
  return z
    .string()
    .transform(
      (text, context) =>
        names.get(text) ??
        refuse(context, `${JSON.stringify(text)} is not a known name.${didYouMean(text, names.keys())}`),
    );
}
