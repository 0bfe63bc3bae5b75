import { isObject, type JsonPath } from "@sprag/core";
import { type FunctionShape, POLICY_KEYS, type Policy, type Shape } from "@sprag/kernel";
import { policyFunction } from "../cel/cel.js";
import { OF_CODING, OF_POLICY } from "../cel/environment.js";
import type { Folders } from "../presets/preset.js";
import { A_FLAG, A_KEY, AN_AMOUNT, type Compiler, NAMES } from "./compiler.js";

const WANTED = { flag: A_FLAG, count: AN_AMOUNT, key: A_KEY, names: NAMES };

/**
 * A file's policy in its code form, with a function for each CEL text. It takes data of any shape and leaves
 * what it does not understand in place, so that the kernel's check can still find the other mistakes.
 */
export function policyOf(
  data: Readonly<Record<string, unknown>>,
  compiler: Compiler,
  folders?: Folders,
): Policy {
  function converted(value: unknown, shape: Shape | undefined, path: JsonPath): unknown {
    if (shape?.kind === "function") return functionOf(value, shape, path, compiler, folders);
    if (shape?.kind === "list" && Array.isArray(value))
      return value.map((item, index) => converted(item, shape.of, [...path, index]));
    if ((shape?.kind !== "record" && shape?.kind !== "object") || !isObject(value)) return value;
    const shapeAt = (key: string) => (shape.kind === "object" ? shape.keys[key] : shape.of);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, converted(item, shapeAt(key), [...path, key])]),
    );
  }
  const given = Object.entries(POLICY_KEYS).filter(([key]) => data[key] !== undefined);
  return Object.fromEntries(given.map(([key, shape]) => [key, converted(data[key], shape, [key])]));
}

function functionOf(
  value: unknown,
  { gives, or }: FunctionShape,
  path: JsonPath,
  compiler: Compiler,
  folders: Folders | undefined,
): unknown {
  if (typeof value === "number" && gives === "count" && !or) return () => value;
  if (typeof value !== "string" || (or?.kind === "choice" && or.of.includes(value))) return value;
  const evaluate = compiler.reader(path, value, folders ? OF_CODING : OF_POLICY, WANTED[gives]);
  const expression = compiler.expressionAt(path);
  return expression ? policyFunction(expression, folders) : evaluate;
}
