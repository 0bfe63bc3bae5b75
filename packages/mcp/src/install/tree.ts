import { SpragError } from "@sprag/core";

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A value in a client's file, JSON or TOML, with its place in the text. */
export interface Value extends Span {
  /** Set for a string, a number or a boolean. */
  readonly value?: unknown;
  /** Set for a list. */
  readonly items?: readonly Value[];
  /** Its keys. There are none unless it is an object or a table. */
  fields(): ReadonlyMap<string, Field>;
}

/** A value under a key. */
export interface Field extends Value {
  /** The key or, where that is dotted, its last part. TOML may name one table on several lines. */
  readonly keys: Span[];
  /** Where the whole key starts. */
  readonly from: number;
  /** What to write after the value to start a key beside it. */
  beside(name: string): string;
}

/** A parsed file. */
export interface Tree {
  readonly text: string;
  readonly root: Value;
  readonly isToml: boolean;
}

export const NO_FIELDS: ReadonlyMap<string, Field> = new Map();

export function stringOf(value: Value | undefined): string | undefined {
  return typeof value?.value === "string" ? value.value : undefined;
}

/** A mistake is named by its place and never quoted, because the file may hold keys. */
export function mistakeAt(path: string, text: string, offset: number, problem: string): SpragError {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  const place = `${path}:${lines.length}:${(lines.at(-1) ?? "").length + 1}`;
  return new SpragError("invalid_argument", `${place}: ${problem}`);
}
