import { SpragError, type SpragErrorCode } from "./errors.js";
import { isObject } from "./json.js";
import { unknownKey } from "./suggest.js";
import { durationMs } from "./time.js";

/** What a value must be: in words, and as a test. */
export type Requirement = readonly [describes: string, holds: (value: unknown) => boolean];

export const A_FUNCTION: Requirement = ["a function", (value) => typeof value === "function"];
export const A_FLAG: Requirement = ["true or false", (value) => typeof value === "boolean"];
export const A_REPEAT: Requirement = [
  '"replay", "ask" or "run"',
  (value) => value === "replay" || value === "ask" || value === "run",
];
export const AN_ON_PENDING: Requirement = [
  '"pause" or "return"',
  (value) => value === "pause" || value === "return",
];
export const A_NAME: Requirement = [
  "a string of 1 to 200 characters, with no control character",
  (value) => typeof value === "string" && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(value),
];
export const A_TEXT: Requirement = [
  "text of 1 to 65,536 characters",
  (value) =>
    typeof value === "string" && value.trim() !== "" && value.length <= 65_536 && value.isWellFormed(),
];
export const A_PATH: Requirement = ["a path", (value) => typeof value === "string" && value !== ""];
export const A_COUNT: Requirement = [
  "a whole number, 0 or more",
  (value) => Number.isSafeInteger(value) && Number(value) >= 0,
];
export const A_POSITIVE: Requirement = [
  "a whole number, 1 or more",
  (value) => A_COUNT[1](value) && value !== 0,
];
export const wholeNumber = (min: number, max: number): Requirement => [
  `a whole number from ${min} to ${max}`,
  (value) => Number.isInteger(value) && Number(value) >= min && Number(value) <= max,
];
export const A_STRINGS: Requirement = [
  "an object of strings",
  (value) => isObject(value) && Object.values(value).every((item) => typeof item === "string"),
];
export const A_WAIT: Requirement = [
  "a number of milliseconds, 0 or more",
  (value) => typeof value === "number" && value >= 0,
];
export const A_DURATION: Requirement = [
  'milliseconds, or a duration such as "30s"',
  (value) => durationMs(value) !== undefined,
];
export const A_SIGNAL: Requirement = ["an AbortSignal", (value) => value instanceof AbortSignal];
export const ANYTHING: Requirement = ["", () => true];

/**
 * What is wrong with an object of options, as the rest of a sentence, or `undefined`. An unknown key is refused,
 * and so is a promise, which has no keys at all: either would be a safeguard that silently does not apply.
 */
export function optionsProblem(
  value: unknown,
  fields: Readonly<Record<string, Requirement>>,
  required: readonly string[] = [],
): string | undefined {
  if (!isObject(value)) return `needs an object with: ${Object.keys(fields).join(", ")}.`;
  if (typeof value.then === "function") return "is a promise. Await it first.";
  const unknown = unknownKey(value, Object.keys(fields));
  if (unknown) return unknown.message;
  for (const [name, [describes, holds]] of Object.entries(fields)) {
    if (value[name] === undefined ? required.includes(name) : !holds(value[name]))
      return `needs ${name} to be ${describes}.`;
  }
  return undefined;
}

/** @throws SpragError for what is wrong with an object of options that a host passed. */
export function checkOptions(
  label: string,
  value: unknown,
  fields: Readonly<Record<string, Requirement>>,
  required?: readonly string[],
  code: SpragErrorCode = "invalid_argument",
): void {
  const problem = optionsProblem(value, fields, required);
  if (problem) throw new SpragError(code, `${label} ${problem}`);
}

/** Returns a name or an id that a host passed as `argument`. @throws SpragError `invalid_argument` */
export function checkName(label: string, argument: string, value: unknown): string {
  checkOptions(label, { [argument]: value }, { [argument]: A_NAME }, [argument]);
  return value as string;
}
