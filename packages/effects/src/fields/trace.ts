import { type Extent, isJsonArray, isJsonObject, type Json, type JsonPath } from "@sprag/core";

/**
 * What the field types noted during one parse. A Standard Schema cannot be inspected, and a field may lie
 * under any wrapper or union, so fields report the values that they produce. Parsing is synchronous, which
 * lets one module-level variable hold the trace.
 */
export interface Trace {
  readonly paths: Set<string>;
  readonly intervals: Set<string>;
  /** For a value that a field rearranged: the same value in the shape that it was given in. */
  readonly asGiven: Map<unknown, unknown>;
}

let current: Trace | undefined;

export function traced<T>(parse: () => T): { readonly parsed: T; readonly trace: Trace } {
  const outer = current;
  const trace: Trace = { paths: new Set(), intervals: new Set(), asGiven: new Map() };
  current = trace;
  try {
    return { parsed: parse(), trace };
  } finally {
    current = outer;
  }
}

export function notePath(path: string): string {
  current?.paths.add(path);
  return path;
}

export function noteInterval<T extends { start: string; end: string }>(interval: T): T {
  current?.intervals.add(`${interval.start}/${interval.end}`);
  return interval;
}

export function noteRearranged<T extends object>(value: T, given: unknown): T {
  current?.asGiven.set(value, given);
  return value;
}

/** Where the traced paths and intervals ended up in the parsed params. */
export function extentsIn(value: Json, trace: Trace, at: JsonPath = []): Extent[] {
  if (trace.paths.size + trace.intervals.size === 0) return [];
  if (typeof value === "string") return trace.paths.has(value) ? [{ at, kind: "path" }] : [];
  if (isJsonArray(value)) return value.flatMap((item, index) => extentsIn(item, trace, [...at, index]));
  if (!isJsonObject(value)) return [];
  const { start, end } = value;
  const isPair = typeof start === "string" && typeof end === "string" && Object.keys(value).length === 2;
  if (isPair && trace.intervals.has(`${start}/${end}`)) return [{ at, kind: "interval" }];
  return Object.entries(value).flatMap(([key, item]) => extentsIn(item, trace, [...at, key]));
}
