import { type Effect, freezeJson, type InvalidEffect, type JsonObject } from "@sprag/core";
import { invalidEffect, problemFrom } from "@sprag/effects";
import type { Engine } from "../engine.js";
import type { Call, ToolTraits } from "./call.js";
import type { FullContext } from "./context.js";

/** How one tool's arguments become an effect. */
export interface ToolSpec<Args, Params = JsonObject, Result = unknown> extends ToolTraits<Result> {
  readonly tool: string;
  effect(args: Args, context: FullContext): Effect<Params> | InvalidEffect;
}

/** Copies and freezes the arguments, so that what runs is what was evaluated. Bad ones make an invalid effect. */
export function callFor(
  engine: Engine,
  spec: ToolSpec<unknown, unknown>,
  given: unknown,
  context: FullContext,
): Call<unknown> {
  const { tool, classify, ref, onRepeat } = spec;
  try {
    const args = given === undefined ? undefined : freezeJson(given);
    return { tool, args, context, classify, ref, onRepeat, effect: spec.effect(args, context) };
  } catch (error) {
    const effect = invalidEffect(tool, [problemFrom(error, engine.registry.hasSecrets)]);
    return { tool, args: null, context, effect };
  }
}
