import type {
  ArgumentTypes,
  Authority,
  Classification,
  Effect,
  InvalidEffect,
  JsonObject,
  OnRepeat,
} from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import type { Context, FullContext } from "./context.js";

/** How a tool ended: it returned `result`, or it threw `error`. */
export interface Reply<Result = unknown> {
  readonly result?: Result;
  readonly error?: unknown;
}

/** How to understand a tool. */
export interface ToolTraits<Result = unknown, Params = unknown> {
  /**
   * What a reply means. It runs on every return and throw. By default a return is `ok`, throwing `NotApplied` is
   * `not_applied`, and any other throw is `error`. Return `undefined` to keep the default.
   */
  classify?(reply: Reply<Result>): Classification | undefined;
  /** The id of what the tool made, for `read` to look at. It is called with a result that is `ok`. */
  ref?(result: Result): string | number | undefined;
  /** Real use by limit or resource. It is called with whatever the tool returns, and what the tool reports itself wins. */
  cost?(result: Result): Amounts;
  /** The tool's arguments for some params, to make a call that an owner has amended. Without it they are the params. */
  argsFor?(params: Params): unknown;
  /** Overrides the effect's own `onRepeat`. */
  readonly onRepeat?: OnRepeat;
}

/** How one tool's arguments become an effect. */
export interface ToolSpec<Args, Params = JsonObject, Result = unknown>
  extends ToolTraits<Result, NoInfer<Params>> {
  readonly tool: string;
  /** The MCP server that the tool belongs to. */
  readonly server?: string;
  effect(args: Args, context: FullContext): Effect<Params> | InvalidEffect;
}

/** One request by one tool for one effect. */
export interface Call<Params = JsonObject, Result = unknown> extends ToolTraits<Result> {
  readonly effect: Effect<Params> | InvalidEffect;
  readonly tool: string;
  /** The MCP server that the tool belongs to. An approval never crosses servers, and a denial does. */
  readonly server?: string;
  /** The tool's own arguments, as JSON. An owner approves these exactly. */
  readonly args: unknown;
  /** What `args` leaves out of the arguments that a schema has parsed. @internal */
  readonly argTypes?: ArgumentTypes;
  readonly context?: Context;
}

/** What a tool is given, once its call has been claimed. */
export interface Attempt<Params = JsonObject> {
  readonly id: string;
  /** Pass it to a target that honours such keys. It stays the same when an attempt is sent again. */
  readonly idempotencyKey: string;
  /** Rises with every claim in the scope, so that a target can refuse a superseded worker. */
  readonly fence: number;
  /** The parsed params that were evaluated and approved. Act on these. */
  readonly params: Params;
  /** What lets it run. With `host`, prompt the user first, and throw `NotApplied` unless the answer is yes. */
  readonly authority: Authority;
  /** Aborts with the context's signal, and when this worker loses the attempt. */
  readonly signal: AbortSignal;
  /** A short-lived JWS that lets a target check, with `verifyPermit`, that this effect was claimed. */
  permit(options?: { readonly audience?: string }): Promise<string>;
  /** Reports real use by limit or resource. It replaces the reservation, and any figure given before. */
  spend(amounts: Amounts): void;
}
