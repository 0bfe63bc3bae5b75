import { resolve } from "node:path";
import type { JsonObject } from "@sprag/core";
import { field } from "@sprag/effects";
import { z } from "zod";
import type { FieldSpec } from "./schema.js";

/** The schema that a file's field types make. A path's `base` is relative to `folder`. */
export function paramsSchema(
  fields: Readonly<Record<string, FieldSpec>>,
  folder: string,
): z.ZodType<JsonObject, JsonObject> {
  const shape = Object.entries(fields).map(([name, spec]) => {
    const schema = schemaOf(spec, folder);
    return [name, typeof spec === "object" && spec.optional ? schema.optional() : schema];
  });
  return z.object(Object.fromEntries(shape)) as z.ZodType as z.ZodType<JsonObject, JsonObject>;
}

function schemaOf(given: FieldSpec, folder: string): z.ZodType {
  const spec = (typeof given === "string" ? { type: given } : given) as Exclude<FieldSpec, string>;
  switch (spec.type) {
    case "string":
      return spec.oneOf ? z.enum(spec.oneOf) : z.string();
    case "integer":
    case "number":
      return (spec.type === "integer" ? z.int() : z.number())
        .min(spec.min ?? -Number.MAX_VALUE)
        .max(spec.max ?? Number.MAX_VALUE);
    case "boolean":
      return z.boolean();
    case "json":
      return z.json();
    case "money":
      return field.money({ currency: spec.currency });
    case "path":
      return field.path({ base: resolve(folder, spec.base), entry: spec.entry });
    case "alias":
      return field.alias(spec.table);
    case "list":
      return z.array(schemaOf(spec.of, folder));
    case "set":
    case "multiset":
      return field[spec.type](schemaOf(spec.of, folder));
    case "object":
      return paramsSchema(spec.fields, folder);
    default:
      return field[spec.type]();
  }
}
