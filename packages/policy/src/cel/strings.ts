/** CEL's strings extension. A position counts code points, and not JavaScript's UTF-16 units. */

const lengthOf = (text: string) => BigInt([...text].length);

/** Where a position lies in UTF-16 units. The end of the text is a position too. */
function offsetOf(text: string, position: bigint): number {
  let offset = 0;
  let left = Number(position);
  for (; left > 0 && offset < text.length; left--)
    offset += Number(text.codePointAt(offset)) > 0xffff ? 2 : 1;
  if (left !== 0) throw new RangeError(`index out of range: ${position}`);
  return offset;
}

const positionOf = (text: string, offset: number) => (offset < 0 ? -1n : lengthOf(text.slice(0, offset)));

function indexOf(text: string, part: string, from = 0n): bigint {
  return positionOf(text, text.indexOf(part, offsetOf(text, from)));
}

function lastIndexOf(text: string, part: string, from?: bigint): bigint {
  return positionOf(text, text.lastIndexOf(part, from === undefined ? text.length : offsetOf(text, from)));
}

function substring(text: string, start: bigint, end?: bigint): string {
  if (end !== undefined && end < start) throw new RangeError(`invalid substring range: ${start} to ${end}`);
  return text.slice(offsetOf(text, start), end === undefined ? text.length : offsetOf(text, end));
}

function charAt(text: string, position: bigint): string {
  const point = text.codePointAt(offsetOf(text, position));
  return point === undefined ? "" : String.fromCodePoint(point);
}

/** At most `limit` parts, of which the last holds the rest. A negative limit is none. */
function limited(parts: string[], separator: string, limit: bigint): string[] {
  if (limit === 0n) return [];
  if (limit < 0n || parts.length <= limit) return parts;
  const last = Number(limit) - 1;
  return [...parts.slice(0, last), parts.slice(last).join(separator)];
}

function split(text: string, separator: string, limit = -1n): string[] {
  return limited(separator === "" ? [...text] : text.split(separator), separator, limit);
}

function replace(text: string, old: string, replacement: string, limit = -1n): string {
  const parts = old === "" ? ["", ...text, ""] : text.split(old);
  return limited(parts, old, limit < 0n ? limit : limit + 1n).join(replacement);
}

/** JavaScript's own has another idea of white space, and a pattern for the end of a text takes quadratic time. */
function trim(text: string): string {
  const start = text.search(/\P{White_Space}/u);
  if (start < 0) return "";
  let end = text.length;
  while (/\p{White_Space}/u.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

export const STRING_FUNCTIONS = {
  "string.charAt(int): string": charAt,
  "string.indexOf(string): int": indexOf,
  "string.indexOf(string, int): int": indexOf,
  "string.lastIndexOf(string): int": lastIndexOf,
  "string.lastIndexOf(string, int): int": lastIndexOf,
  "string.lowerAscii(): string": (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
  "string.upperAscii(): string": (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
  "string.replace(string, string): string": replace,
  "string.replace(string, string, int): string": replace,
  "string.reverse(): string": (text: string) => [...text].reverse().join(""),
  "string.split(string): list<string>": split,
  "string.split(string, int): list<string>": split,
  "string.substring(int): string": substring,
  "string.substring(int, int): string": substring,
  "string.trim(): string": trim,
};
