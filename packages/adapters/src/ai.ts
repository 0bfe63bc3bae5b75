import { SpragError, toToolResult } from "@sprag/core";
import { evaluate, type Firewall, type Owner, requestFor } from "@sprag/firewall";
import type { ModelMessage, Tool, ToolCallPart, ToolExecutionOptions } from "ai";
import {
  type AdapterSpec,
  callOf,
  checkSpec,
  FIND_REQUEST,
  type FindRequest,
  type GovernedResult,
  passAnswer,
  runTool,
  shouldPause,
} from "./spec.js";

/**
 * Puts an AI SDK tool behind the firewall. A call that waits for an owner becomes a `tool-approval-request`, and the
 * model is given the JSON of `toToolResult`.
 *
 * @example
 * const tools = { refund: governTool(firewall, refundTool, { effect: refund, context: { mission: chatId } }) };
 *
 * @throws SpragError `invalid_argument` for a tool with no `execute`.
 */
export function governTool<Input, Output>(
  firewall: Firewall,
  tool: Tool<Input, Output>,
  spec: AdapterSpec<NoInfer<Input>, ToolExecutionOptions, NoInfer<Output>>,
): Tool<Input, GovernedResult<Output>> {
  checkSpec(spec);
  // The tool's output schema and its form for the model describe its own result, which is now one field of the output.
  const {
    execute,
    needsApproval,
    outputSchema: _schema,
    toModelOutput: _form,
    ...rest
  } = tool as Tool<unknown, unknown>;
  if (!execute)
    throw new SpragError(
      "invalid_argument",
      "governTool needs a tool with execute. One that a client or provider runs cannot be governed.",
    );

  const callFor = (args: unknown, host: ToolExecutionOptions) =>
    callOf(firewall, spec, {
      args,
      host,
      callId: host.toolCallId,
      place: placeOf(host),
      signal: host.abortSignal,
    });

  const governed: Tool<unknown, unknown> = {
    ...rest,
    async needsApproval(input, options) {
      const asksItself = async () =>
        typeof needsApproval === "function" ? needsApproval(input, options) : needsApproval === true;
      const call = callFor(input, options);
      if (!isResuming(options)) return shouldPause(firewall, call, asksItself);
      // The SDK runs a resumed call only if it "needs approval". One that the policy lets through never paused,
      // so its approval is made up. For any other, the ledger decides in `execute`.
      const kind = (await evaluate(firewall, call)).authority?.kind;
      return kind === undefined || kind === "answer" || kind === "grant" || asksItself();
    },
    async execute(input, options) {
      const call = callFor(input, options);
      return toToolResult(
        await runTool(firewall, call, ({ signal }) =>
          execute(call.args, { ...options, abortSignal: signal }),
        ),
      );
    },
  };
  const find: FindRequest<ToolExecutionOptions> = ({ args, host }, answer) =>
    requestFor(firewall, callFor(args, host), answer);
  return Object.assign(governed, { [FIND_REQUEST]: find }) as Tool<Input, GovernedResult<Output>>;
}

/** The approval responses in the last message, each with the call that it answers. */
function responsesIn(
  messages: readonly ModelMessage[],
): { call: ToolCallPart; approved: boolean; reason?: string }[] {
  const last = messages.at(-1);
  if (last?.role !== "tool") return [];
  const said = messages.flatMap(({ role, content }) =>
    role === "assistant" && typeof content !== "string" ? content : [],
  );
  return last.content.flatMap((response) => {
    if (response.type !== "tool-approval-response") return [];
    const request = said.findLast(
      (part) => part.type === "tool-approval-request" && part.approvalId === response.approvalId,
    );
    const callId = request?.type === "tool-approval-request" ? request.toolCallId : undefined;
    const call = said.findLast((part) => part.type === "tool-call" && part.toolCallId === callId);
    const finished = last.content.some((part) => part.type === "tool-result" && part.toolCallId === callId);
    return call?.type === "tool-call" && !finished
      ? [{ call, approved: response.approved, reason: response.reason }]
      : [];
  });
}

function isResuming({ toolCallId, messages }: ToolExecutionOptions): boolean {
  return responsesIn(messages).some(({ call }) => call.toolCallId === toolCallId);
}

/** How many turns the model had before this call. When a call is resumed, its own turn is among the messages. */
function placeOf(options: ToolExecutionOptions): number {
  return options.messages.filter(({ role }) => role === "assistant").length - (isResuming(options) ? 1 : 0);
}

/**
 * Records the approval responses in the last message as an owner's answers, and returns the ids of the requests that
 * they answered. Until this is called they count for nothing, so call it only for a sender whom you have authenticated.
 * A response to a call that Sprag never asked about is passed over.
 *
 * @example
 * await recordAnswers(owner(firewall, session.user), { tools, messages });
 * await generateText({ model, tools, messages });
 */
export async function recordAnswers(
  owner: Owner,
  {
    tools,
    messages,
    experimental_context,
  }: {
    readonly tools: Readonly<Record<string, object>>;
    readonly messages: ModelMessage[];
    readonly experimental_context?: unknown;
  },
): Promise<string[]> {
  const answered: string[] = [];
  for (const { call, ...answer } of responsesIn(messages)) {
    const find: FindRequest<ToolExecutionOptions> | undefined = Object(tools[call.toolName])[FIND_REQUEST];
    const host = { toolCallId: call.toolCallId, messages, experimental_context };
    const request = await find?.({ args: call.input, host, callId: call.toolCallId }, answer);
    if (!request) continue;
    await passAnswer(owner, request, answer);
    answered.push(request.id);
  }
  return answered;
}
