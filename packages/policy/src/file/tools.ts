import { didYouMean, errorText, FieldError, freezeJson, isObject, type JsonObject } from "@sprag/core";
import { type Amounts, blueprintOf, invalidEffect, problemFrom } from "@sprag/effects";
import type { Call, Context, Reply, ToolTraits } from "@sprag/firewall";
import { OF_ERROR, OF_RESULT, OF_TOOL } from "../cel/environment.js";
import { A_FLAG, A_KEY, AN_AMOUNT, type Compiler } from "./compiler.js";
import { type AnyEffect, paramsOf } from "./effects.js";
import type { MappingSpec } from "./schema.js";
import type { Flaw } from "./source.js";

/** How one tool's arguments become an effect, and what its replies mean. */
export interface Mapping {
  readonly type: string;
  /** Whether the arguments are the params, under the same names. */
  readonly direct: boolean;
  paramsOf(args: unknown, context: Context): unknown;
  /** Whether an error reply means that nothing happened. `text` is the error's. It may throw. */
  notApplied?(reply: Reply & { readonly text: string }): boolean;
  /** Real use by limit, for `attempt.spend`. It throws if an expression fails on this result. */
  cost?(result: unknown): Amounts;
  /** The id of what the tool made, for the read after. */
  ref?(result: unknown): string;
}

/** What a file's mapping is checked against. */
interface Known {
  readonly types: readonly string[];
  readonly declared: readonly AnyEffect[];
  readonly limits: readonly string[];
}

export function mappingOf(tool: string, spec: MappingSpec, known: Known, compiler: Compiler): Mapping {
  const path = ["tools", tool];
  compiler.flaws.push(...flawsOf(path, spec, known));
  const params = spec.params && compiler.readers([...path, "params"], spec.params, OF_TOOL);
  const cost = spec.cost && compiler.readers<Amounts>([...path, "cost"], spec.cost, OF_RESULT, AN_AMOUNT);
  const ref = spec.ref && compiler.reader<string>([...path, "ref"], spec.ref, OF_RESULT, A_KEY);
  const notApplied =
    typeof spec.notApplied === "string"
      ? compiler.reader([...path, "notApplied"], spec.notApplied, OF_ERROR, A_FLAG)
      : () => spec.notApplied;

  return {
    type: spec.effect,
    direct: !params,
    paramsOf: (args, { actor = null, mission = "default", facts = {} }) =>
      params ? params({ args, actor, mission, facts, tool }) : args,
    notApplied: ({ text }) => notApplied({ error: text }) === true,
    ...(cost && { cost: (result) => cost({ result: result ?? null }) }),
    ...(ref && { ref: (result) => ref({ result: result ?? null }) }),
  };
}

/** A mapping's reading of replies, for a tool that is a function. */
export function traitsOf(mapping: Mapping | undefined): ToolTraits {
  return {
    ref: mapping?.ref,
    classify(reply) {
      const text = errorIn(reply);
      if (text === undefined) return undefined;
      if (mapping?.notApplied?.({ ...reply, text })) return "not_applied";
      return "error" in reply ? undefined : "ended";
    },
  };
}

/** The text of what a tool threw, or of a result that has MCP's `isError`. */
function errorIn(reply: Reply): string | undefined {
  if ("error" in reply) return errorText(reply.error);
  if (!isObject(reply.result) || reply.result.isError !== true) return undefined;
  const { content } = reply.result;
  return Array.isArray(content) ? content.flatMap((block) => Object(block).text ?? []).join("\n") : "";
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

/** What builds calls from tools' names. */
export interface Toolbox {
  readonly mappings: ReadonlyMap<string, Mapping>;
  /** @throws SpragError `invalid_definition` for a type that it does not have. */
  effect(type: string): AnyEffect;
}

/** Never throws: bad arguments give a call with an invalid effect, which the firewall blocks and records. */
export function callFor(toolbox: Toolbox, tool: string, given: unknown, context: Context = {}): Call {
  const mapping = toolbox.mappings.get(tool);
  const type = mapping?.type ?? `mcp.${tool}`;
  let hasSecrets = false;
  try {
    const definition = toolbox.effect(type);
    hasSecrets = Boolean(blueprintOf(definition)?.secret?.length);
    const args = freezeJson(given ?? {});
    const params = mapping ? mapping.paramsOf(args, context) : args;
    return { ...traitsOf(mapping), tool, args, context, effect: definition(params as JsonObject) };
  } catch (error) {
    // An expression's error may quote the value that it failed on.
    const problem =
      hasSecrets && error instanceof FieldError
        ? { field: error.field, message: `${error.field} is not valid` }
        : problemFrom(error, hasSecrets);
    return { tool, args: null, context, effect: invalidEffect(type, [problem]) };
  }
}
