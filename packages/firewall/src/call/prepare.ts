import {
  A_FUNCTION,
  A_NAME,
  A_REPEAT,
  type Basis,
  type CallRecord,
  freezeJson,
  isJsonObject,
  type Json,
  type JsonObject,
  type OnRepeat,
  type Problem,
  type Requirement,
  SpragError,
} from "@sprag/core";
import { type Blueprint, invalidEffect, problemFrom, readingsOf, sealReading } from "@sprag/effects";
import { type Inquiry, wordingOf } from "@sprag/kernel";
import type { Engine } from "../engine/engine.js";
import type { LocalEffect } from "../engine/extensions.js";
import type { Call, ToolSpec, ToolTraits } from "./call.js";
import { type FullContext, fullContext } from "./context.js";
import { type Part, partsOf, recordOfParts } from "./parts.js";
import { type Subject, subjectOf, trusted, UNNAMED } from "./subject.js";
import { trespassOf } from "./trespass.js";

/** What its host knows of a call, besides the call itself. */
export interface CallOptions {
  /** The versions that its evaluation rested on. */
  readonly basis?: Basis;
  /** The request that it resumes. */
  readonly requestId?: string;
  /** A request that it has made, where it does not resume that one by name. */
  readonly askedIn?: string;
  /** Nobody waits for its outcome, so `runApproved` must still find it if this process dies. */
  readonly unattended?: boolean;
  /** Its target is not given the idempotency key, so it is never sent again, whatever its effect declares. */
  readonly keyless?: boolean;
  /** Its key is exact, so it is never a retry of an `unknown` attempt under another. */
  readonly exactKey?: boolean;
  /** The tool only reads, and will be let through with no attempt. */
  readonly isRead?: boolean;
  /** The host will prompt its own user, if the call is claimed on the authority `host`. */
  readonly ask?: "host";
  /** Its host runs the tool, and may never report on it. */
  readonly handedOff?: true;
}

/** A call that is known to be valid. */
export interface ValidCall extends Subject, CallOptions {
  readonly record: CallRecord;
  /** Names its very words. A local effect, a read and a call with no arguments have none. */
  readonly wording: string | undefined;
  readonly readings: Inquiry["readings"];
  readonly parts: readonly Part[];
  readonly trespass: Inquiry["trespass"];
  readonly context: FullContext;
  readonly traits: ToolTraits;
  readonly onRepeat: OnRepeat;
  readonly local: LocalEffect | undefined;
  readonly problems?: undefined;
}

export interface InvalidCall {
  readonly type: string;
  readonly tool: string;
  readonly context: FullContext;
  readonly problems: readonly Problem[];
}

export const TRAITS: Readonly<Record<keyof ToolTraits, Requirement>> = {
  classify: A_FUNCTION,
  ref: A_FUNCTION,
  cost: A_FUNCTION,
  onRepeat: A_REPEAT,
  argsFor: A_FUNCTION,
};

const [, isName] = A_NAME;

/** Copies and freezes the arguments, so that what runs is what was evaluated. Bad ones make an invalid effect. */
export function callFor(
  engine: Engine,
  spec: ToolSpec<unknown, unknown>,
  given: unknown,
  context: FullContext,
): Call<unknown> {
  const { tool, server, classify, ref, cost, onRepeat, argsFor } = spec;
  try {
    const args = given === undefined ? undefined : freezeJson(given);
    return {
      tool,
      server,
      args,
      context,
      classify,
      ref,
      cost,
      onRepeat,
      argsFor,
      effect: spec.effect(args, context),
    };
  } catch (error) {
    const effect = invalidEffect(tool, [problemFrom(error, engine.registry.hasSecrets)]);
    return { tool, args: null, context, effect };
  }
}

/** Checks a call from scratch. Nothing in it is trusted: it may have been copied, edited or made up. */
export function prepare(
  engine: Engine,
  call: Call<unknown>,
  options: CallOptions = {},
): ValidCall | InvalidCall {
  const { effect: given, tool, server, args, context: givenContext }: Partial<Call<unknown>> = Object(call);
  const context = fullContext(givenContext);
  const invalid = (problems: readonly Problem[]): InvalidCall => ({
    type: isName(given?.type) ? String(given?.type) : UNNAMED,
    tool: isName(tool) ? String(tool) : UNNAMED,
    context,
    problems,
  });
  try {
    const effect = trusted(engine, given);
    if (effect.problems) return invalid(effect.problems);
    if (typeof tool !== "string" || !isName(tool))
      return invalid([{ field: "tool", message: `tool must be ${A_NAME[0]}.` }]);
    if (server !== undefined && !isName(server))
      return invalid([{ field: "server", message: `server must be ${A_NAME[0]}.` }]);
    const { effect: stored, blueprint, params, scrubber } = subjectOf(engine, effect);
    const { readings, problems } = readingsOf(effect, engine.registry);
    if (problems) return invalid(problems);
    const { scope, mission, actor, facts, key, callId, obligation } = context;
    const parts = partsOf(engine, effect, { scope, mission, actor, facts, key, callId, obligation });
    const record: CallRecord = {
      scope,
      mission,
      ...(actor !== undefined && { actor }),
      tool,
      ...(server !== undefined && { server }),
      args: scrubber.json(argsOfCall(blueprint, freezeJson(args ?? null))),
      ...(args === undefined && { withoutArgs: true }),
      ...(call.argTypes && !stored.secret && { argTypes: call.argTypes }),
      effect: stored,
      ...recordOfParts(parts),
      ...(facts && { facts: scrubber.json(facts) as JsonObject }),
      ...(key !== undefined && { key: scrubber.text(key) }),
      ...(callId !== undefined && { callId }),
      ...(obligation !== undefined && { obligation }),
    };
    const local = engine.extensions.localEffects.find(({ definition }) => definition.type === effect.type);
    const onRepeat = call.onRepeat ?? blueprint.onRepeat ?? "replay";
    return {
      blueprint,
      params,
      scrubber,
      ...options,
      record,
      readings: readings.map((reading) => sealReading(reading, engine.registry, engine.options.secretKey)),
      parts,
      trespass: trespassOf(engine, { effect, readings, isRead: options.isRead, cwd: facts?.cwd }, parts),
      context,
      traits: call,
      onRepeat,
      local,
      wording: local || options.isRead ? undefined : wordingOf(record),
    };
  } catch (error) {
    return invalid([problemFrom(error, engine.registry.hasSecrets)]);
  }
}

/** A tool's arguments without those that its effect says are no part of a call. */
export function argsOfCall({ ignoreArgs }: Pick<Blueprint, "ignoreArgs">, args: Json): Json {
  if (!ignoreArgs || !isJsonObject(args)) return args;
  return Object.fromEntries(Object.entries(args).filter(([name]) => !ignoreArgs.includes(name)));
}

/** A generator's body would start after its attempt had been settled, with no lease and no hold on its target. */
export function checkTool(tool: unknown): void {
  if (typeof tool === "function" && !Object.prototype.toString.call(tool).includes("Generator")) return;
  throw new SpragError(
    "invalid_argument",
    "A tool must be a function that has finished when it returns or resolves, and not a generator.",
  );
}
