import { isObject, type JsonPath } from "@sprag/core";
import type { Policy } from "@sprag/kernel";
import { policyFunction } from "../cel/cel.js";
import { OF_POLICY } from "../cel/environment.js";
import { A_FLAG, A_KEY, AN_AMOUNT, type Compiler } from "./compiler.js";

const FUNCTIONS = new Map(Object.entries({ when: A_FLAG, max: AN_AMOUNT, amount: AN_AMOUNT, per: A_KEY }));

const SETTINGS = ["version", "default", "mode", "approvalTtl", "retryLimit", "steps"];

/**
 * A file's policy in its code form, with a function for each CEL text. It takes data of any shape and leaves
 * what it does not understand in place, so that the kernel's check can still find the other mistakes.
 */
export function policyOf(data: Readonly<Record<string, unknown>>, compiler: Compiler): Policy {
  function converted(path: JsonPath, key: string, value: unknown): unknown {
    const keywords = path[0] === "states" ? ["mission", "target"] : ["mission", "actor", "target"];
    const wanted = FUNCTIONS.get(key);
    if (key === "amount" && typeof value === "number") return () => value;
    if (!wanted || typeof value !== "string" || (key === "per" && keywords.includes(value))) return value;
    const evaluate = compiler.reader([...path, key], value, OF_POLICY, wanted);
    const expression = compiler.expressionAt([...path, key]);
    return expression ? policyFunction(expression) : evaluate;
  }
  const entry = (path: JsonPath, value: unknown) =>
    mapValues(value, (key, item) => converted(path, key, item));
  const list = (section: string) => {
    const items = data[section];
    return Array.isArray(items) ? items.map((item, index) => entry([section, index], item)) : items;
  };

  const policy = {
    ...Object.fromEntries(SETTINGS.map((key) => [key, data[key]])),
    rules: list("rules"),
    limits: list("limits"),
    breakers: list("breakers"),
    states: mapValues(data.states, (name, state) => entry(["states", name], state)),
  };
  return Object.fromEntries(Object.entries(policy).filter(([, value]) => value !== undefined));
}

function mapValues(value: unknown, convert: (key: string, item: unknown) => unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, convert(key, item)]));
}
