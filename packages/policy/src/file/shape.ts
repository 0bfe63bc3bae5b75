import { didYouMean, isObject, type JsonPath, unknownKey } from "@sprag/core";
import type { z } from "zod";
import { type Flaw, MAX_LOCATED } from "./source.js";

const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys and values",
  record: "keys and values",
};

type Issue = z.core.$ZodIssue;

/** Parses a file's data, and words each mismatch for the file's author. */
export function parseShape<T>(schema: z.ZodType<T>, data: unknown): { value?: T; flaws: Flaw[] } {
  const parsed = schema.safeParse(data, {
    reportInput: true,
    // Only here is the object's own schema at hand, with the keys to suggest.
    error: (issue) =>
      issue.code === "unrecognized_keys" ? Object.keys(Object(issue.inst).shape).join(" ") : undefined,
  });
  const flaws: Flaw[] = [];
  for (const issue of parsed.error?.issues ?? [])
    if (flaws.length < MAX_LOCATED) flaws.push(...flawsOf(issue, []));
  return { value: parsed.data, flaws };
}

function flawsOf(issue: Issue, above: JsonPath): Flaw[] {
  const path = [...above, ...issue.path.map((step) => (typeof step === "number" ? step : String(step)))];
  const { input } = issue;
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(" ");
    return issue.keys.slice(0, MAX_LOCATED).map((key) => ({
      path,
      at: key,
      message: `${unknownKey({ [key]: 0 }, known)?.message}`,
    }));
  }
  if (issue.code === "invalid_key") return issue.issues.flatMap((inner) => flawsOf(inner, path));
  if (input === undefined) return [{ path: path.slice(0, -1), message: `needs ${path.at(-1)}.` }];
  if (input === null) return [{ path, message: "has no value. Give it one, or remove it." }];
  if (issue.code === "invalid_union") return flawsOfUnion(issue, path);
  if (issue.code === "invalid_value") return [{ path, message: oneOf(issue.values, input) }];
  if (issue.code === "invalid_type") return [{ path, message: mustBe([issue.expected], input) }];
  if (issue.code === "too_small") {
    const message = issue.origin === "number" ? `must be ${issue.minimum} or more.` : "must not be empty.";
    return [{ path, message }];
  }
  if (issue.code === "too_big") return [{ path, message: `must be ${issue.maximum} or less.` }];
  return [{ path, message: issue.message }];
}

/** The flaws of the one choice that the author evidently meant. */
function flawsOfUnion(issue: z.core.$ZodIssueInvalidUnion, path: JsonPath): Flaw[] {
  const { input, discriminator, errors } = issue;
  if (discriminator !== undefined && isObject(input)) {
    const options = "options" in issue ? (issue.options ?? []) : [];
    return [{ path, message: oneOf(options, input[discriminator]) }];
  }
  const isOtherKind = (inner: Issue) =>
    inner.path.length === 0 &&
    (inner.code === "invalid_type" || (inner.code === "invalid_value" && typeof input !== "string"));
  const meant = errors.find((issues) => !issues.some(isOtherKind));
  if (meant) return meant.slice(0, MAX_LOCATED).flatMap((inner) => flawsOf(inner, path));
  const kinds = errors.flat().map((inner) => (inner.code === "invalid_type" ? inner.expected : "string"));
  return [{ path, message: mustBe(kinds, input) }];
}

function oneOf(options: readonly unknown[], input: unknown): string {
  const names = options.map(String);
  const advice = typeof input === "string" ? didYouMean(input, names) : "";
  return `must be ${names.length > 1 ? "one of " : ""}${names.map((name) => `"${name}"`).join(", ")}.${advice}`;
}

function mustBe(kinds: readonly string[], input: unknown): string {
  const wanted = [...new Set(kinds.map((kind) => KINDS[kind] ?? kind))].join(" or ");
  if (typeof input === "string" && /^(\d+|true|false)$/.test(input))
    return `must be ${wanted}, and quotes make ${input} text. Remove them.`;
  const quotable = kinds.includes("string") && typeof input !== "object" && !kinds.includes("int");
  return `must be ${wanted}.${quotable ? " Put it in quotes." : ""}`;
}

/** Whether a flaw is a key that the schema does not know. Only those point at a key. */
export function isUnknownKey({ at }: Flaw): boolean {
  return typeof at === "string";
}
