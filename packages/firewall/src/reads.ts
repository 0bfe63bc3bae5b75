// What a host does with a tool that only reads, so that its results are sources of their mission.
import { A_FUNCTION, A_NAME, ANYTHING, checkOptions, copyParsed, isObject } from "@sprag/core";
import type { Call, Reply } from "./call/call.js";
import { type Context, fullContext } from "./call/context.js";
import { checkTool } from "./call/prepare.js";
import { type RecordedSource, recordSource } from "./call/told.js";
import { sourceOfTool } from "./engine/sources.js";
import { engineOf, type Firewall } from "./firewall.js";

/** One call of a tool that only reads. */
export type Read = Pick<Call<unknown>, "tool" | "server" | "args" | "context">;

/**
 * Records what a tool that only reads has given, as a source of its mission. An error counts as seen, and vouches for
 * nothing. If it throws, keep the result from the model. Where the policy has no use for sources, it does nothing.
 *
 * @example
 * if (begun.status === "passed") await finishRead(firewall, call, { result: await shop.order(args) });
 *
 * @throws SpragError `invalid_argument`, `invalid_context` or `store_unavailable`.
 */
export async function finishRead(
  firewall: Firewall,
  { tool, server, args, context }: Read,
  reply: Reply,
): Promise<RecordedSource> {
  checkOptions("finishRead's call", { tool, server }, { tool: A_NAME, server: A_NAME }, ["tool"]);
  checkOptions("finishRead's reply", reply, { result: ANYTHING, error: ANYTHING });
  const { scope, mission } = fullContext(context);
  const content = (reply.error ?? undefined) === undefined ? reply.result : undefined;
  return recordSource(engineOf(firewall), {
    scope,
    mission,
    content,
    args,
    ...sourceOfTool({ tool, server }),
  });
}

/** Whether the policy has any use for sources. Without one, a host need not look at what a read gives. */
export function recordsSources(firewall: Firewall): boolean {
  return engineOf(firewall).sources !== undefined;
}

/** Runs a read, and gives its result only once that is recorded. `replyOf` says what the model will get of it. */
export async function runRead<Result>(
  firewall: Firewall,
  read: Read,
  tool: () => Result | PromiseLike<Result>,
  replyOf: (result: Result) => Reply | PromiseLike<Reply> = (result) => ({ result }),
): Promise<Result> {
  let reply: Reply = {};
  try {
    const result = await tool();
    reply = await replyOf(result);
    return result;
  } finally {
    const { warning } = await finishRead(firewall, read, reply);
    if (warning) process.emitWarning(warning, "SpragWarning");
  }
}

/** Whose source the results of a tool that only reads are. `Host` is what the framework knows of the call. */
export interface SourceSpec<Host> {
  /** The source's name in a policy. It is the tool's own name, where that has one. */
  readonly tool?: string;
  /** The MCP server that the tool belongs to. */
  readonly server?: string;
  /** The same scope and mission that the conversation's governed tools have. */
  readonly context?: Context | ((host: Host) => Context);
}

/** Checks the spec of a `recordTool`, and gives the function that makes its reads. @throws SpragError `invalid_argument` */
export function readsBy<Host>(
  firewall: Firewall,
  spec: SourceSpec<Host>,
  ownName?: string,
): (args: unknown, host: Host) => Read {
  engineOf(firewall);
  const A_CONTEXT = [
    "an object or a function",
    (value: unknown) => isObject(value) || A_FUNCTION[1](value),
  ] as const;
  const fields = { tool: A_NAME, server: A_NAME, context: A_CONTEXT };
  checkOptions("recordTool's spec", spec, fields, ownName ? [] : ["tool"]);
  const { tool = String(ownName), server, context } = spec;
  return (args, host) => ({
    tool,
    server,
    args,
    context: typeof context === "function" ? context(host) : context,
  });
}

/**
 * Wraps a function that only reads, so that its results are a source for the policy's `origins` and `seen`. It decides
 * nothing. If a result cannot be recorded, the function rejects.
 *
 * @example
 * const getOrder = recordTool(firewall, (args: OrderArgs) => shop.order(args), { tool: "get_order", context: { mission } });
 *
 * @throws SpragError `invalid_argument`
 */
export function recordTool<Args, Host, Result>(
  firewall: Firewall,
  tool: (args: Args, host: Host) => Result,
  spec: SourceSpec<Host> & { readonly tool: string },
): (args: Args, host: Host) => Promise<Awaited<Result>> {
  checkTool(tool);
  const readOf = readsBy(firewall, spec);
  return async (args, host) =>
    runRead(firewall, readOf(copyParsed(args), host), async () => tool(args, host)) as never;
}
