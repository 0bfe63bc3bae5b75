// Parsing a server's JSON and writing it again would round a 64-bit id, and overflow the stack on deep nesting.
// So the proxy changes a server's message by cutting its text into members, and joining them again.
import { isObject } from "@sprag/core";

/** One JSON value, as it was written. `JSON.parse` has accepted it. */
export class JsonText {
  constructor(readonly text: string) {}
}

export type Members = Readonly<Record<string, JsonText | undefined>>;

/** The members of an object. Any other value has none. */
export function membersOf(json: { readonly text: string } | undefined): Members {
  if (!json?.text.startsWith("{")) return {};
  return Object.fromEntries(
    partsOf(json.text).map((part) => {
      const end = endOfString(part, 0);
      return [JSON.parse(part.slice(0, end)), new JsonText(part.slice(part.indexOf(":", end) + 1).trim())];
    }),
  );
}

/** The items of an array. Any other value has none. */
export function itemsOf(json: JsonText | undefined): JsonText[] {
  return json?.text.startsWith("[") ? partsOf(json.text).map((part) => new JsonText(part)) : [];
}

/** `JSON.stringify` for plain data, in which each `JsonText` is written as it is. */
export function stringify(value: unknown): string {
  if (value instanceof JsonText) return value.text;
  if (Array.isArray(value)) return `[${value.map(stringify).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? "null";
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${stringify(member)}`).join(",")}}`;
}

/** The text with quotes around each whole number that a double would round. */
export function quoteLongNumbers(text: string): string {
  if (!/\d{16}/.test(text)) return text;
  const pieces: string[] = [];
  let copied = 0;
  for (const { 0: token, index } of outsideStrings(text, /"|-?\d[\d.eE+-]*/g)) {
    if (!/^-?\d{16,}$/.test(token) || String(Number(token)) === token) continue;
    pieces.push(text.slice(copied, index), `"${token}"`);
    copied = index + token.length;
  }
  return pieces.join("") + text.slice(copied);
}

/** What stands between the commas of an object or an array. */
function partsOf(text: string): string[] {
  const parts: string[] = [];
  let [depth, start] = [0, 1];
  for (const { 0: mark, index } of outsideStrings(text, /["{}[\],]/g)) {
    if (mark === "{" || mark === "[") depth++;
    else if (mark === "," ? depth === 1 : --depth === 0) {
      parts.push(text.slice(start, index).trim());
      start = index + 1;
    }
  }
  return parts.filter((part) => part !== "");
}

/** The matches that lie outside strings. The pattern must also match a quote. */
function* outsideStrings(text: string, pattern: RegExp): Generator<RegExpExecArray> {
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] === '"') pattern.lastIndex = endOfString(text, match.index);
    else yield match;
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); ; quote = text.indexOf('"', quote + 1)) {
    let slashes = 0;
    while (text[quote - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return quote + 1;
  }
}
