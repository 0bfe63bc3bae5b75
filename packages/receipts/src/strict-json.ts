import { canonicalJson, isObject, SpragError } from "@sprag/core";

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
export function refuseDuplicates({ text, value }: Parsed, part: "header" | "payload"): void {
  if (membersWritten(text) === membersKept(value)) return;
  throw new SpragError("duplicate_key", `The token's ${part} has an object with the same key twice.`);
}

export function isCanonical({ text, value }: Parsed): boolean {
  try {
    return canonicalJson(value) === text;
  } catch {
    // It has no canonical form: it holds a lone surrogate, or a number too large for a double.
    return false;
  }
}

/** In valid JSON, each colon outside a string belongs to one member. */
function membersWritten(text: string): number {
  let count = 0;
  let quoted = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === "\\") index++;
    else if (character === '"') quoted = !quoted;
    else if (character === ":" && !quoted) count++;
  }
  return count;
}

function membersKept(value: object): number {
  let count = 0;
  const containers = [value];
  for (const container of containers) {
    const items: unknown[] = Object.values(container);
    if (!Array.isArray(container)) count += items.length;
    for (const item of items) if (typeof item === "object" && item !== null) containers.push(item);
  }
  return count;
}
