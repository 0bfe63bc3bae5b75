import { freezeJson, isObject, isPlain, MAX_JSON_DEPTH } from "./json.js";

/** A copy of nested arrays and plain objects. `change` is given every value first, and its result is what is copied. */
export function mapDeep(given: unknown, change: (value: unknown) => unknown): unknown {
  const parents = new Set<unknown>();
  function copy(original: unknown): unknown {
    // A cycle, or what is nested too deep, is left for `freezeJson` to refuse.
    if (parents.has(original) || parents.size > MAX_JSON_DEPTH) return original;
    const value = change(original);
    if (!Array.isArray(value) && !(isObject(value) && isPlain(value))) return value;
    parents.add(original);
    const copied = Array.isArray(value)
      ? value.map(copy)
      : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)]));
    parents.delete(original);
    return copied;
  }
  return copy(given);
}

/** A copy of what a tool's schema parsed, which nobody else can change. A class's instance is shared, but for a date. */
export function copyParsed<Args>(args: Args): Args {
  return mapDeep(args, (value) => (value instanceof Date ? new Date(value) : value)) as Args;
}

/**
 * What a schema's transforms made, as JSON: a date, a bigint or bytes as text, and a set or a map as a list. A value
 * that shows nothing of itself is left as it is, for `freezeJson` to refuse.
 */
export function jsonFormOf(args: unknown): unknown {
  return mapDeep(args, (value) => {
    if (typeof value === "bigint") return String(value);
    if (typeof value !== "object" || value === null || Array.isArray(value) || isPlain(value)) return value;
    if (value instanceof Uint8Array)
      return btoa(Array.from(value, (byte) => String.fromCharCode(byte)).join(""));
    if (value instanceof Set || value instanceof Map) return [...value];
    if ("toJSON" in value && typeof value.toJSON === "function") return value.toJSON() ?? value;
    return Object.keys(value).length > 0 ? { ...value } : value;
  });
}

/**
 * The effect of parsed arguments. `make` is given them as the tool is. An effect's params and a policy file take only
 * JSON, so where they refuse a value such as a date, they are given its JSON form.
 */
export function effectOfParsed<Args, Made extends { readonly problems?: unknown }>(
  args: Args,
  make: (args: Args) => Made,
): Made {
  const effect = make(copyParsed(args));
  if (!effect?.problems) return effect;
  try {
    return make(freezeJson(jsonFormOf(args)) as Args);
  } catch {
    // The call is blocked either way, and the first problem is the one to tell.
    return effect;
  }
}
