/** Anything but the ASCII that JSON writes as it is. */
const MAY_NEED_ESCAPE = /[^ !#-[\]-~]/;

/**
 * The RFC 8785 form of a JSON value. Properties that are `undefined` are left out. Every call makes six of these, and
 * the `canonicalize` package, against which the tests hold this, takes three times as long.
 *
 * @throws TypeError for a value that has no such form.
 */
export function canonicalJson(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (value === undefined || value === null) return "null";
  if (typeof value === "boolean" || Number.isFinite(value)) return String(value);
  if (typeof value !== "object")
    throw new TypeError(`JSON cannot hold ${typeof value === "number" ? value : `a ${typeof value}`}.`);
  const object = value as Readonly<Record<string, unknown>>;
  if (typeof object.toJSON === "function") return canonicalJson(object.toJSON());
  if (Array.isArray(value)) return `[${Array.from(value, canonicalJson).join()}]`;
  let members = "";
  // The default order is by UTF-16 code units, which is the one that the RFC asks for.
  for (const key of Object.keys(object).sort()) {
    const item = object[key];
    if (item !== undefined) members += `${members && ","}${quoted(key)}:${canonicalJson(item)}`;
  }
  return `{${members}}`;
}

function quoted(text: string): string {
  if (!MAY_NEED_ESCAPE.test(text)) return `"${text}"`;
  if (!text.isWellFormed()) throw new TypeError("Canonical JSON cannot hold a lone surrogate.");
  return JSON.stringify(text);
}
