import {
  type ApprovalRequest,
  canRevive,
  freezeJson,
  type JsonObject,
  jsonFormOf,
  type Outcome,
  type Problem,
  SpragError,
  sameJson,
  typesOf,
  withTypes,
} from "@sprag/core";
import { invalidEffect, problemFrom } from "@sprag/effects";
import type { Call } from "./call.js";
import type { Context } from "./context.js";
import type { CallOptions } from "./prepare.js";

/** The key under which a governed tool, an adapter's too, has its `Resumable`. */
export const RESUMABLE = Symbol("sprag.resumable");

/** The means to make a tool's call from what the ledger has of it, with no model and no conversation. */
export interface Resumable {
  readonly firewall: object;
  /** Absent where a call is named after its effect's type. */
  readonly tool?: string;
  readonly server?: string;
  argsFor?(params: JsonObject): unknown;
  /** The tool's schema, where its record has what that gave and not what the model sent. It throws if the input does not fit. */
  parse?(input: unknown): unknown;
  /** The call that some arguments make, and how to take it through the firewall. It runs nothing. */
  build(args: unknown, context: Context, request: ApprovalRequest): Promise<StoredCall> | StoredCall;
}

export interface StoredCall {
  readonly call: Call<unknown>;
  run(call: Call<unknown>, options: CallOptions): Promise<Outcome>;
}

/** What a host may give a stored call anew. */
export type ResumeOptions = Pick<Context, "facts" | "waitMs" | "signal">;

/**
 * A request's call through a tool, or nothing if the request is another tool's. An amendment may be made by any tool
 * of its server, and `anyTool` says to take this one.
 *
 * @throws SpragError `secret_not_stored`
 */
export async function storedCall(
  resumable: Resumable,
  request: ApprovalRequest,
  { facts = request.facts, waitMs, signal }: ResumeOptions,
  anyTool = false,
): Promise<StoredCall | undefined> {
  const { id, scope, mission, actor, key, callId, obligation, effect, amends } = request;
  const mustBeNamed = !(amends && anyTool);
  if (
    resumable.server !== request.server ||
    (mustBeNamed && (resumable.tool ?? effect.type) !== request.tool)
  )
    return undefined;
  if (effect.secret) {
    const message = `The request ${id} has secrets, which are not stored. Call ${request.tool} again with them.`;
    throw new SpragError("secret_not_stored", message);
  }
  const context = { scope, mission, actor, facts, key, callId, obligation, waitMs, signal };
  const made = await (amends
    ? amendedArguments(resumable, effect.params)
    : storedArguments(resumable, request));
  const stored = await resumable.build(made.args, context, request);
  const { call } = stored;
  if (mustBeNamed && call.tool !== request.tool) return undefined;
  if (!made.problem && (!amends || call.effect?.fingerprint === effect.fingerprint)) return stored;
  const problem = made.problem ?? argsForProblem(resumable);
  return { ...stored, call: { ...call, effect: invalidEffect(effect.type, [problem]) } };
}

interface Arguments {
  readonly args: unknown;
  readonly problem?: Problem;
}

function argsForProblem({ argsFor, tool = "this tool" }: Resumable): Problem {
  const message = argsFor
    ? "argsFor made arguments that do not give the amended effect."
    : `The arguments of ${tool} are not its params. Give it argsFor, to make a call that an owner has amended.`;
  return { field: "argsFor", message };
}

async function amendedArguments(resumable: Resumable, params: JsonObject): Promise<Arguments> {
  try {
    const input = resumable.argsFor ? resumable.argsFor(params) : params;
    return { args: resumable.parse ? await resumable.parse(input) : input };
  } catch (error) {
    const problem = resumable.argsFor ? problemFrom(error, false) : argsForProblem(resumable);
    return { args: params, problem: { ...problem, field: "argsFor" } };
  }
}

/** What a schema gave is not parsed again where that can be avoided, since dollars would become cents a second time. */
async function storedArguments(
  resumable: Resumable,
  { args, argTypes = {}, withoutArgs }: ApprovalRequest,
): Promise<Arguments> {
  if (withoutArgs) return { args: undefined };
  if (!resumable.parse) return { args };
  if (canRevive(argTypes)) return { args: withTypes(args, argTypes) };
  const message =
    "The tool's schema makes an instance of a class, and does not make it again from the stored arguments. The model must make this call again.";
  try {
    const parsed = await resumable.parse(args);
    if (sameJson(freezeJson(jsonFormOf(parsed)), args) && sameJson(typesOf(parsed), argTypes))
      return { args: parsed };
  } catch {
    // A schema need not take its own output, and the message says what follows from that.
  }
  return { args, problem: { field: "args", message } };
}
