import {
  A_FUNCTION,
  A_NAME,
  ANYTHING,
  checkName,
  checkOptions,
  type Effect,
  type InvalidEffect,
  type Json,
  type Outcome,
  SpragError,
  toToolResult,
} from "@sprag/core";
import { requests, WHOLE_LEDGER } from "@sprag/ledger";
import { closed } from "./actions/answers.js";
import type { Attempt, Call, ToolSpec, ToolTraits } from "./call/call.js";
import { type Context, fullContext } from "./call/context.js";
import { type CallOptions, checkTool, TRAITS } from "./call/prepare.js";
import { RESUMABLE, type Resumable, type ResumeOptions, storedCall } from "./call/stored-call.js";
import { TOOL_PARTS, type ToolParts } from "./extension.js";
import { engineOf, type Firewall } from "./firewall.js";
import { buildCall, run, runWith } from "./host.js";

/** How a method's arguments become an effect. `effect` is given the method's arguments, and then the context. */
export interface MethodSpec<Self, Args extends readonly unknown[], Result = unknown>
  extends ToolTraits<Result> {
  /** It is the method's name unless set. */
  readonly tool?: string;
  effect(...args: Args): Effect<unknown> | InvalidEffect;
  context?(self: Self, ...args: Args): Context;
}

/** A tool behind the firewall. */
export interface GovernedTool<Args, Result> {
  (args: Args, context?: Context): Promise<Outcome<Result>>;
  /**
   * Makes a stored call again, for a webhook that has only the request's id. Resuming twice runs the tool once.
   * `facts` replace those that the request was made with.
   *
   * @throws SpragError `not_found`, or `secret_not_stored` for an effect with secrets.
   */
  resume(requestId: string, options?: ResumeOptions): Promise<Outcome<Result>>;
}

/** A standard decorator for an async method. The method keeps its type. */
export type GovernedDecorator<Self> = <This extends Self, Args extends unknown[], Result>(
  method: (this: This, ...args: Args) => Promise<Result>,
  context: ClassMethodDecoratorContext<This>,
) => (this: This, ...args: Args) => Promise<Result>;

/**
 * Puts a tool behind the firewall. Each call is evaluated, authorized and committed.
 *
 * @example
 * const refundOrder = governed(
 *   firewall,
 *   { tool: "refund_order", effect: (args: RefundArgs) => refund({ order: args.orderId, cents: args.cents }) },
 *   (args, attempt) => shop.refund(attempt.params, attempt.idempotencyKey),
 * );
 * const outcome = await refundOrder({ orderId: "A1", cents: 900 }, { mission: "ticket-7" });
 */
export function governed<Args, Params, Result extends Seen | PromiseLike<Seen>, Seen = unknown>(
  firewall: Firewall,
  spec: ToolSpec<Args, Params, Seen>,
  tool: (args: Args, attempt: Attempt<Params>) => Result,
): GovernedTool<Args, Awaited<Result>>;
/**
 * A standard decorator for an async method with JSON arguments. The method returns its own result when the
 * outcome is `verified` or `unverified`. Otherwise it throws a `SpragError`, `not_completed`, with `outcome`.
 *
 * @example
 * ```ts
 * class Desk {
 *   @governed((desk: Desk) => desk.firewall, { effect: (args: RefundArgs) => refund(args) })
 *   async refund(args: RefundArgs) { … }
 * }
 * ```
 */
export function governed<Self, Args, Seen = unknown>(
  firewall: Firewall | ((self: Self) => Firewall),
  spec: Omit<MethodSpec<Self, [args: Args], Seen>, "effect"> & Pick<ToolSpec<Args, unknown>, "effect">,
): GovernedDecorator<Self>;
/** The same decorator, for a method with several arguments. */
export function governed<Self, Args extends readonly unknown[], Seen = unknown>(
  firewall: Firewall | ((self: Self) => Firewall),
  spec: MethodSpec<Self, Args, Seen>,
): GovernedDecorator<Self>;
export function governed(
  firewall: Firewall | ((self: never) => Firewall),
  spec: object,
  tool?: unknown,
): unknown {
  const fields = { tool: A_NAME, server: A_NAME, effect: A_FUNCTION, ...TRAITS };
  if (tool === undefined) {
    checkOptions("governed's spec", spec, { ...fields, context: A_FUNCTION }, ["effect"]);
    return decorator(
      firewall as Firewall | ((self: unknown) => Firewall),
      spec as MethodSpec<unknown, unknown[]>,
    );
  }
  checkOptions("governed's spec", spec, fields, ["tool", "effect"]);
  checkTool(tool);
  return wrapper(
    firewall as Firewall,
    spec as ToolSpec<unknown>,
    tool as (args: unknown, attempt: Attempt) => unknown,
  );
}

function wrapper(
  firewall: Firewall,
  spec: ToolSpec<unknown>,
  tool: (args: unknown, attempt: Attempt) => unknown,
): GovernedTool<unknown, unknown> {
  const engine = engineOf(firewall);
  const callFor = (args: unknown, context?: Context) => buildCall(firewall, spec, args, context);
  const make = (call: Call<unknown>, options: CallOptions) =>
    runWith(firewall, call, (attempt) => tool(call.args, attempt as Attempt), options);

  const resumable: Resumable = {
    firewall,
    tool: spec.tool,
    server: spec.server,
    argsFor: spec.argsFor,
    build: (args, context) => ({ call: callFor(args, context), run: make }),
  };

  async function resume(requestId: string, options: ResumeOptions = {}): Promise<Outcome> {
    checkName("resume", "requestId", requestId);
    checkOptions("resume", options, { facts: ANYTHING, waitMs: ANYTHING, signal: ANYTHING });
    const scope = await engine.read(WHOLE_LEDGER, (tx) => requests.scopeOf(tx, requestId));
    const request =
      scope === undefined ? undefined : await engine.read(scope, (tx) => requests.get(tx, requestId));
    if (request?.erased) throw closed(request);
    const stored = request && (await storedCall(resumable, request, options, true));
    if (stored) return stored.run(stored.call, { requestId });
    const other = request
      ? ` It belongs to the tool ${request.tool}${request.server ? ` of ${request.server}` : ""}.`
      : "";
    throw new SpragError("not_found", `The tool ${spec.tool} has no request ${requestId}.${other}`);
  }

  const parts: ToolParts = {
    firewall,
    name: spec.tool,
    callFor,
    run: (call) => make(call, { exactKey: true }),
  };
  const governedTool = async (args: unknown, context?: Context) => make(callFor(args, context), {});
  return Object.assign(governedTool, { resume, [TOOL_PARTS]: parts, [RESUMABLE]: resumable });
}

function decorator(
  firewall: Firewall | ((self: unknown) => Firewall),
  { context: contextOf, ...spec }: MethodSpec<unknown, unknown[]>,
) {
  return (method: (...args: unknown[]) => unknown, site: ClassMethodDecoratorContext) => {
    if (site?.kind !== "method") {
      throw new SpragError(
        "invalid_argument",
        "With two arguments, governed is a standard decorator for methods. Pass the tool's function as a third, or turn experimentalDecorators off.",
      );
    }
    checkTool(method);
    const tool = spec.tool ?? String(site.name);

    return async function (this: unknown, ...given: unknown[]): Promise<unknown> {
      const own = typeof firewall === "function" ? firewall(this) : firewall;
      const context = fullContext(contextOf?.(this, ...given));
      // One argument is recorded as itself and several as a list, in which one that was left out is null.
      const count = Math.max(given.length, method.length);
      const packed =
        count === 1 ? given[0] : Array.from({ length: count }, (_, index) => given[index] ?? null);
      const unpack = (args: unknown) =>
        count === 1
          ? [args]
          : (args as Json[]).map((arg, index) => (given[index] === undefined ? undefined : arg));

      // Where `effect` does not ask for the context, it would land in a parameter that has a default.
      const trailing = spec.effect.length > count ? [context] : [];
      const call = buildCall(
        own,
        { ...spec, tool, effect: (args) => spec.effect(...unpack(args), ...trailing) },
        packed,
        context,
      );
      const outcome = await run(own, call, () => method.apply(this, unpack(call.args)));
      // A method that threw, with no read to show that it worked all the same, has no result to give.
      if (outcome.status === "verified" || (outcome.status === "unverified" && outcome.error === undefined))
        return outcome.result;
      throw new SpragError("not_completed", toToolResult(outcome).message, { outcome });
    };
  };
}
