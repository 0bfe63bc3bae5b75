import { SpragError } from "./errors.js";
import { isWithinPath, overlap, spanOf } from "./extent.js";
import { sameJson } from "./hash.js";
import { isJsonArray, isObject, type Json, type JsonObject, listOf, valueAt } from "./json.js";
import { type Interval, instantMs } from "./time.js";

/** A test of one param. Every operator that is given must hold. */
export interface Constraint {
  readonly equals?: Json;
  readonly oneOf?: readonly Json[];
  /** Inclusive: a number, or a time with a zone. */
  readonly min?: number | string;
  /** Inclusive: a number, or a time with a zone. */
  readonly max?: number | string;
  readonly overlaps?: Interval;
  /** An interval that contains the param, or an absolute path that the param is or lies beneath. */
  readonly within?: Interval | string;
}

/** Constraints by param. A nested param is named with dots: `"price.minor"`. */
export type Constraints = Readonly<Record<string, Constraint>>;

interface Operator {
  readonly takes: string;
  accepts(operand: unknown): boolean;
  /** `undefined` when the value is not of a kind that the operand can be compared with. */
  test(value: Json, operand: Json): boolean | undefined;
}

const bound = (holds: (value: number, limit: number) => boolean): Operator => ({
  takes: "a number, or a time with a zone",
  accepts: (operand) => typeof operand === "number" || instantMs(operand) !== undefined,
  test(value, operand) {
    const [actual, limit] =
      typeof operand === "number" ? [value, operand] : [instantMs(value), instantMs(operand)];
    return typeof actual === "number" && limit !== undefined ? holds(actual, limit) : undefined;
  },
});

const OPERATORS: Readonly<Record<keyof Constraint, Operator>> = {
  equals: { takes: "a JSON value", accepts: () => true, test: equal },
  oneOf: {
    takes: "a list of values",
    accepts: (operand) => Array.isArray(operand) && operand.length > 0,
    test(value, operand) {
      const results = listOf(operand).map((option) => equal(value, option));
      return results.includes(true) || (results.includes(false) ? false : undefined);
    },
  },
  min: bound((value, limit) => value >= limit),
  max: bound((value, limit) => value <= limit),
  overlaps: {
    takes: "an interval { start, end } of times with zones",
    accepts: (operand) => isObject(operand) && spanOf(operand) !== undefined,
    test(value, operand) {
      const [span, other] = [spanOf(value), spanOf(operand)];
      return span && other && overlap(span, other);
    },
  },
  within: {
    takes: "an absolute path, or an interval { start, end } of times with zones",
    accepts: (operand) => (isObject(operand) ? spanOf(operand) !== undefined : isPlainPath(operand)),
    test(value, operand) {
      if (typeof operand === "string") return isPlainPath(value) ? isWithinPath(value, operand) : undefined;
      const [span, outer] = [spanOf(value), spanOf(operand)];
      return span && outer && span.startMs >= outer.startMs && span.endMs <= outer.endMs;
    },
  },
};

function equal(value: Json, operand: Json): boolean | undefined {
  if (typeof value !== typeof operand && operand !== null) return undefined;
  const instant = instantMs(value);
  return instant === undefined ? sameJson(value, operand) : instant === instantMs(operand);
}

/** A path with `..` in it may lead anywhere, so it cannot be compared by its text. */
export function isPlainPath(value: unknown): value is string {
  return (
    typeof value === "string" && /^(?:[/\\]|[A-Za-z]:\\)/.test(value) && !/[/\\]\.\.?(?:[/\\]|$)/.test(value)
  );
}

/**
 * Checks the shape of an owner's constraints.
 *
 * @throws SpragError `invalid_argument`, naming the param and operator.
 */
export function checkConstraints(constraints: Json, label: string): Constraints {
  const refuse = (problem: string) => new SpragError("invalid_argument", `${label}${problem}`);
  const operators = Object.keys(OPERATORS).join(", ");
  if (!isObject(constraints) || Object.keys(constraints).length === 0) {
    throw refuse(" must name at least one param, as in { cents: { min: 5000 } }.");
  }
  for (const [param, constraint] of Object.entries(constraints)) {
    if (!isObject(constraint) || Object.keys(constraint).length === 0) {
      throw refuse(`.${param} must be an object with some of: ${operators}.`);
    }
    for (const [name, operand] of Object.entries(constraint)) {
      if (!Object.hasOwn(OPERATORS, name)) throw refuse(`.${param}.${name} is unknown. Use: ${operators}.`);
      const operator = OPERATORS[name as keyof Constraint];
      if (!operator.accepts(operand)) throw refuse(`.${param}.${name} must be ${operator.takes}.`);
    }
  }
  return constraints as Constraints;
}

/** The param that a constraint names. */
export function paramAt(params: JsonObject, name: string): Json | undefined {
  return valueAt(params, [name]) ?? valueAt(params, name.split("."));
}

/**
 * Whether params meet constraints. `reading` settles doubt on the safe side. A grant applies `"surely"`:
 * to every item of a list, and never to a param that is absent or of another kind. A denial applies
 * `"possibly"`: to any item of a list, and also to such a param.
 */
export function meets(params: JsonObject, constraints: Constraints, reading: "surely" | "possibly"): boolean {
  const inDoubt = reading === "possibly";
  return Object.entries(constraints).every(([name, constraint]) => {
    const param = paramAt(params, name);
    if (param === undefined) return inDoubt;
    const holds = (value: Json) =>
      Object.entries(constraint).every(
        ([operator, operand]) => OPERATORS[operator as keyof Constraint].test(value, operand) ?? inDoubt,
      );
    const wholeList = isJsonArray(constraint.equals) || constraint.oneOf?.some(isJsonArray);
    if (!isJsonArray(param) || wholeList) return holds(param);
    return inDoubt ? param.some(holds) : param.length > 0 && param.every(holds);
  });
}
