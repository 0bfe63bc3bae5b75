import { lstatSync, opendirSync } from "node:fs";
import { join, sep } from "node:path";
import {
  clip,
  type Effect,
  errorText,
  FieldError,
  fingerprintOf,
  isJsonArray,
  type Json,
  type JsonObject,
  type JsonPath,
  type Problem,
  type Reading,
  valueAt,
} from "@sprag/core";
import { type Blueprint, keysOf, makeEffect, type Origin, originOf } from "./define.js";
import type { PathParam } from "./fields/trace.js";
import { problemFrom, targetsOf } from "./normalize.js";
import { readTypeOf } from "./verbs.js";

const MAX_ENTRIES = 10_000;
/** The readings of a call, times its paths. Each reading holds them all. */
const MAX_PATHS = 200_000;

/** Either every reading of an effect, or why they cannot be had. A call is then blocked. */
export type Readings =
  | { readonly readings: readonly Reading[]; readonly problems?: undefined }
  | { readonly readings?: undefined; readonly problems: readonly Problem[] };

const NONE: Readings = { readings: [] };

/**
 * What else a call of an effect with paths amounts to, as the disk is now: the same effect under the other names of
 * its paths, the same on each entry of a folder that it moves or deletes, and the reads that show as much as it does.
 * `declared` finds the effect of those reads. `entries` are what the call reaches beneath its first path, where its
 * caller has listed that already.
 */
export function readingsOf(
  effect: Effect,
  declared?: { get(type: string): Blueprint | undefined },
  entries?: readonly string[],
): Readings {
  const origin = originOf(effect);
  if (!origin?.paths.length) return NONE;
  try {
    const readType = readTypeOf(effect.type);
    return {
      readings: collect(
        effect,
        origin,
        readType === undefined ? undefined : declared?.get(readType),
        entries,
      ),
    };
  } catch (error) {
    return { problems: [problemFrom(error, Boolean(effect.secret))] };
  }
}

function collect(
  effect: Effect,
  origin: Origin,
  read: Blueprint | undefined,
  listed?: readonly string[],
): Reading[] {
  const { paths } = origin;
  const readings: Reading[] = [];
  function add(reading: Reading): void {
    if (readings.push(reading) * paths.length <= MAX_PATHS) return;
    throw new FieldError([], "has too many paths and links to check at once. Do it in smaller parts.");
  }

  const looksAtDisk = read !== undefined || paths.some(({ isEntry }) => isEntry);
  const found = paths.map(({ path }) =>
    looksAtDisk && !listed ? lstatSync(path, { throwIfNoEntry: false }) : undefined,
  );
  // What a moved folder holds arrives beneath the path where nothing is yet.
  const isDestination = (index: number) => found[index] === undefined;
  const contents = new Map<number, readonly string[]>(listed && [[0, listed]]);
  let room = MAX_ENTRIES;
  for (const [index, param] of paths.entries()) {
    if (!param.isEntry || !found[index]?.isDirectory()) continue;
    const entries = entriesIn(param, room, Boolean(effect.secret));
    contents.set(index, entries);
    room -= entries.length;
  }

  let isOwnSpelling = true;
  for (const names of spellingsOf(paths)) {
    if (!isOwnSpelling) add({ effect: withPaths(effect, origin, names) });
    isOwnSpelling = false;
    for (const [folder, entries] of contents) {
      for (const entry of entries) {
        const beneath = names.map((name, index) =>
          index === folder || isDestination(index) ? join(name, entry) : name,
        );
        add({ effect: withPaths(effect, origin, beneath), inFolder: true });
      }
    }
  }

  for (const [index, { path, otherNames }] of paths.entries()) {
    const shown = read && (index === 0 || !isDestination(index)) ? readOf(read, path) : undefined;
    if (!shown) continue;
    const readAt = (name: string) => withPaths(shown, originOf(shown) as Origin, [name]);
    for (const name of [path, ...otherNames]) {
      add({ effect: readAt(name), isRead: true });
      for (const entry of contents.get(index) ?? [])
        add({ effect: readAt(join(name, entry)), isRead: true, inFolder: true });
    }
  }
  return readings;
}

/** The paths as they are in the params, then each under each of its other names, then all as they were given. */
function* spellingsOf(paths: readonly PathParam[]): Generator<readonly string[]> {
  const own = paths.map(({ path }) => path);
  yield own;
  for (const [index, { otherNames }] of paths.entries())
    for (const name of otherNames) yield own.with(index, name);
  if (paths.filter(({ otherNames }) => otherNames.length > 0).length > 1)
    yield paths.map(({ path, otherNames }) => otherNames.at(-1) ?? path);
}

/** All that lies beneath a folder, relative to it. A link is an entry, and is not followed. */
function entriesIn({ at, path }: PathParam, room: number, isSecret: boolean): string[] {
  const entries: string[] = [];
  const folders = [""];
  try {
    for (let folder = folders.pop(); folder !== undefined && entries.length <= room; folder = folders.pop()) {
      const listing = opendirSync(join(path, folder), { bufferSize: 256 });
      try {
        for (let entry = listing.readSync(); entry && entries.length <= room; entry = listing.readSync()) {
          entries.push(folder + entry.name);
          if (entry.isDirectory()) folders.push(folder + entry.name + sep);
        }
      } finally {
        listing.closeSync();
      }
    }
  } catch (error) {
    const cause = isSecret ? "." : `: ${clip(errorText(error))}`;
    throw new FieldError(at, `is a folder whose entries cannot be checked${cause}`);
  }
  if (entries.length <= room) return entries.sort();
  throw new FieldError(
    at,
    "is a folder with too many entries to check: a call may move or delete 10,000. Do it in smaller parts.",
  );
}

/** The read of one path, if the read's effect takes that path and needs nothing else. */
function readOf(read: Blueprint, path: string): Effect | undefined {
  for (const key of new Set(["path", ...(keysOf(read.params) ?? [])])) {
    const effect = makeEffect(read, { [key]: path });
    if (!effect.problems && originOf(effect)?.paths.length === 1) return effect;
  }
  return undefined;
}

/** An effect with other values for its paths. Only a denial needs its fingerprint, so that is made on demand. */
function withPaths(effect: Effect, { blueprint, paths }: Origin, names: readonly string[]): Effect {
  const { type, extents, opaque, shared, secret } = effect;
  const params = paths.reduce<Json>(
    (soFar, { at }, index) =>
      valueAt(soFar, at) === names[index] ? soFar : replaced(soFar, at, names[index] ?? ""),
    effect.params,
  ) as JsonObject;
  let fingerprint: string | undefined;
  return {
    type,
    params,
    targets: targetsOf(blueprint, params),
    extents,
    opaque,
    shared,
    secret,
    get fingerprint() {
      fingerprint ??= fingerprintOf(type, params, secret);
      return fingerprint;
    },
  };
}

function replaced(value: Json, [step, ...rest]: JsonPath, name: string): Json {
  if (step === undefined) return name;
  const item = replaced(valueAt(value, [step]) ?? null, rest, name);
  return Object.freeze(
    isJsonArray(value) ? value.with(Number(step), item) : { ...(value as JsonObject), [step]: item },
  );
}
