import { pipeline } from "node:stream/promises";

/** Control, invisible and direction-changing characters. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const escaped = (character: string) =>
  character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

/** Text as one line that cannot move the cursor, hide a part of itself or pass for a line of Sprag's own. */
export function visible(text: string): string {
  return text.replace(UNSEEN, escaped);
}

/** Writes lines for a person. Each is made visible, since any may hold a model's text. */
export function print(...lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${visible(line)}\n`).join(""));
}

/** Writes lines to standard error. */
export function warn(...lines: readonly string[]): void {
  process.stderr.write(lines.map((line) => `${visible(line)}\n`).join(""));
}

/** Writes one line of JSON. Its escapes are JSON's own, so it parses to the same value. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

type Source<Item> = Iterable<Item> | AsyncIterable<Item>;

export function isClosedPipe(error: unknown): boolean {
  return Object(error).code === "EPIPE";
}

/** Writes any number of lines at the reader's pace, and stops taking them once the reader has gone. */
export async function printAll(lines: Source<string>): Promise<void> {
  async function* shown() {
    for await (const line of lines) yield `${visible(line)}\n`;
  }
  try {
    await pipeline(shown, process.stdout, { end: false });
  } catch (error) {
    if (!isClosedPipe(error)) throw error;
  }
}

/** Streams one JSON array, an item a line. An array that a failure cuts short does not parse. */
export function printJsonArray(items: Source<unknown>): Promise<void> {
  async function* lines() {
    let opening = "[";
    for await (const item of items) {
      yield `${opening}${JSON.stringify(item)}`;
      opening = ",";
    }
    yield opening === "[" ? "[]" : "]";
  }
  return printAll(lines());
}

interface Listing<Item> {
  readonly json: boolean | undefined;
  readonly describe: (item: Item) => readonly string[];
  /** What a person is told when the list is empty. */
  readonly none: string;
}

/** Streams a list: as JSON, or as lines for a person. */
export function printList<Item>(items: Source<Item>, { json, describe, none }: Listing<Item>): Promise<void> {
  async function* lines() {
    let empty = true;
    for await (const item of items) {
      empty = false;
      yield* describe(item);
    }
    if (empty) yield none;
  }
  return json ? printJsonArray(items) : printAll(lines());
}

/** Writes what an action did: as JSON, or as lines for a person. */
export function printResult(json: boolean | undefined, result: unknown, ...lines: readonly string[]): void {
  if (json) printJson(result);
  else print(...lines);
}
