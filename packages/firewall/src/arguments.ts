import { optionsProblem, type Requirement, SpragError } from "@sprag/core";

export { A_FLAG, A_FUNCTION, ANYTHING, type Requirement } from "@sprag/core";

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

/** @throws SpragError for what is wrong with an object of options that a host passed. */
export function checkFields(
  label: string,
  value: unknown,
  fields: Readonly<Record<string, Requirement>>,
  {
    required,
    code = "invalid_argument",
  }: { required?: readonly string[]; code?: "invalid_argument" | "invalid_context" } = {},
): void {
  const problem = optionsProblem(value, fields, required);
  if (problem) throw new SpragError(code, `${label} ${problem}`);
}

/** A generator's body would start after its attempt had been settled, with no lease and no hold on its target. */
export function checkTool(tool: unknown): void {
  if (typeof tool === "function" && !Object.prototype.toString.call(tool).includes("Generator")) return;
  throw new SpragError(
    "invalid_argument",
    "A tool must be a function that has finished when it returns or resolves, and not a generator.",
  );
}
