import { ambiguitiesIn, canonicalJson, isObject, SpragError } from "@sprag/core";

export type Fields = Readonly<Record<string, unknown>>;

export interface Parsed {
  readonly text: string;
  readonly value: Fields;
}

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function parsePart(bytes: Uint8Array, part: "header" | "payload"): Parsed {
  try {
    const text = decoder.decode(bytes);
    const value: unknown = JSON.parse(text);
    if (!isObject(value)) throw new TypeError("not an object");
    return { text, value };
  } catch (cause) {
    throw new SpragError("token_malformed", `The token's ${part} is not a JSON object.`, { cause });
  }
}

/** Parsers disagree about which of two equal keys counts. */
export function refuseDuplicates({ text }: Parsed, part: "header" | "payload"): void {
  for (const { kind } of ambiguitiesIn(text)) {
    if (kind === "key")
      throw new SpragError("duplicate_key", `The token's ${part} has an object with the same key twice.`);
  }
}

/** Whether the text is the RFC 8785 form of its value. Such a text has no key twice. */
export function isCanonical({ text, value }: Parsed): boolean {
  try {
    // Given sorted keys and no lone surrogate, JSON.stringify writes the same form, several times as fast.
    const isPlain = hasSortedKeys(value) && !text.includes("\\ud");
    return (isPlain ? JSON.stringify(value) : canonicalJson(value)) === text;
  } catch {
    // It has no canonical form: it holds a lone surrogate, or a number too large for a double.
    return false;
  }
}

function hasSortedKeys(value: unknown): boolean {
  if (!isObject(value)) return !Array.isArray(value) || value.every(hasSortedKeys);
  return Object.keys(value).every(
    (key, index, keys) => (index === 0 || (keys[index - 1] as string) < key) && hasSortedKeys(value[key]),
  );
}
