import type { ASTNode } from "@marcbachmann/cel-js";
import { isObject } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import { z } from "zod";
import { type Expression, nodesOf } from "../cel/expression.js";
import { wrapHandler } from "../cel/operators.js";
import type { Compiler } from "./compiler.js";
import { pathOf } from "./never.js";
import { type Declarations, type Known, type Selecting, selected } from "./selection.js";

/**
 * Lets `when: params.force` be false where `force` is absent. That is safe only for a param that each of the rule's
 * effects declares as a boolean: a misspelt name would otherwise keep a `deny` rule from ever matching.
 */
export function readAbsentFlagsAsFalse(
  rules: readonly Selecting[],
  declarations: Declarations,
  compiler: Compiler,
): void {
  for (const [index, rule] of rules.entries()) {
    const when = compiler.expressionAt(["rules", index, "when"]);
    const conditions = when ? conditionsIn(when.ast) : [];
    const effects = conditions.length > 0 ? selected(declarations, rule) : [];
    for (const node of conditions.filter((condition) => isFlag(condition, effects))) {
      wrapHandler(node, (usual) => (object, key, ...rest) => {
        return isObject(object) && !Object.hasOwn(object, String(key)) ? false : usual(object, key, ...rest);
      });
    }
  }
}

/** The places where an expression reads a param that a valid call may lack, with no test that it is there. */
export function unguardedParams({ ast }: Expression, effects: readonly Known[], isWhen: boolean): ASTNode[] {
  const nodes = nodesOf(ast);
  const tested = new Set(nodes.flatMap(testedBy));
  const conditions = isWhen ? conditionsIn(ast) : [];
  return nodes.filter((node) => {
    if (node.op !== "." || tested.has(pathOf(node))) return false;
    if (conditions.includes(node)) {
      if (isFlag(node, effects)) return false;
      // Nothing says that a flag of an effect with no list of params is always sent.
      if (effects.some((effect) => !shapeOf(blueprintOf(effect)?.params))) return true;
    }
    return effects.some((effect) => schemaAt(effect, node) instanceof z.ZodOptional);
  });
}

/** The params that stand alone as a condition: the whole text, or a part of `!`, `&&`, `||` or `?:`. */
function conditionsIn(node: ASTNode): ASTNode[] {
  if (node.op === "!_") return conditionsIn(node.args);
  if (node.op === "&&" || node.op === "||" || node.op === "?:") return node.args.flatMap(conditionsIn);
  return pathOf(node)?.startsWith("params.") ? [node] : [];
}

function testedBy(node: ASTNode): (string | undefined)[] {
  if (node.op === "call" && node.args[0] === "has") return node.args[1].map(pathOf);
  if (node.op === ".?") return [`${pathOf(node.args[0])}.${node.args[1]}`];
  return node.op === "in" && node.args[0].op === "value"
    ? [`${pathOf(node.args[1])}.${node.args[0].args}`]
    : [];
}

function isFlag(node: ASTNode, effects: readonly Known[]): boolean {
  return (
    effects.length > 0 && effects.every((effect) => required(schemaAt(effect, node)) instanceof z.ZodBoolean)
  );
}

const required = (schema: unknown) => (schema instanceof z.ZodOptional ? schema.unwrap() : schema);
const shapeOf = (schema: unknown): Readonly<Record<string, unknown>> | undefined =>
  Object(required(schema)).shape;

function schemaAt(effect: Known, node: ASTNode): unknown {
  const [root, ...names] = pathOf(node)?.split(".") ?? [];
  if (root !== "params") return undefined;
  return names.reduce<unknown>((schema, name) => shapeOf(schema)?.[name], blueprintOf(effect)?.params);
}
