import type { ASTNode } from "@marcbachmann/cel-js";
import type { Expression } from "../cel/expression.js";

type Value = number | string | boolean;

/** `subject operator value`, where the subject is a path such as `params.cents`. */
interface Comparison {
  readonly subject: string;
  readonly operator: string;
  readonly value: Value;
}

const HOLDS: Readonly<Record<string, (left: Value, right: Value) => boolean>> = {
  "==": (left, right) => left === right,
  "!=": (left, right) => left !== right,
  "<": (left, right) => left < right,
  "<=": (left, right) => left <= right,
  ">": (left, right) => left > right,
  ">=": (left, right) => left >= right,
};

/** Whether a condition is false for every input. It finds the plain cases, and never claims one wrongly. */
export function isNeverTrue({ ast, reads, evaluate }: Expression): boolean {
  if (reads.size > 0) return isContradiction(ast);
  try {
    return evaluate({}) === false;
  } catch {
    // It never gives true, and blocks each call with the error.
    return true;
  }
}

function isContradiction(node: ASTNode): boolean {
  if (node.op === "value") return node.args === false;
  if (node.op === "||") return node.args.every(isContradiction);
  if (node.op !== "&&") return false;
  const terms = termsOf(node);
  const comparisons = terms.flatMap(comparisonOf);
  return (
    terms.some(isContradiction) ||
    comparisons.some((one) =>
      comparisons.some((other) => one.subject === other.subject && excludes(one, other)),
    )
  );
}

function termsOf(node: ASTNode): ASTNode[] {
  return node.op === "&&" ? node.args.flatMap(termsOf) : [node];
}

function excludes(one: Comparison, other: Comparison): boolean {
  if (typeof one.value !== typeof other.value) return false;
  const fails = (value: Value, { operator, value: bound }: Comparison) => !HOLDS[operator]?.(value, bound);
  if (one.operator === "==") return fails(one.value, other);
  const between = one.operator.startsWith(">") && other.operator.startsWith("<");
  return between && (fails(one.value, other) || fails(other.value, one));
}

function comparisonOf(node: ASTNode): Comparison[] {
  if (!Object.hasOwn(HOLDS, node.op)) return [];
  const [left, right] = node.args as [ASTNode, ASTNode];
  const subject = pathOf(left);
  const value = typeof right.args === "bigint" ? Number(right.args) : right.args;
  if (subject === undefined || right.op !== "value" || typeof value === "object") return [];
  return [{ subject, operator: node.op, value }];
}

/** The text of a plain path such as `params.cents`. */
export function pathOf(node: ASTNode): string | undefined {
  if (node.op === "id") return node.args;
  if (node.op !== ".") return undefined;
  const above = pathOf(node.args[0]);
  return above && `${above}.${node.args[1]}`;
}
