import { didYouMean, durationMs, isObject, type JsonPath, listOf, unknownKey } from "@sprag/core";
import { runbookProblems } from "./check-runbook.js";
import { canMatch } from "./selector.js";
import type { Policy } from "./types.js";

/** One mistake in a policy. `message` continues a sentence that starts with the path. */
export interface PolicyProblem {
  readonly path: JsonPath;
  readonly message: string;
}

/** Gives what is wrong with a value, or nothing. */
type Check = (value: unknown, path: JsonPath) => PolicyProblem[];

const must =
  (describes: string, holds: (value: unknown) => boolean): Check =>
  (value, path) =>
    holds(value) ? [] : [{ path, message: `must be ${describes}.` }];

const isFunction = (value: unknown) => typeof value === "function";
const isName = (value: unknown) => typeof value === "string" && /^\P{C}{1,200}$/u.test(value);
const isCount = (value: unknown) => Number.isSafeInteger(value) && Number(value) >= 0;
const quoted = (options: readonly string[]) => options.map((option) => `"${option}"`).join(", ");
const oneOf = (...options: string[]) =>
  must(`one of ${quoted(options)}`, (value) => options.includes(value as string));
const per = (...options: string[]) =>
  must(`${quoted(options)} or a function`, (value) => isFunction(value) || options.includes(value as string));

const NAME = must("a name of 1 to 200 characters", isName);
const NAMES = must("a list of state names", (value) => Array.isArray(value) && value.every(isName));
const COUNT = must("a whole number, 0 or more", isCount);
const POSITIVE = must("a whole number, 1 or more", (value) => isCount(value) && value !== 0);
const FUNCTION: Check = (value, path) =>
  typeof value === "string"
    ? [{ path, message: 'must be a function. For CEL text, use cel() from "sprag/policy".' }]
    : must("a function", isFunction)(value, path);
const FLAG = must("true or false", (value) => typeof value === "boolean");
const DURATION = must(
  'a duration such as "30s", "5m", "1h" or "1d"',
  (value) => durationMs(value) !== undefined,
);
const ACTION = oneOf("allow", "ask", "deny");
const PER = per("mission", "actor", "target");

function shape(required: Record<string, Check>, optional: Record<string, Check>): Check {
  const checks = { ...required, ...optional };
  return (value, path) => {
    if (!isObject(value)) return [{ path, message: "must be an object." }];
    if (isFunction(value.then)) return [{ path, message: "is a promise. Await it first." }];
    const unknown = unknownKey(value, Object.keys(checks));
    if (unknown) return [{ path, message: unknown.message }];
    return Object.entries(checks).flatMap(([key, check]) => {
      if (value[key] !== undefined) return check(value[key], [...path, key]);
      return key in required ? [{ path, message: `needs ${key}.` }] : [];
    });
  };
}

function list(item: Check): Check {
  return (value, path) => {
    if (!Array.isArray(value)) return [{ path, message: "must be a list." }];
    const names = new Set<unknown>();
    return Array.from(value).flatMap((entry, index) => {
      const name: unknown = entry?.name;
      const repeated = name !== undefined && names.has(name);
      names.add(name);
      return repeated
        ? [{ path: [...path, index, "name"], message: `repeats the name "${name}". Give each its own.` }]
        : item(entry, [...path, index]);
    });
  };
}

function record(item: Check): Check {
  return (value, path) =>
    isObject(value)
      ? Object.entries(value).flatMap(([key, entry]) => [
          ...NAME(key, [...path, key]),
          ...item(entry, [...path, key]),
        ])
      : [{ path, message: "must be an object." }];
}

function selector(declared: readonly string[]): Check {
  return (value, path) => {
    const patterns = listOf(value).map((item) => (typeof item === "string" ? item : Object(item).type));
    if (patterns.length === 0 || patterns.some((pattern) => typeof pattern !== "string")) {
      return [{ path, message: "must be an effect's definition, a type, a glob, or a list of those." }];
    }
    return patterns
      .filter((pattern) => pattern !== "*" && !canMatch(pattern, declared))
      .map((pattern) => ({
        path,
        message: `names the unknown effect "${pattern}".${didYouMean(pattern, declared) || " Add it to effects."}`,
      }));
  };
}

/** On an `allow` rule, a quorum would look like a safeguard and be none. */
const idleQuorum: Check = (rule, path) =>
  isObject(rule) && rule.quorum !== undefined && (rule.action === "allow" || rule.action === "deny")
    ? [
        {
          path: [...path, "quorum"],
          message: `needs the action "ask". With "${rule.action}", no owner is asked.`,
        },
      ]
    : [];

/** Every mistake in a policy, given the effect types that are declared. */
export function policyProblems(policy: unknown, declared: readonly string[]): PolicyProblem[] {
  if (typeof policy === "string" || Array.isArray(policy)) {
    const advice = Array.isArray(policy)
      ? "Put the rules in { rules: [...] }."
      : 'For a file, spread what loadPolicy from "sprag/policy" gives into the options.';
    return [{ path: [], message: `must be an object. ${advice}` }];
  }
  const effect = selector(declared);
  const max = must(
    "a whole number, 0 or more, or a function",
    (value) => isCount(value) || isFunction(value),
  );
  const message = must("text", (value) => typeof value === "string" && value.isWellFormed());
  const ruleShape = shape(
    { name: NAME, effect, action: ACTION },
    { when: FUNCTION, message, quorum: POSITIVE },
  );
  const rule: Check = (value, path) => [...ruleShape(value, path), ...idleQuorum(value, path)];
  const problems = shape(
    {},
    {
      version: COUNT,
      default: ACTION,
      mode: oneOf("enforce", "observe"),
      approvalTtl: DURATION,
      retryLimit: COUNT,
      rules: list(rule),
      limits: list(shape({ name: NAME, effect, max }, { window: DURATION, per: PER, amount: FUNCTION })),
      breakers: list(
        shape({ name: NAME, effect, failures: POSITIVE, coolDown: DURATION }, { per: PER, refusals: FLAG }),
      ),
      states: record(shape({ per: per("mission", "target") }, { ttl: DURATION })),
      steps: list(
        shape(
          { effect },
          { name: NAME, requires: NAMES, establishes: NAMES, consumes: NAMES, trustReply: FLAG },
        ),
      ),
    },
  )(policy, []);
  return problems.length > 0 ? problems : runbookProblems(policy as Policy);
}
