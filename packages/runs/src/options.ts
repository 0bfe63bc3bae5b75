import { durationMs, isObject, optionsProblem, type Requirement, SpragError } from "@sprag/core";

export const A_PATH: Requirement = ["a path", (value) => typeof value === "string" && value !== ""];
export const A_COUNT: Requirement = [
  "a whole number, 0 or more",
  (value) => Number.isSafeInteger(value) && Number(value) >= 0,
];
export const A_STRINGS: Requirement = [
  "an object of strings",
  (value) => isObject(value) && Object.values(value).every((item) => typeof item === "string"),
];
export const A_DURATION: Requirement = [
  'milliseconds, or a duration such as "30s"',
  (value) => durationMs(value) !== undefined,
];

/** @throws SpragError `invalid_argument` for what is wrong with an object of options. */
export function checkOptions(
  label: string,
  value: unknown,
  fields: Readonly<Record<string, Requirement>>,
  required?: readonly string[],
): void {
  const problem = optionsProblem(value, fields, required);
  if (problem) throw new SpragError("invalid_argument", `${label} ${problem}`);
}
