import { type Extent, isJsonArray, isJsonObject, type Json, type JsonPath } from "@sprag/core";

/**
 * What the field types noted during one parse. A Standard Schema cannot be inspected, and a field may lie
 * under any wrapper or union, so fields report the values that they produce. Parsing is synchronous, which
 * lets one module-level variable hold the trace.
 */
export interface Trace {
  /** Whether a path names an entry of a folder, unless its field says otherwise. */
  readonly ofEntries: boolean;
  readonly paths: Map<string, PathNote>;
  readonly intervals: Set<string>;
  /** For a value that a field rearranged: the same value in the shape that it was given in. */
  readonly asGiven: Map<unknown, unknown>;
}

interface PathNote {
  /** What else the path is called, by way of links. The name that it was given under is last. */
  readonly otherNames: readonly string[];
  /** It names an entry of a folder, to be moved or deleted with all that lies in it. */
  readonly isEntry: boolean;
}

/** A path among an effect's params. */
export interface PathParam extends PathNote {
  readonly at: JsonPath;
  readonly path: string;
}

let current: Trace | undefined;

export function traced<T>(parse: () => T, ofEntries: boolean): { readonly parsed: T; readonly trace: Trace } {
  const outer = current;
  const trace: Trace = { ofEntries, paths: new Map(), intervals: new Set(), asGiven: new Map() };
  current = trace;
  try {
    return { parsed: parse(), trace };
  } finally {
    current = outer;
  }
}

export const isParsingEntries = (): boolean => current?.ofEntries === true;

/** Two params may lead to one file. Each is then judged under the names of both. */
export function notePath(path: string, note: PathNote): string {
  const earlier = current?.paths.get(path);
  const otherNames = [...new Set([...(earlier?.otherNames ?? []), ...note.otherNames])].filter(
    (name) => name !== path,
  );
  current?.paths.set(path, { otherNames, isEntry: note.isEntry || earlier?.isEntry === true });
  return path;
}

/** For a schema that replaces one parsed path by another: the new one keeps the names of the old. */
export function noteRespelled(path: string, from: string): string {
  const { otherNames = [], isEntry = false } = current?.paths.get(from) ?? {};
  return notePath(path, { otherNames: [from, ...otherNames], isEntry });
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
