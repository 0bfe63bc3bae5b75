import { didYouMean } from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import { OF_EFFECT, OF_ERROR, OF_RESULT, OF_TOOL } from "../cel/environment.js";
import type { AnyEffect, Mapping } from "../toolbox/toolbox.js";
import { A_FLAG, A_KEY, AN_AMOUNT, type Compiler } from "./compiler.js";
import { paramsOf } from "./effects.js";
import type { MappingSpec } from "./schema.js";
import type { Flaw } from "./source.js";

/** What a file's mapping is checked against. */
interface Known {
  readonly types: readonly string[];
  readonly declared: readonly AnyEffect[];
  readonly limits: readonly string[];
}

export function mappingOf(key: string, spec: MappingSpec, known: Known, compiler: Compiler): Mapping {
  const path = ["tools", key];
  compiler.flaws.push(...flawsOf(path, spec, known));
  const params = spec.params && compiler.readers([...path, "params"], spec.params, OF_TOOL);
  const argsFor = spec.argsFor && compiler.readers([...path, "argsFor"], spec.argsFor, OF_EFFECT);
  const cost = spec.cost && compiler.readers<Amounts>([...path, "cost"], spec.cost, OF_RESULT, AN_AMOUNT);
  const ref = spec.ref && compiler.reader<string>([...path, "ref"], spec.ref, OF_RESULT, A_KEY);
  const notApplied =
    typeof spec.notApplied === "string"
      ? compiler.reader([...path, "notApplied"], spec.notApplied, OF_ERROR, A_FLAG)
      : () => spec.notApplied;

  return {
    type: spec.effect,
    direct: !params,
    paramsOf: (args, { actor = null, mission = "default", facts = {}, tool, server = null }) =>
      params ? params({ args, actor, mission, facts, tool, server }) : args,
    notApplied: ({ text }) => notApplied({ error: text }) === true,
    ...(argsFor && { argsFor: (amended) => argsFor({ params: amended }) }),
    ...(cost && { cost: (result) => cost({ result: result ?? null }) }),
    ...(ref && { ref: (result) => ref({ result: result ?? null }) }),
  };
}

function flawsOf(
  path: readonly string[],
  { effect: type, params, cost = {} }: MappingSpec,
  known: Known,
): Flaw[] {
  if (!known.types.includes(type) && !type.startsWith("mcp.")) {
    const advice = didYouMean(type, known.types) || " Add it to effects.";
    return [{ path: [...path, "effect"], message: `names the unknown effect "${type}".${advice}` }];
  }
  const strays = (key: string, given: object, names: readonly string[], kind: string): Flaw[] =>
    Object.keys(given)
      .filter((name) => !names.includes(name))
      .map((at) => ({
        path: [...path, key],
        at,
        message: `has "${at}", which is no ${kind}.${didYouMean(at, names)}`,
      }));
  const flaws = strays("cost", cost, known.limits, "limit");
  const declared = paramsOf(known.declared.find((effect) => effect.type === type));
  if (!params || !declared) return flaws;
  const missing = [...declared].filter(([name, { optional }]) => !optional && !Object.hasOwn(params, name));
  return [
    ...flaws,
    ...strays("params", params, [...declared.keys()], `param of ${type}`),
    ...missing.map(([name]) => ({
      path: [...path, "params"],
      message: `needs ${name}, a param of ${type}.`,
    })),
  ];
}
