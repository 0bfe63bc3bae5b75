export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

/** Where a value lies inside another: object keys and array positions. */
export type JsonPath = readonly (string | number)[];

export const MAX_JSON_BYTES = 4 * 1024 * 1024;
export const MAX_JSON_DEPTH = 64;

/** A value that is not the JSON it must be. `field` says where. */
export class FieldError extends Error {
  override readonly name = "FieldError";
  readonly field: string;

  constructor(
    path: JsonPath,
    readonly problem: string,
  ) {
    const field = formatPath(path);
    super(field === "" ? `The value ${problem}` : `${field} ${problem}`);
    this.field = field;
  }
}

export function isObject(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return isObject(value);
}

export function isJsonArray(value: Json | undefined): value is readonly Json[] {
  return Array.isArray(value);
}

/** One value or several, as a list. */
export function listOf<T>(value: T | readonly T[] | undefined): readonly T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value as T];
}

/** One of some amounts by name. A name such as `constructor` has none unless it was given one. */
export function amountOf(
  amounts: Readonly<Record<string, number>> | undefined,
  name: string,
): number | undefined {
  return amounts && Object.hasOwn(amounts, name) ? amounts[name] : undefined;
}

/**
 * An amount as the whole number that it counts for, or `undefined` unless it is a number, 0 or more. The last digits
 * are dropped first, because in floating point 1.1 * 100 is a little more than 110.
 */
export function roundedUp(amount: unknown): number | undefined {
  if (typeof amount !== "number" || !(amount >= 0)) return undefined;
  const whole = Number.isInteger(amount) ? amount : Math.ceil(Number(amount.toPrecision(14)));
  return Number.isSafeInteger(whole) ? whole : undefined;
}

/** Writes a path as people do: `flights[0].date`. */
export function formatPath(path: JsonPath): string {
  return path
    .map((step, index) => {
      if (typeof step === "number") return `[${step}]`;
      return `${index === 0 ? "" : "."}${step.slice(0, 200).toWellFormed()}`;
    })
    .join("");
}

/** The value at a path, through own properties only. */
export function valueAt(value: Json | undefined, path: JsonPath): Json | undefined {
  let current = value;
  for (const step of path) {
    if (typeof current !== "object" || current === null || !Object.hasOwn(current, step)) return undefined;
    current = (current as JsonObject)[step];
  }
  return current;
}

/**
 * A deeply frozen copy of a value that is already JSON. A property that is `undefined` counts as absent. Such a
 * copy cannot change, so it is never copied or checked again.
 *
 * @throws FieldError for anything that JSON would change or lose, and past 4 MiB or 64 levels.
 */
export function freezeJson(value: unknown): Json {
  if (copies.has(value as object)) return value as Json;
  const copy = new Copier().copy(value);
  if (typeof copy === "object" && copy !== null) copies.add(copy);
  return copy;
}

const copies = new WeakSet<object>();

class Copier {
  readonly #path: (string | number)[] = [];
  readonly #parents: object[] = [];
  #bytes = 0;

  copy(value: unknown): Json {
    if (typeof value === "string") return this.#text(value);
    if (typeof value === "object" && value !== null) return this.#container(value);
    if (typeof value === "number" && !Number.isFinite(value)) {
      this.#refuse(`is ${value}: give a finite number.`);
    }
    if (value !== null && typeof value !== "number" && typeof value !== "boolean") {
      this.#refuse(`is ${value === undefined ? "undefined" : `a ${typeof value}`}, which JSON cannot hold.`);
    }
    this.#count(String(value).length);
    // Canonical JSON writes -0 as 0, so the value that runs must be 0 too.
    return value === 0 ? 0 : (value as Json);
  }

  #text(text: string): string {
    this.#count(bytesOf(text) + 2);
    if (!text.isWellFormed()) this.#refuse("has a lone surrogate: give well-formed Unicode text.");
    return text;
  }

  #container(value: object): Json {
    if (this.#parents.includes(value)) this.#refuse("refers to itself: remove the cycle.");
    if (this.#parents.length === MAX_JSON_DEPTH) {
      this.#refuse(`is nested more than ${MAX_JSON_DEPTH} levels deep.`);
    }
    this.#count(2);
    this.#parents.push(value);
    const copy = Array.isArray(value) ? this.#array(value) : this.#object(value);
    this.#parents.pop();
    return Object.freeze(copy);
  }

  #array(items: readonly unknown[]): Json[] {
    const copy: Json[] = [];
    for (let index = 0; index < items.length; index++) {
      this.#path.push(index);
      this.#count(1);
      copy.push(this.copy(items[index]));
      this.#path.pop();
    }
    return copy;
  }

  #object(value: object): JsonObject {
    if (!isPlain(value))
      this.#refuse(`is a ${value.constructor?.name ?? "class instance"}: give plain JSON.`);
    const copy: Record<string, Json> = {};
    for (const [key, item] of Object.entries(value)) {
      this.#path.push(key);
      if (key === "__proto__") this.#refuse("is a key that JavaScript treats specially: rename it.");
      if (item !== undefined) {
        this.#count(2);
        copy[this.#text(key)] = this.copy(item);
      }
      this.#path.pop();
    }
    return copy;
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > MAX_JSON_BYTES) this.#refuse("passes the limit of 4 MiB.");
  }

  #refuse(problem: string): never {
    throw new FieldError(this.#path, problem);
  }
}

const NOT_ASCII = /[\u0080-\uffff]/;
const encoder = new TextEncoder();

/** The length of a text in UTF-8. One that is past the limit in any case is not measured. */
export function bytesOf(text: string): number {
  return text.length <= MAX_JSON_BYTES && NOT_ASCII.test(text) ? encoder.encode(text).length : text.length;
}

/** Another realm's plain objects have another Object.prototype, which still has no prototype itself. */
export function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}
