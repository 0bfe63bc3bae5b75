import { isObject } from "./json.js";
import { unknownKey } from "./suggest.js";

/** What a value must be: in words, and as a test. */
export type Requirement = readonly [describes: string, holds: (value: unknown) => boolean];

export const A_FUNCTION: Requirement = ["a function", (value) => typeof value === "function"];
export const A_FLAG: Requirement = ["true or false", (value) => typeof value === "boolean"];
export const A_REPEAT: Requirement = [
  '"replay", "ask" or "run"',
  (value) => value === "replay" || value === "ask" || value === "run",
];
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
