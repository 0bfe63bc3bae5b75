import {
  A_FUNCTION,
  AN_ON_PENDING,
  type ApprovalRequest,
  checkOptions,
  copyParsed,
  type JsonObject,
  SpragError,
} from "@sprag/core";
import {
  type Attempt,
  buildParsedCall,
  type Context,
  type Firewall,
  governed,
  RESUMABLE,
  type Reply,
  type Resumable,
  runWith,
  type ToolSpec,
} from "@sprag/firewall";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { asksFirst, classifyMcpReply, type SpragResult, toMcpResult } from "./result.js";

/** How an MCP tool's arguments become an effect, and whose call it is. */
export interface McpToolSpec<Args, Extra, Params = JsonObject, Result = unknown>
  extends ToolSpec<Args, Params, Result> {
  /** A fixed context, or one made from the SDK's own for the request, which has the session and its auth. */
  readonly context?: Context | ((extra: Extra) => Context | Promise<Context>);
  /** A server has no loop to pause, so with either value its client is told `pending`. */
  readonly onPending?: "pause" | "return";
  /** The schema that `registerTool` is given. `firewall.runApproved` parses an amended call's arguments with it. */
  readonly inputSchema?: StandardSchemaV1;
  /** In `firewall.runApproved` there is no client, so this gives the handler its second argument. */
  frameworkContext?(request: ApprovalRequest): Partial<Extra> | PromiseLike<Partial<Extra>>;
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
  const { context, onPending, inputSchema, frameworkContext, ...given } = spec ?? {};
  const A_SCHEMA = [
    "a schema such as z.object({ … })",
    (value: unknown) => "~standard" in Object(value),
  ] as const;
  checkOptions(
    "governTool's spec",
    { onPending, inputSchema, frameworkContext },
    { onPending: AN_ON_PENDING, inputSchema: A_SCHEMA, frameworkContext: A_FUNCTION },
  );
  const toolSpec: ToolSpec<Args, Params, Result> = {
    ...given,
    classify: (reply) => given.classify?.(reply) ?? classifyMcpReply(reply),
  };
  // A mistake in the spec shows when the server starts, and not at a client's first call.
  governed(firewall, toolSpec, () => undefined as Result);

  const resumable: Resumable = {
    firewall,
    tool: spec.tool,
    server: spec.server,
    argsFor: spec.argsFor as Resumable["argsFor"],
    parse: (input) => (inputSchema ? parsedBy(inputSchema, input) : input),
    build: (args, stored, request) => ({
      call: buildParsedCall(firewall, toolSpec, args as Args, stored),
      async run(call, options) {
        const supplied = await frameworkContext?.(request);
        const start = (attempt: Attempt<unknown>) => {
          const { signal } = attempt;
          const extra = { signal, mcpReq: { signal }, ...supplied } as Extra;
          return handler(copyParsed(args as Args), extra, attempt as Attempt<Params>);
        };
        return runWith(firewall, call, start, options);
      },
    }),
  };

  const governedHandler = async (parsed: Args, extra: Extra): Promise<Result | SpragResult> => {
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
    const classify = (ended: Reply<Result>) => {
      reply = ended;
      return toolSpec.classify?.(ended);
    };
    const call = buildParsedCall(firewall, { ...toolSpec, classify }, args, {
      signal: mcpReq?.signal ?? signal,
      ...own,
    });
    const outcome = await runWith(firewall, call, async (attempt) => handler(args, extra, attempt), {});
    if (outcome.status !== "failed" || !asksFirst(reply)) return toMcpResult<Result>(outcome);
    // The SDK puts the question to the client, whose answer starts a new attempt.
    if ("error" in reply) throw reply.error;
    return outcome.result as Result;
  };
  return Object.assign(governedHandler, { [RESUMABLE]: resumable });
}

async function parsedBy(schema: StandardSchemaV1, input: unknown): Promise<unknown> {
  const result = await schema["~standard"].validate(input);
  if (!result.issues) return result.value;
  throw new Error(
    `The input does not fit inputSchema: ${result.issues.map(({ message }) => message).join(" ")}`,
  );
}
