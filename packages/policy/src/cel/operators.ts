import type { ASTNode } from "@marcbachmann/cel-js";
import { Duration, UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { checkedInt } from "./conversions.js";
import { durationOf, nanosOf, timestampAt } from "./time.js";

/** What the library calls with a node's operands, once the node has been type-checked. */
type Handler = (left: unknown, right: unknown, node: unknown, evaluator: unknown) => unknown;

/** Replaces how a checked node is evaluated. The library lets no operator be registered a second time. */
export function wrapHandler(node: ASTNode, wrap: (usual: Handler) => Handler): void {
  const checked = node as { handle?: Handler };
  if (checked.handle) checked.handle = wrap(checked.handle);
}

const inRange =
  (usual: Handler): Handler =>
  (left, right, node, evaluator) => {
    const result = usual(left, right, node, evaluator);
    if (typeof result === "bigint") return checkedInt(result);
    return result instanceof Date ? timestampAt(result.getTime()) : result;
  };

/** The library's sum of two durations is a second out when a fraction is negative. */
const adding =
  (sign: bigint) =>
  (usual: Handler): Handler => {
    const others = inRange(usual);
    return (left, right, node, evaluator) =>
      left instanceof Duration && right instanceof Duration
        ? durationOf(nanosOf(left) + sign * nanosOf(right))
        : others(left, right, node, evaluator);
  };

/** Text is in the order of its code points, which is that of its UTF-8 bytes. */
const ordering =
  (holds: (order: number) => boolean) =>
  (usual: Handler): Handler =>
  (left, right, node, evaluator) =>
    typeof left === "string" && typeof right === "string"
      ? holds(Buffer.compare(Buffer.from(left), Buffer.from(right)))
      : usual(left, right, node, evaluator);

const asInt = (value: unknown) => (value instanceof UnsignedInt ? value.value : value);

/** Inside a list, the library takes a `uint` to differ from the same number of another type. */
const amongNumbers =
  (usual: Handler): Handler =>
  (left, right, node, evaluator) =>
    Array.isArray(right) && (left instanceof UnsignedInt || right.some((item) => item instanceof UnsignedInt))
      ? right.some((item) => isSameNumber(asInt(left), asInt(item))) || usual(left, right, node, evaluator)
      : usual(left, right, node, evaluator);

function isSameNumber(left: unknown, right: unknown): boolean {
  const isNumber = (value: unknown) => typeof value === "number" || typeof value === "bigint";
  return isNumber(left) && isNumber(right) && left <= right && left >= right;
}

const CORRECTIONS: Partial<Record<ASTNode["op"], (usual: Handler) => Handler>> = {
  "+": adding(1n),
  "-": adding(-1n),
  in: amongNumbers,
  "/": inRange,
  "-_": inRange,
  "<": ordering((order) => order < 0),
  "<=": ordering((order) => order <= 0),
  ">": ordering((order) => order > 0),
  ">=": ordering((order) => order >= 0),
};

/** Makes a checked operator do as CEL's specification says. */
export function correctOperator(node: ASTNode): void {
  const correction = CORRECTIONS[node.op];
  if (correction) wrapHandler(node, correction);
}
