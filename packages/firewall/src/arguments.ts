import { isObject, SpragError, unknownKey } from "@sprag/core";

/** What a value must be: in words, and as a test. */
export type Requirement = readonly [describes: string, holds: (value: unknown) => boolean];

export const A_FUNCTION: Requirement = ["a function", (value) => typeof value === "function"];
export const A_FLAG: Requirement = ["true or false", (value) => typeof value === "boolean"];
export const A_WAIT: Requirement = [
  "a number of milliseconds, 0 or more",
  (value) => typeof value === "number" && value >= 0,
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
export const ANYTHING: Requirement = ["", () => true];

/**
 * Checks an object of options that a host passed. A key that is not known is refused, because a misspelt one
 * would otherwise be a safeguard that silently does not apply.
 */
export function checkFields(
  label: string,
  value: unknown,
  fields: Readonly<Record<string, Requirement>>,
  {
    required = [],
    code = "invalid_argument",
  }: { required?: readonly string[]; code?: "invalid_argument" | "invalid_context" } = {},
): void {
  if (!isObject(value))
    throw new SpragError(code, `${label} must be an object with: ${Object.keys(fields).join(", ")}.`);
  const unknown = unknownKey(value, Object.keys(fields));
  if (unknown) throw new SpragError(code, `${label} ${unknown.message}`);
  for (const [name, [describes, holds]] of Object.entries(fields)) {
    const absent = value[name] === undefined;
    if (absent ? required.includes(name) : !holds(value[name]))
      throw new SpragError(code, `${label} needs ${name} to be ${describes}.`);
  }
}
