import { AsyncLocalStorage } from "node:async_hooks";
import {
  A_FUNCTION,
  AN_ON_PENDING,
  type ApprovalRequest,
  type Classification,
  checkOptions,
  type Effect,
  effectOfParsed,
  type InvalidEffect,
  isErrorResult,
  type Outcome,
  SpragError,
  unknownKey,
} from "@sprag/core";
import {
  type Attempt,
  authorize,
  buildCall,
  buildParsedCall,
  type Call,
  type CallOptions,
  type Context,
  evaluate,
  type Firewall,
  type FullContext,
  fullContext,
  type Reply,
  type Resumable,
  runWith,
  type ToolTraits,
} from "@sprag/firewall";

/** How a framework's tool becomes an effect. `Host` is what the framework knows of the call. */
export interface AdapterSpec<Args, Host, Result = unknown, Params = unknown>
  extends ToolTraits<Result, NoInfer<Params>> {
  /** The name that owners and receipts see. It is the tool's own name, or else the effect's type, unless set. */
  readonly tool?: string;
  /** The MCP server that the tool belongs to. */
  readonly server?: string;
  effect(args: Args, context: FullContext): Effect<Params> | InvalidEffect;
  /** Give each conversation its own `mission`. It must come from the host, never from the model. */
  readonly context?: Context | ((host: Host) => Context);
}

/** The spec of a tool that Sprag runs itself. `Supplied` is what the framework would have given it besides its arguments. */
export interface FrameworkSpec<Args, Host, Result = unknown, Params = unknown, Supplied = Partial<Host>>
  extends AdapterSpec<Args, Host, Result, Params> {
  /** What a call that waits for an owner does to the loop. With `"return"`, the model is told `pending` and goes on. */
  readonly onPending?: "pause" | "return";
  /** In `firewall.runApproved` there is no loop, so this gives the tool the framework's own context. */
  frameworkContext?(request: ApprovalRequest): Supplied | PromiseLike<Supplied>;
}

/** One call by a model. */
export interface Invocation<Host> {
  readonly name?: string;
  /** What the tool will be given, after its schema's defaults and transforms. */
  readonly args: unknown;
  /** The arguments as the model sent them, where the framework keeps those. They are then the ones on record. */
  readonly sent?: unknown;
  readonly host: Host;
  /** The model's id for the call, and the call's place in the conversation. Neither is unique by itself. */
  readonly callId: string | undefined;
  readonly place: string | number;
  readonly signal?: AbortSignal | undefined;
  /** What the framework knows of the call. The spec's own facts come before these. */
  readonly facts?: Context["facts"];
}

/** @throws SpragError `invalid_argument` */
export function checkSpec(spec: object, more: readonly string[] = []): void {
  const keys = [
    "tool",
    "server",
    "effect",
    "context",
    "classify",
    "ref",
    "cost",
    "onRepeat",
    "argsFor",
    ...more,
  ];
  const problem =
    typeof Object(spec).effect === "function"
      ? unknownKey(spec, keys)?.message
      : "needs effect, a function from the tool's arguments to an effect.";
  if (problem) throw new SpragError("invalid_argument", `governTool's spec ${problem}`);
}

/** @throws SpragError `invalid_argument` */
export function checkFrameworkSpec(spec: object): void {
  checkSpec(spec, ["onPending", "frameworkContext"]);
  const { onPending, frameworkContext, argsFor } = Object(spec);
  const fields = { onPending: AN_ON_PENDING, frameworkContext: A_FUNCTION, argsFor: A_FUNCTION };
  checkOptions("governTool's spec", { onPending, frameworkContext, argsFor }, fields);
}

/** The host's context for an invocation. Its `callId` is the same when a framework repeats a call. */
export function contextOf<Host>(
  { context }: Pick<AdapterSpec<never, Host>, "context">,
  { host, callId, place, signal, facts }: Invocation<Host>,
): FullContext {
  const given = fullContext((typeof context === "function" ? context(host) : context) ?? {});
  return {
    ...given,
    callId: callId ? JSON.stringify([callId, place]) : given.callId,
    signal: given.signal ?? signal,
    facts: facts ? { ...facts, ...given.facts } : given.facts,
  };
}

export function callOf<Args, Host, Result>(
  firewall: Firewall,
  spec: AdapterSpec<Args, Host, Result>,
  invocation: Invocation<Host>,
): Call<unknown> {
  return callIn(firewall, spec, invocation, contextOf(spec, invocation));
}

/** The call under a context that is known already, as that of a stored request is. */
export function callIn<Args, Host, Result>(
  firewall: Firewall,
  spec: AdapterSpec<Args, Host, Result>,
  { name, args, sent }: Pick<Invocation<Host>, "name" | "args" | "sent">,
  context: Context,
): Call<unknown> {
  const tool = spec.tool ?? name;
  const named = { ...spec, tool: tool ?? "tool" };
  const effect = (_: unknown, full: FullContext) =>
    effectOfParsed(args as Args, (each) => spec.effect(each, full));
  const call =
    sent === undefined
      ? buildParsedCall(firewall, named, args as Args, context)
      : buildCall(firewall, { ...named, effect }, sent, context);
  return tool === undefined ? { ...call, tool: call.effect?.type } : call;
}

/** The two parts that `contextOf` made a call's id of. An amendment was never a model's call, so it goes by its own id. */
export function originOf({ id, callId = "" }: ApprovalRequest): { id: string; place: string } {
  const [own = id, place = ""] = /^\[".*\]$/s.test(callId) ? JSON.parse(callId) : [];
  return { id: String(own), place: String(place) };
}

/** What `runApproved` must know of every adapter's tool. */
export function identityOf(
  firewall: Firewall,
  { tool, server, argsFor }: AdapterSpec<never, never, never>,
  name?: string,
): Omit<Resumable, "build"> {
  return { firewall, tool: tool ?? name, server, argsFor };
}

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

/** What an adapter knows of its framework's replies. */
interface Replies {
  /** The framework's ways of saying that a tool did not succeed. The user's `classify` is asked first. */
  classify?(reply: Reply): Classification | undefined;
  /** The form of a result that the outcome has, where a replay needs more than its JSON. */
  store?(result: unknown): unknown;
}

/** Runs a framework's tool through the firewall. `classify` and `ref` are given the tool's own result. */
export function runTool(
  firewall: Firewall,
  call: Call<unknown>,
  tool: (attempt: Attempt) => unknown,
  { classify, store }: Replies = {},
  options: CallOptions = {},
): Promise<Outcome> {
  let result: unknown;
  const traits: ToolTraits = {
    classify(ended) {
      const reply = "error" in ended ? ended : { result };
      return call.classify?.(reply) ?? classify?.(reply) ?? (isErrorResult(result) ? "ended" : undefined);
    },
    ref: () => call.ref?.(result),
  };
  const start = (attempt: Attempt) =>
    attempts.run(attempt, async () => {
      result = await tool(attempt);
      return store ? store(result) : result;
    });
  return runWith(firewall, { ...(call as Call), ...traits }, start, options);
}

/** Whether a call has secret params. Only what has been through the ledger is scrubbed of them. */
export function hasSecrets({ effect }: Call<unknown>): boolean {
  return "secret" in effect && Boolean(effect.secret);
}

export function isStream(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}

/** Reads a stream to its end, so that all of a tool's work lies within its attempt. */
export async function drain(
  stream: AsyncIterable<unknown>,
  onValue?: (value: unknown) => unknown,
): Promise<{ last: unknown; returned: unknown }> {
  const values = stream[Symbol.asyncIterator]();
  for (let last: unknown; ; ) {
    const { done, value } = await values.next();
    if (done) return { last, returned: value };
    last = value;
    await onValue?.(value);
  }
}

/** A function's result. That of a stream is what it returns, or else the last value that it yields. */
export async function resultOf(output: unknown, onValue?: (value: unknown) => unknown): Promise<unknown> {
  if (!isStream(output)) return output;
  const { last, returned } = await drain(output, onValue);
  return returned ?? last;
}
