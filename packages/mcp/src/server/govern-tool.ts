import { copyParsed, effectOfParsed, type JsonObject, jsonFormOf, SpragError } from "@sprag/core";
import {
  type Attempt,
  type Context,
  type Firewall,
  type FullContext,
  governed,
  type Reply,
  type ToolSpec,
} from "@sprag/firewall";
import { asksFirst, classifyMcpReply, type SpragResult, toMcpResult } from "./result.js";

/** How an MCP tool's arguments become an effect, and whose call it is. */
export interface McpToolSpec<Args, Extra, Params = JsonObject, Result = unknown>
  extends ToolSpec<Args, Params, Result> {
  /** A fixed context, or one made from the SDK's own for the request, which has the session and its auth. */
  readonly context?: Context | ((extra: Extra) => Context | Promise<Context>);
}

/** Where a request's signal is: in generation 1 of the SDK, and in generation 2. */
interface Cancellable {
  readonly signal?: AbortSignal;
  readonly mcpReq?: { readonly signal: AbortSignal };
}

/**
 * Puts a tool's handler behind the firewall, for `registerTool` of either generation of the official SDK.
 * The handler is given the attempt as a third argument. A refusal is a result with `isError` and the JSON of
 * `toToolResult` as its text. The handler's own error result counts as `ended`, unless `classify` says otherwise.
 *
 * @example
 * server.registerTool(
 *   "refund_order",
 *   { inputSchema: z.object({ order: z.string(), cents: z.number() }) },
 *   governTool(firewall, async (args) => ({ content: [{ type: "text", text: await shop.refund(args) }] }), {
 *     tool: "refund_order",
 *     effect: (args) => refund(args),
 *     context: (extra) => ({ mission: extra.sessionId }),
 *   }),
 * );
 *
 * @throws SpragError `invalid_argument` for a mistake in the spec. What a call throws, such as
 * `store_unavailable`, the SDK turns into an error result.
 */
export function governTool<Args, Extra, Result, Params>(
  firewall: Firewall,
  handler: (args: Args, extra: Extra, attempt: Attempt<Params>) => Result | Promise<Result>,
  spec: McpToolSpec<Args, Extra, Params, NoInfer<Result>>,
): (args: Args, extra: Extra) => Promise<Result | SpragResult> {
  if (typeof handler !== "function") {
    throw new SpragError(
      "invalid_argument",
      "Call governTool(firewall, handler, spec), with the function that you would give registerTool.",
    );
  }
  const { context, ...given } = spec ?? {};
  const toolSpec: ToolSpec<Args, Params, Result> = {
    ...given,
    classify: (reply) => given.classify?.(reply) ?? classifyMcpReply(reply),
  };
  // A mistake in the spec shows when the server starts, and not at a client's first call.
  governed(firewall, toolSpec, () => undefined as Result);

  return async (parsed, extra) => {
    if (extra === undefined) {
      throw new SpragError(
        "invalid_argument",
        `The governed tool ${spec.tool} needs an inputSchema. With no arguments, give it z.object({}).`,
      );
    }
    const args = copyParsed(parsed);
    const { signal, mcpReq } = extra as Cancellable;
    const own = typeof context === "function" ? await context(extra) : context;
    let reply: Reply<Result> = {};
    const tool = governed(
      firewall,
      {
        ...toolSpec,
        effect: (_: unknown, context: FullContext) =>
          effectOfParsed(args, (each) => toolSpec.effect(each, context)),
        classify(ended: Reply<Result>) {
          reply = ended;
          return toolSpec.classify?.(ended);
        },
      },
      async (_, attempt): Promise<Result> => handler(args, extra, attempt),
    );
    const outcome = await tool(jsonFormOf(args), { signal: mcpReq?.signal ?? signal, ...own });
    if (outcome.status !== "failed" || !asksFirst(reply)) return toMcpResult<Result>(outcome);
    // The SDK puts the question to the client, whose answer starts a new attempt.
    if ("error" in reply) throw reply.error;
    return outcome.result as Result;
  };
}
