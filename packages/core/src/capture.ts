import { clip, errorText } from "./errors.js";
import {
  bytesOf,
  formatPath,
  isPlain,
  type Json,
  type JsonPath,
  MAX_JSON_BYTES,
  MAX_JSON_DEPTH,
} from "./json.js";

/** A place in a value that its JSON does not show. */
export interface Gap {
  readonly path: JsonPath;
  /** Why, in the words that stand in the value's place. A field that its object hides from JSON has no place. */
  readonly note?: string;
}

export interface Captured {
  readonly json: Json;
  readonly gaps: readonly Gap[];
}

/**
 * What a tool or a read returned, as frozen JSON. It takes any value and never throws: a bigint, `NaN` or a symbol
 * becomes text, half a surrogate pair becomes U+FFFD, an `Error` has its name and message, a getter its value, a `Map`
 * is an object and a `Set` a list. What has no JSON form is replaced by a note in brackets, and the rest is kept.
 */
export function capture(value: unknown, maxBytes: number = MAX_JSON_BYTES): Captured {
  const capturer = new Capturer(maxBytes);
  return { json: capturer.field(() => value) ?? null, gaps: capturer.gaps };
}

/** The JSON of {@link capture}. */
export function captureJson(value: unknown): Json {
  return capture(value).json;
}

/** The captured JSON for code to decide by. Reading it at a gap throws, so no field is silently missing. */
export function withGapsGuarded({ json, gaps }: Captured): Json {
  if (gaps.length === 0) return json;
  const root = { value: structuredClone(json) };
  for (const { path, note = "[hidden from JSON]" } of gaps) {
    const steps = ["value", ...path];
    const parent = steps.slice(0, -1).reduce((inside, step) => Object(inside)[step], root as object);
    Object.defineProperty(parent, steps.at(-1) as string, {
      enumerable: false,
      get() {
        throw new TypeError(
          `${formatPath(["state", ...path])} is ${note}. Have read return it as plain JSON.`,
        );
      },
    });
  }
  return root.value;
}

/** Thrown past the limit of size, and caught by the nearest field, so that the fields beside it are kept. */
const TOO_LARGE = Symbol("too large");
/** Small values may pass the limit by this much, so that a large one before them does not crowd them out. */
const SPARE_BYTES = 64 * 1024;
const SMALL_BYTES = 1024;
/** Bounds the time that is spent on values which are then dropped. */
const MAX_WORK_BYTES = 2 * MAX_JSON_BYTES;

class Capturer {
  readonly gaps: Gap[] = [];
  readonly #path: (string | number)[] = [];
  readonly #parents: object[] = [];
  #bytes = 0;
  #droppedBytes = 0;

  constructor(private readonly maxBytes: number) {}

  /** A field's value, or a note in its place. It gives `undefined` for one that JSON leaves out. */
  field(read: () => unknown, isItem = false): Json | undefined {
    const [bytes, depth, parents, gaps] = [
      this.#bytes,
      this.#path.length,
      this.#parents.length,
      this.gaps.length,
    ];
    try {
      return this.#copy(read());
    } catch (error) {
      // A list is kept whole or not at all, since one that was cut short would pass for the real one.
      if (error === TOO_LARGE && isItem) throw error;
      this.#droppedBytes += this.#bytes - bytes;
      this.#bytes = bytes;
      [this.#path.length, this.#parents.length, this.gaps.length] = [depth, parents, gaps];
      return this.#gap(error === TOO_LARGE ? "too large" : `unreadable: ${clip(errorText(error), 200)}`);
    }
  }

  #gap(why: string): string {
    const note = `[${why}]`.toWellFormed();
    this.gaps.push({ path: [...this.#path], note });
    return this.#text(note);
  }

  #copy(value: unknown): Json | undefined {
    if (value === undefined || typeof value === "function") return undefined;
    if (typeof value === "object" && value !== null) return this.#container(value);
    if (value !== null && typeof value !== "boolean" && !Number.isFinite(value))
      return this.#text(String(value));
    this.#count(String(value).length);
    return value === 0 ? 0 : (value as Json);
  }

  #text(text: string): string {
    this.#count(bytesOf(text) + 2);
    return text.toWellFormed();
  }

  #container(given: object): Json | undefined {
    if (this.#parents.includes(given)) return this.#gap("circular");
    if (this.#parents.length === MAX_JSON_DEPTH) return this.#gap("too deep");
    if (this.#droppedBytes > MAX_WORK_BYTES && this.#parents.length > 0) throw TOO_LARGE;
    if (given instanceof Promise) {
      // Nobody else may ever await it, and its rejection would end the process.
      given.catch(() => {});
      return this.#gap("a promise");
    }
    const value = simplified(given);
    if (typeof value !== "object" || value === null) return this.#copy(value);
    this.#count(2);
    this.#parents.push(given);
    const copy = Array.isArray(value) ? this.#array(value) : this.#object(value);
    this.#parents.pop();
    this.#noteHidden(given, copy);
    return Object.freeze(copy);
  }

  #array(items: readonly unknown[]): Json[] {
    const copy: Json[] = [];
    for (let index = 0; index < items.length; index++) {
      this.#path.push(index);
      this.#count(1);
      copy.push(this.field(() => items[index], true) ?? null);
      this.#path.pop();
    }
    return copy;
  }

  #object(value: object): Record<string, Json> {
    const copy: Record<string, Json> = {};
    for (const key of fieldsOf(value)) {
      // JavaScript would take this one key for the object's prototype.
      const name = key === "__proto__" ? "[__proto__]" : this.#text(key);
      this.#path.push(name);
      const item = this.field(() => (value as Record<string, unknown>)[key]);
      if (item !== undefined) copy[name] = item;
      this.#path.pop();
    }
    return copy;
  }

  /** A field that is not enumerable, or that `toJSON` leaves out, may be meant to stay out. Only its name is noted. */
  #noteHidden(given: object, copy: object): void {
    if (given instanceof String) return;
    for (const key of namesBesideItems(given)) {
      if (key in copy) continue;
      const own = Object.getOwnPropertyDescriptor(given, key);
      const isAbsent =
        own !== undefined && "value" in own && (own.value === undefined || typeof own.value === "function");
      if (!isAbsent && key.isWellFormed()) this.gaps.push({ path: [...this.#path, key] });
    }
  }

  #count(bytes: number): void {
    const limit = bytes <= SMALL_BYTES ? this.maxBytes : this.maxBytes - SPARE_BYTES;
    if (this.#bytes + bytes > limit) throw TOO_LARGE;
    this.#bytes += bytes;
  }
}

/** A built-in object, or one with `toJSON`, as the plain value that stands for it. */
function simplified(value: object): unknown {
  const { toJSON } = value as { toJSON?: unknown };
  if (typeof toJSON === "function") return toJSON.call(value);
  if (Array.isArray(value) || isPlain(value)) return value;
  if (value instanceof Map)
    return [...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value];
  if (value instanceof Set) return [...value];
  if (value instanceof RegExp) return String(value);
  if ([String, Number, Boolean, BigInt].some((box) => value instanceof box)) return value.valueOf();
  const bytes = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
  if (!ArrayBuffer.isView(bytes) || bytes instanceof DataView) return value;
  if (bytes.byteLength > MAX_JSON_BYTES) throw TOO_LARGE;
  return Array.from(bytes as Uint8Array);
}

function fieldsOf(value: object): string[] {
  if (isPlain(value)) return Object.keys(value);
  const ofError = value instanceof Error ? ["name", "message", "cause", "errors"] : [];
  return [...new Set([...ofError, ...Object.keys(value), ...gettersOf(value)])];
}

/** A value's own names and its classes' getters, without the places of a list. */
function namesBesideItems(value: object): Set<string> {
  if (ArrayBuffer.isView(value)) return new Set(gettersOf(value));
  const own = Object.getOwnPropertyNames(value);
  // An array's names are its places, then "length", and then any others.
  return new Set(
    Array.isArray(value) ? own.slice(own.lastIndexOf("length") + 1) : [...own, ...gettersOf(value)],
  );
}

/** The getters that a value has from its classes. */
function gettersOf(value: object): string[] {
  const names: string[] = [];
  for (let from = value; !isPlain(from); ) {
    from = Object.getPrototypeOf(from);
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(from)))
      if (get) names.push(name);
  }
  return names;
}
