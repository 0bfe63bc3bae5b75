import {
  A_COUNT,
  A_FLAG,
  A_POSITIVE,
  didYouMean,
  durationMs,
  isObject,
  type JsonPath,
  listOf,
  type Requirement,
  unknownKey,
} from "@sprag/core";
import { approverProblems } from "./check-approvers.js";
import { runbookProblems } from "./check-runbook.js";
import { canMatch } from "./selector.js";
import { EFFECT_PATTERN, type FunctionShape, POLICY_KEYS, type Shape, TOOL_KEY } from "./shape.js";
import type { Policy } from "./types.js";

/** One mistake in a policy. `message` continues a sentence that starts with the path. */
export interface PolicyProblem {
  readonly path: JsonPath;
  readonly message: string;
  /** The value has the wrong shape, which a file's schema finds too. Other mistakes lie between values. */
  readonly misshapen?: true;
}

const PLAIN = {
  name: [
    "a name of 1 to 200 characters",
    (value) => typeof value === "string" && /^\P{C}{1,200}$/u.test(value),
  ],
  text: ["text", (value) => typeof value === "string" && value.isWellFormed()],
  flag: A_FLAG,
  count: A_COUNT,
  positive: A_POSITIVE,
  duration: ['a duration such as "30s", "5m", "1h" or "1d"', (value) => durationMs(value) !== undefined],
} satisfies Record<string, Requirement>;

const misshapen = (path: JsonPath, message: string): PolicyProblem[] => [{ path, message, misshapen: true }];
const quoted = (options: readonly string[]) => options.map((option) => `"${option}"`).join(", ");

/** Every mistake in a policy, given the effect types that are declared. */
export function policyProblems(policy: unknown, declared: readonly string[]): PolicyProblem[] {
  if (typeof policy === "string" || Array.isArray(policy)) {
    const advice = Array.isArray(policy)
      ? "Put the rules in { rules: [...] }."
      : 'For a file, spread what loadPolicy from "sprag/policy" gives into the options.';
    return misshapen([], `must be an object. ${advice}`);
  }
  const problems = [
    ...problemsIn(policy, { kind: "object", keys: POLICY_KEYS }, [], declared),
    ...idleAskOptions(policy),
  ];
  return problems.length > 0
    ? problems
    : [
        ...runbookProblems(policy as Policy),
        ...approverProblems(policy as Policy),
        ...idleOrigins(policy as Policy),
      ];
}

/** An absent param passes, so a path that can name none would look like a safeguard and be none. */
function idleOrigins({ origins = [] }: Policy): PolicyProblem[] {
  return origins.flatMap((entry, index) => [
    ...(["params", "from"] as const)
      .filter((key) => entry[key].length === 0)
      .map((key) => ({ path: ["origins", index, key], message: "must have at least one name." })),
    ...entry.params.flatMap((path, place) =>
      path.split(".").every((step) => /^(\*|[^*[\],]+)$/.test(step) && step === step.trim())
        ? []
        : {
            path: ["origins", index, "params", place],
            message: 'must be names or * with dots, such as "methods.*.id".',
          },
    ),
  ]);
}

function problemsIn(
  value: unknown,
  shape: Shape,
  path: JsonPath,
  declared: readonly string[],
): PolicyProblem[] {
  const inside = (step: string | number, item: unknown, itemShape: Shape) =>
    problemsIn(item, itemShape, [...path, step], declared);
  switch (shape.kind) {
    case "object": {
      if (!isObject(value)) return misshapen(path, "must be an object.");
      if (typeof value.then === "function") return misshapen(path, "is a promise. Await it first.");
      const unknown = unknownKey(value, Object.keys(shape.keys));
      if (unknown) return misshapen(path, unknown.message);
      return Object.entries(shape.keys).flatMap(([key, keyShape]) => {
        if (value[key] !== undefined) return inside(key, value[key], keyShape);
        return keyShape.required ? misshapen(path, `needs ${key}.`) : [];
      });
    }
    case "record":
      if (!isObject(value)) return misshapen(path, "must be an object.");
      return Object.entries(value).flatMap(([key, item]) => [
        ...inside(key, key, { kind: "name" }),
        ...inside(key, item, shape.of),
      ]);
    case "list": {
      if (!Array.isArray(value)) return misshapen(path, "must be a list.");
      const names = new Set<unknown>();
      return Array.from(value).flatMap((item, index) => {
        const name: unknown = item?.name;
        const repeated = name !== undefined && names.has(name);
        names.add(name);
        return repeated
          ? [{ path: [...path, index, "name"], message: `repeats the name "${name}". Give each its own.` }]
          : inside(index, item, shape.of);
      });
    }
    case "effect":
      return selectorProblems(value, path, declared);
    case "function":
      return functionProblems(value, shape, path);
    case "choice":
      return shape.of.includes(value as string) ? [] : misshapen(path, `must be one of ${quoted(shape.of)}.`);
    case "tool":
      return typeof value === "string" && TOOL_KEY[0].test(value) ? [] : misshapen(path, TOOL_KEY[1]);
    default: {
      const [describes, holds] = PLAIN[shape.kind];
      return holds(value) ? [] : misshapen(path, `must be ${describes}.`);
    }
  }
}

function functionProblems(value: unknown, { or }: FunctionShape, path: JsonPath): PolicyProblem[] {
  if (typeof value === "function" || (or && problemsIn(value, or, path, []).length === 0)) return [];
  if (or) {
    const plain =
      or.kind === "choice" ? quoted(or.of) : or.kind === "list" ? "a list of names" : `${A_COUNT[0]},`;
    return misshapen(path, `must be ${plain} or a function.`);
  }
  const advice = typeof value === "string" ? ' For CEL text, use cel() from "sprag/policy".' : "";
  return misshapen(path, `must be a function.${advice}`);
}

function selectorProblems(value: unknown, path: JsonPath, declared: readonly string[]): PolicyProblem[] {
  const patterns = listOf(value).map((item) => (typeof item === "string" ? item : Object(item).type));
  if (patterns.length === 0 || patterns.some((pattern) => typeof pattern !== "string"))
    return misshapen(path, "must be an effect's definition, a type, a glob, or a list of those.");
  return patterns
    .filter((pattern) => pattern !== "*" && !canMatch(pattern, declared))
    .flatMap((pattern) => {
      if (!EFFECT_PATTERN[0].test(pattern)) return misshapen(path, EFFECT_PATTERN[1]);
      const advice = didYouMean(pattern, declared) || " Add it to effects.";
      return { path, message: `names the unknown effect "${pattern}".${advice}` };
    });
}

/** On an `allow` rule, each of these would look like a safeguard and be none. */
function idleAskOptions(policy: unknown): PolicyProblem[] {
  return listOf<unknown>(Object(policy).rules).flatMap((given, index) => {
    const rule = Object(given);
    if (rule.action !== "allow" && rule.action !== "deny") return [];
    return ["quorum", "approvers", "expires", "escalate"]
      .filter((key) => rule[key] !== undefined)
      .map((key) => ({
        path: ["rules", index, key],
        message: `needs the action "ask". With "${rule.action}", no owner is asked.`,
      }));
  });
}
