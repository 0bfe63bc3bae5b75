import type { Field, Span, Tree, Value } from "./tree.js";

/** Text to put in place of a span. */
export interface Edit extends Span {
  readonly text: string;
}

export const replace = ({ start, end }: Span, text: string): Edit => ({ start, end, text });
const insert = (at: number, text: string): Edit => ({ start: at, end: at, text });

/** A string in JSON, which TOML reads alike. */
export const quoted = (word: string) => JSON.stringify(word).replaceAll("\x7f", "\\u007f");

/** A value as it is written, so that moving it and moving it back changes nothing. */
export const written = ({ text }: Tree, { start, end }: Span) => text.slice(start, end);

/** A key that has quotes keeps them. */
export function rename({ text }: Tree, { keys }: Field, name: string): Edit[] {
  return keys.map((key) =>
    replace(key, text[key.start] !== '"' && /^[\w-]+$/.test(name) ? name : quoted(name)),
  );
}

/** Whether a table is written in braces. In TOML it may instead have a heading, or dotted keys. */
export const hasBraces = ({ text }: Tree, { start }: Value) => text[start] === "{";

export function addBeside(field: Field, name: string, value: string): Edit {
  return insert(field.end, field.beside(name) + value);
}

/** Whether `field` is where, and as, `addBeside` put it. */
export function wasAdded({ text }: Tree, anchor: Field, name: string, field: Field): boolean {
  return text.slice(anchor.end, field.start) === anchor.beside(name);
}

/** Takes keys and their values out. Neighbours go as one, since there is only one comma between them. */
export function remove(tree: Tree, fields: readonly Field[]): Edit[] {
  const runs: { from: number; end: number }[] = [];
  for (const { from, end } of fields.toSorted((left, right) => left.from - right.from)) {
    const last = runs.at(-1);
    if (last && /^[\s,]*$/.test(tree.text.slice(last.end, from))) last.end = end;
    else runs.push({ from, end });
  }
  return runs.map((run) => removeWithComma(tree, run));
}

function removeWithComma({ text }: Tree, { from, end }: Pick<Field, "from" | "end">): Edit {
  const after = /^\s*,\s*/.exec(text.slice(end))?.[0];
  if (after) return replace({ start: from, end: end + after.length }, "");
  const before = text.slice(0, from).trimEnd();
  const lastLine = before.slice(before.lastIndexOf("\n") + 1);
  // A comma that ends a comment is no part of the syntax.
  const hasComma = before.endsWith(",") && !/^\s*(#|\/\/)/.test(lastLine);
  return replace({ start: hasComma ? before.length - 1 : from, end }, "");
}

const COMMENT_OR_COMMA = /(\/\/.*|#.*|\/\*[\s\S]*?\*\/)|,/g;

/** Replaces a list's first `count` items with `words`, so that doing the reverse gives the same text back. */
export function replaceLeading({ text }: Tree, list: Value, count: number, words: readonly string[]): Edit {
  const { items = [] } = list;
  const [first, last, next] = [items[0], items[count - 1], items[count]];
  const joined = words.join(", ");
  if (!first) return insert(list.start + 1, joined);
  if (!last) {
    const head = text.slice(list.start + 1, first.start);
    return insert(first.start, `${joined},${head.slice(head.trimEnd().length) || " "}`);
  }
  if (joined) return replace({ start: first.start, end: last.end }, joined);
  // The comma goes with the proxy's words. A comment beside it stays.
  const end = next?.start ?? list.end - 1;
  const kept = text.slice(last.end, end).replace(COMMENT_OR_COMMA, "$1");
  return replace({ start: first.start, end }, next ? kept.trimStart() : kept);
}

export function applyEdits(text: string, edits: readonly Edit[]): string {
  const sorted = edits.toSorted((left, right) => left.start - right.start);
  const parts = sorted.map((edit, index) => text.slice(sorted[index - 1]?.end ?? 0, edit.start) + edit.text);
  return parts.join("") + text.slice(sorted.at(-1)?.end ?? 0);
}
