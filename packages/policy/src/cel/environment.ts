import { Environment } from "@marcbachmann/cel-js";
import { isWithinPath } from "@sprag/core";
import { CONVERSIONS } from "./conversions.js";
import { PATTERN_FUNCTIONS } from "./patterns.js";
import { STRING_FUNCTIONS } from "./strings.js";
import { TIME_FUNCTIONS, TIMESTAMP } from "./time.js";

/** The standard functions that the library lacks, or has in a form that departs from CEL's specification. */
const STANDARD: Readonly<Record<string, (...args: never[]) => unknown>> = {
  ...CONVERSIONS,
  ...PATTERN_FUNCTIONS,
  ...STRING_FUNCTIONS,
  ...TIME_FUNCTIONS,
};

/** The library's functions cannot be replaced, so ours have this after their names, and calls are pointed at them. */
export const OWN_SUFFIX = "__sprag";
export const OWN_FUNCTIONS: ReadonlySet<string | undefined> = new Set(
  Object.keys(STANDARD).map((signature) => /(\w+)\(/.exec(signature)?.[1]),
);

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

const base = new Environment({
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
  // A long chain of operators is a deep tree, and must not overflow the stack.
  limits: { maxAstNodes: 2000 },
})
  .registerFunction("text(dyn): string", (value: unknown) => String(value))
  .registerFunction("json(string): dyn", (text: string) => JSON.parse(text))
  .registerFunction("string.within(string): bool", isWithinPath)
  .registerFunction("list.sum(): dyn", (items: unknown[]) =>
    items.map(asNumber).reduce((sum, item) => sum + item, 0),
  )
  .registerOperator("double % double: double", remainder);

for (const [signature, handler] of Object.entries(STANDARD))
  base.registerFunction(signature.replace("(", `${OWN_SUFFIX}(`), handler as (...args: unknown[]) => unknown);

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

const RULE_INPUT = {
  params: "map",
  before: "dyn",
  target: "list<string>",
  ...CALLER,
  now: "dyn",
  time: TIMESTAMP,
  seen: "list<string>",
  blocked: "list<string>",
};

/** For rules, limits, breakers and states. */
export const OF_POLICY = vocabulary(RULE_INPUT);
/** The same under the `coding` preset. */
export const OF_CODING = vocabulary({ ...RULE_INPUT, folders: "map" });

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
