import { errorText, FieldError, freezeJson, isObject, type JsonObject } from "@sprag/core";
import { type Amounts, blueprintOf, type EffectDefinition, invalidEffect, problemFrom } from "@sprag/effects";
import type { Call, Context, Reply, ToolTraits } from "@sprag/firewall";
import type { ToolTable } from "@sprag/kernel";

/** An effect whose params are known only at run time. */
export type AnyEffect = EffectDefinition<JsonObject, JsonObject>;

/** How one tool's arguments become an effect, and what its replies mean. */
export interface Mapping {
  readonly type: string;
  /** Whether the arguments are the params, under the same names. */
  readonly direct: boolean;
  paramsOf(args: unknown, caller: Context & Pick<Call, "tool" | "server">): unknown;
  /** The arguments that give some params. It may throw. */
  argsFor?(params: JsonObject): unknown;
  readonly onRepeat?: ToolTraits["onRepeat"];
  /** Whether an error reply means that nothing happened. `text` is the error's. It may throw. */
  notApplied?(reply: Reply & { readonly text: string }): boolean;
  /** Real use by limit. It throws if an expression fails on this result. */
  cost?(result: unknown): Amounts;
  /** The id of what the tool made, for the read after. */
  ref?(result: unknown): string;
}

/** A mapping's reading of replies, for a tool that is a function. */
export function traitsOf(mapping: Mapping | undefined): ToolTraits {
  return {
    ref: mapping?.ref,
    ...(mapping?.onRepeat && { onRepeat: mapping.onRepeat }),
    cost: mapping?.cost,
    argsFor: mapping?.argsFor,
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

/** What builds calls from tools' names. */
export interface Toolbox {
  readonly mappings: ToolTable<Mapping>;
  /** @throws SpragError `invalid_definition` for a type that it does not have. */
  effect(type: string): AnyEffect;
}

/** Never throws: bad arguments give a call with an invalid effect, which the firewall blocks and records. */
export function callFor(
  toolbox: Toolbox,
  tool: string,
  given: unknown,
  context: Context = {},
  server?: string,
): Call {
  const mapping = toolbox.mappings.get(tool, server);
  const type = mapping?.type ?? `mcp.${tool}`;
  let hasSecrets = false;
  try {
    const definition = toolbox.effect(type);
    hasSecrets = Boolean(blueprintOf(definition)?.secret?.length);
    const args = freezeJson(given ?? {});
    const params = mapping ? mapping.paramsOf(args, { tool, server, ...context }) : args;
    return { tool, server, args, context, effect: definition(params as JsonObject), ...traitsOf(mapping) };
  } catch (error) {
    // An expression's error may quote the value that it failed on.
    const problem =
      hasSecrets && error instanceof FieldError
        ? { field: error.field, message: `${error.field} is not valid` }
        : problemFrom(error, hasSecrets);
    return { tool, server, args: null, context, effect: invalidEffect(type, [problem]) };
  }
}
