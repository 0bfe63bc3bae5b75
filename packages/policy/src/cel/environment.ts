import { Environment } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";

/** The library's own `matches` backtracks and cannot be replaced, so calls to it are pointed at this name. */
export const LINEAR_MATCHES = "matchesRe2";

const MAX_CACHED_PATTERNS = 5000;
const patterns = new Map<string, RE2JS>();

/** @throws for a pattern that is not RE2's syntax. */
export function linearPattern(pattern: string): RE2JS {
  const known = patterns.get(pattern);
  if (known) return known;
  if (patterns.size === MAX_CACHED_PATTERNS) patterns.clear();
  const compiled = RE2JS.compile(pattern);
  patterns.set(pattern, compiled);
  return compiled;
}

function asNumber(value: unknown): number {
  if (typeof value === "number" || typeof value === "bigint") return Number(value);
  throw new TypeError("sum() needs a list of numbers");
}

function remainder(left: number, right: number): number {
  if (right === 0) throw new RangeError("modulo by zero");
  return left % right;
}

const ARITHMETIC: Readonly<Record<string, (left: number, right: number) => number>> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": remainder,
};

const matches = (text: string, pattern: string) => linearPattern(pattern).test(text);

const base = new Environment({
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
  // A long chain of operators is a deep tree, and must not overflow the stack.
  limits: { maxAstNodes: 2000 },
})
  .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, matches)
  .registerFunction(`${LINEAR_MATCHES}(string, string): bool`, matches)
  .registerFunction("text(dyn): string", (value: unknown) => String(value))
  .registerFunction("json(string): dyn", (text: string) => JSON.parse(text))
  .registerFunction("list.sum(): dyn", (items: unknown[]) =>
    items.map(asNumber).reduce((sum, item) => sum + item, 0),
  )
  .registerOperator("double % double: double", remainder);

// JSON's numbers are CEL's doubles and a literal such as 100 is an int. CEL has no arithmetic between the two.
// The result is `dyn`, which the type checker lets be compared with either.
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  const mixed = (left: number | bigint, right: number | bigint) => apply(Number(left), Number(right));
  base.registerOperator(`double ${operator} int: dyn`, mixed);
  base.registerOperator(`int ${operator} double: dyn`, mixed);
}

/** What an expression in one place of a policy can read. */
export interface Vocabulary {
  readonly names: readonly string[];
  readonly environment: Environment;
}

function vocabulary(variables: Readonly<Record<string, string>>): Vocabulary {
  const environment = base.clone();
  for (const [name, type] of Object.entries(variables)) environment.registerVariable(name, type);
  return { names: Object.keys(variables), environment };
}

const CALLER = { actor: "dyn", mission: "string", facts: "map", tool: "string", server: "dyn" };

/** For rules, limits, breakers and states. */
export const OF_POLICY = vocabulary({
  params: "map",
  before: "dyn",
  target: "list<string>",
  ...CALLER,
  now: "dyn",
  time: "google.protobuf.Timestamp",
});

/** For an effect's `target`, the arguments of its `read`, and its `expect`, `check` and `actual`. */
export const OF_EFFECT = vocabulary({ params: "map" });
export const OF_READ = vocabulary({ params: "map", ref: "string" });
export const OF_OUTLOOK = vocabulary({ params: "map", before: "dyn" });
export const OF_STATES = vocabulary({ params: "map", before: "dyn", observed: "dyn" });
export const OF_OBSERVED = vocabulary({ params: "map", observed: "dyn" });

/** For a mapping's `params`, a read's `state`, and a mapping's `cost`, `ref` and `notApplied`. */
export const OF_TOOL = vocabulary({ args: "dyn", ...CALLER });
export const OF_REPLY = vocabulary({ args: "dyn", result: "dyn" });
export const OF_RESULT = vocabulary({ result: "dyn" });
export const OF_ERROR = vocabulary({ error: "string" });
