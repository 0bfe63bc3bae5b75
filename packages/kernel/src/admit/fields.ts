import { SpragError } from "@sprag/core";

export type Fields = Readonly<Record<string, unknown>>;

/** Names what is being checked. It is a function because only a refusal needs the text. */
export type Subject = () => string;

const MAX_SHOWN_LENGTH = 80;

export function refuse(subject: Subject, problem: string): never {
  throw new SpragError("invalid_portfolio", `${subject()}: ${problem}`);
}

/** A short form of any value, for a message. */
export function show(value: unknown): string {
  if (value === undefined) return "missing";
  if (typeof value === "string") {
    return JSON.stringify(value.length > MAX_SHOWN_LENGTH ? `${value.slice(0, MAX_SHOWN_LENGTH)}…` : value);
  }
  if (value === null || typeof value === "number" || typeof value === "boolean") return String(value);
  if (Array.isArray(value)) return "an array";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

export function checkObject(subject: Subject, field: string, value: unknown): asserts value is Fields {
  // The tag tells a plain object from a Map, a Date or an array, whose keys would be misread.
  if (Object.prototype.toString.call(value) !== "[object Object]") {
    refuse(subject, `${field} is ${show(value)}. Give a plain object.`);
  }
}

export function checkArray(subject: Subject, field: string, value: unknown): asserts value is unknown[] {
  if (!Array.isArray(value)) refuse(subject, `${field} is ${show(value)}. Give an array.`);
}

export function checkKeys(subject: Subject, value: Fields, known: readonly string[], prefix = ""): void {
  for (const key of Object.keys(value)) {
    if (!known.includes(key)) {
      refuse(subject, `${show(prefix + key)} is not a field. Remove it, or use one of ${known.join(", ")}.`);
    }
  }
}

export function checkName(subject: Subject, field: string, value: unknown): asserts value is string {
  if (typeof value !== "string" || value === "") {
    refuse(subject, `${field} is ${show(value)}. Give a string that is not empty.`);
  }
}

export function isAmount(value: unknown): value is number {
  return typeof value === "number" && Number.isSafeInteger(value) && value >= 0;
}

export function checkAmount(subject: Subject, field: string, value: unknown): asserts value is number {
  if (!isAmount(value))
    refuse(subject, `${field} is ${show(value)}. Give a whole number from 0 to 2^53 - 1.`);
}
