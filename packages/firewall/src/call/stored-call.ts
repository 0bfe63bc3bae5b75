import { type ApprovalRequest, type JsonObject, type Outcome, type Problem, SpragError } from "@sprag/core";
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
  /** The call that some arguments make, and how to take it through the firewall. It runs nothing. */
  build(args: unknown, context: Context): Promise<StoredCall> | StoredCall;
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
    (mustBeNamed && (resumable.tool ?? request.tool) !== request.tool)
  )
    return undefined;
  if (effect.secret) {
    const message = `The request ${id} has secrets, which are not stored. Call ${request.tool} again with them.`;
    throw new SpragError("secret_not_stored", message);
  }
  const context = { scope, mission, actor, facts, key, callId, obligation, waitMs, signal };
  const made: { args: unknown; problem?: Problem } = amends
    ? amendedArguments(resumable, effect.params)
    : { args: request.withoutArgs ? undefined : request.args };
  const stored = await resumable.build(made.args, context);
  const { call } = stored;
  if (mustBeNamed && call.tool !== request.tool) return undefined;
  if (!amends || (!made.problem && call.effect?.fingerprint === effect.fingerprint)) return stored;
  const message = resumable.argsFor
    ? "argsFor made arguments that do not give the amended effect."
    : `The arguments of ${call.tool} are not its params. Give it argsFor, to make a call that an owner has amended.`;
  return {
    ...stored,
    call: { ...call, effect: invalidEffect(effect.type, [made.problem ?? { field: "argsFor", message }]) },
  };
}

function amendedArguments(resumable: Resumable, params: JsonObject): { args: unknown; problem?: Problem } {
  try {
    return { args: resumable.argsFor ? resumable.argsFor(params) : params };
  } catch (error) {
    return { args: params, problem: { ...problemFrom(error, false), field: "argsFor" } };
  }
}
