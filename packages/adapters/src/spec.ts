import { AsyncLocalStorage } from "node:async_hooks";
import type { ToolResult } from "@sprag/core";
import {
  type ApprovalRequest,
  type Effect,
  type InvalidEffect,
  type Outcome,
  SpragError,
  unknownKey,
} from "@sprag/core";
import {
  type Attempt,
  authorize,
  buildCall,
  type Call,
  type Context,
  evaluate,
  type Firewall,
  type FullContext,
  fullContext,
  type Owner,
  run,
  type ToolTraits,
} from "@sprag/firewall";

/** How a framework's tool becomes an effect. `Host` is what the framework knows of the call. */
export interface AdapterSpec<Args, Host, Result = unknown> extends ToolTraits<Result> {
  /** The name that owners and receipts see. It is the tool's own name, or else the effect's type, unless set. */
  readonly tool?: string;
  /** The MCP server that the tool belongs to. */
  readonly server?: string;
  effect(args: Args, context: FullContext): Effect<unknown> | InvalidEffect;
  /** Give each conversation its own `mission`. It must come from the host, never from the model. */
  readonly context?: Context | ((host: Host) => Context);
}

/** What a governed tool gives its model, with the type of the tool's own result. */
export type GovernedResult<Result> = Omit<ToolResult, "result"> & { readonly result?: Result };

/** One call by a model. */
export interface Invocation<Host> {
  readonly name?: string;
  readonly args: unknown;
  readonly host: Host;
  /** The model's id for the call, and the call's place in the conversation. Neither is unique by itself. */
  readonly callId: string | undefined;
  readonly place: string | number;
  readonly signal?: AbortSignal | undefined;
}

/** @throws SpragError `invalid_argument` */
export function checkSpec(spec: object): void {
  const problem =
    typeof Object(spec).effect === "function"
      ? unknownKey(spec, ["tool", "server", "effect", "context", "classify", "ref", "onRepeat"])?.message
      : "needs effect, a function from the tool's arguments to an effect.";
  if (problem) throw new SpragError("invalid_argument", `governTool's spec ${problem}`);
}

/** The host's context for an invocation. Its `callId` is the same when a framework repeats a call. */
export function contextOf<Host>(
  { context }: Pick<AdapterSpec<never, Host>, "context">,
  { host, callId, place, signal }: Invocation<Host>,
): FullContext {
  const given = fullContext((typeof context === "function" ? context(host) : context) ?? {});
  return {
    ...given,
    callId: callId ? JSON.stringify([callId, place]) : given.callId,
    signal: given.signal ?? signal,
  };
}

export function callOf<Args, Host, Result>(
  firewall: Firewall,
  spec: AdapterSpec<Args, Host, Result>,
  invocation: Invocation<Host>,
): Call<unknown> {
  const tool = spec.tool ?? invocation.name;
  const call = buildCall(
    firewall,
    { ...spec, tool: tool ?? "tool" },
    invocation.args as Args,
    contextOf(spec, invocation),
  );
  return tool === undefined ? { ...call, tool: call.effect?.type } : call;
}

/** The key under which a governed tool keeps the means to find the request that one of its calls waits on. */
export const FIND_REQUEST = Symbol("sprag.findRequest");

export type FindRequest<Host> = (
  invocation: { readonly args: unknown; readonly host: Host; readonly callId: string },
  answer: Answer,
) => Promise<ApprovalRequest | undefined>;

/**
 * Whether a framework should pause before a call, which is when an owner has now been asked or the tool `asksItself`.
 * A block is no reason to pause: running the call records it, and tells the model why. The tool is asked all the same,
 * since the block may be gone by the time that the call runs.
 */
export async function shouldPause(
  firewall: Firewall,
  call: Call<unknown>,
  asksItself: () => boolean | PromiseLike<boolean>,
): Promise<boolean> {
  const evaluation = await evaluate(firewall, call);
  const asks = evaluation.decision === "ADMITTABLE" && evaluation.needsApproval;
  const waits = asks && (await authorize(firewall, evaluation)).status === "pending";
  return waits || asksItself();
}

const attempts = new AsyncLocalStorage<Attempt>();

/**
 * The attempt that the calling tool runs under, for its `params`, `idempotencyKey`, `permit` and `spend`.
 *
 * @example
 * execute: (args) => shop.refund(args, currentAttempt().idempotencyKey)
 *
 * @throws SpragError `invalid_argument` outside a governed tool.
 */
export function currentAttempt(): Attempt {
  const attempt = attempts.getStore();
  if (attempt) return attempt;
  throw new SpragError("invalid_argument", "currentAttempt was called outside a tool that governTool wraps.");
}

/** Runs a framework's tool through the firewall. A tool that streams is read to its end, and its last value is its result. */
export function runTool(
  firewall: Firewall,
  call: Call<unknown>,
  tool: (attempt: Attempt) => unknown,
): Promise<Outcome> {
  return run(firewall, call as Call, (attempt) =>
    attempts.run(attempt, async () => {
      const returned = await tool(attempt);
      if (!(Symbol.asyncIterator in Object(returned))) return returned;
      const stream = (returned as AsyncIterable<unknown>)[Symbol.asyncIterator]();
      // A generator's own return value comes after all that it yields.
      for (let last: unknown; ; ) {
        const { done, value } = await stream.next();
        if (done) return value ?? last;
        last = value;
      }
    }),
  );
}

/** A person's answer to a framework's pause. */
export interface Answer {
  readonly approved: boolean;
  /** For a denial. The model reads it. */
  readonly reason?: string | undefined;
}

export async function passAnswer(
  owner: Owner,
  { id, digest }: { id: string; digest: string },
  { approved, reason }: Answer,
): Promise<void> {
  // Only `true` approves. Text such as "false", from a form, must not.
  if (typeof approved !== "boolean")
    throw new SpragError("invalid_argument", "An answer needs approved to be true or false.");
  await (approved
    ? owner.approve(id, { digest })
    : owner.deny(id, { digest, reason: reason?.trim() || "No reason was given." }));
}
