import { PassThrough } from "node:stream";
import {
  captureJson,
  copyParsed,
  isObject,
  isSuccess,
  SpragError,
  toToolResult,
  usableBlock,
} from "@sprag/core";
import { evaluate, type Firewall, type Owner, requestFor } from "@sprag/firewall";
import {
  asSchema,
  type FlexibleSchema,
  type InferToolInput,
  type InferToolOutput,
  type JSONValue,
  type ModelMessage,
  type Tool,
  type ToolApprovalRequest,
  type ToolCallPart,
  type ToolResultPart,
} from "ai";
import { type GovernedResult, noticeOf } from "./notice.js";
import {
  type AdapterSpec,
  callOf,
  checkSpec,
  drain,
  FIND_REQUEST,
  type FindRequest,
  hasSecrets,
  isStream,
  passAnswer,
  runTool,
  shouldPause,
} from "./spec.js";

// Versions 6 and 7 give `Tool` and its options different type parameters, so these are read off the tool itself.
type OptionsOf<Own extends Tool> = Parameters<NonNullable<Own["execute"]>>[1];
type Options = OptionsOf<Tool>;
type ModelOutput = ToolResultPart["output"];
type OutputKey = "execute" | "outputSchema" | "toModelOutput";
type WithoutOutput<Own> = Own extends unknown ? Omit<Own, OutputKey> : never;

/** An AI SDK tool with the input and context that it had, and with a `GovernedResult` as its output. */
export type GovernedAiTool<
  Own extends Tool,
  Output = GovernedResult<InferToolOutput<Own>>,
> = WithoutOutput<Own> & {
  execute: (
    input: InferToolInput<Own>,
    options: OptionsOf<Own>,
  ) => AsyncIterable<Output> | PromiseLike<Output> | Output;
  outputSchema?: FlexibleSchema<Output>;
  toModelOutput: (options: {
    toolCallId: string;
    input: InferToolInput<Own>;
    output: Output;
  }) => PromiseLike<ModelOutput>;
};

/**
 * Puts a tool of AI SDK 6 or 7 behind the firewall. A call that waits for an owner becomes a `tool-approval-request`.
 * The output is the JSON of `toToolResult`, and the tool's own `toModelOutput` decides what the model sees of its result.
 *
 * @example
 * const tools = { refund: governTool(firewall, refundTool, { effect: refund, context: { mission: chatId } }) };
 *
 * @throws SpragError `invalid_argument` for a tool with no `execute`.
 */
export function governTool<Own extends Tool>(
  firewall: Firewall,
  tool: Own,
  spec: AdapterSpec<NoInfer<InferToolInput<Own>>, NoInfer<OptionsOf<Own>>, NoInfer<InferToolOutput<Own>>>,
): GovernedAiTool<Own> {
  checkSpec(spec);
  // The tool's output schema describes its own result, which is now one field of the output.
  const { execute, needsApproval, outputSchema: _schema, ...rest } = tool as Tool;
  if (!execute)
    throw new SpragError(
      "invalid_argument",
      "governTool needs a tool with execute. One that a client or provider runs cannot be governed.",
    );

  const callFor = (args: unknown, host: Options) =>
    callOf(firewall, spec, {
      args,
      host,
      callId: host.toolCallId,
      place: placeOf(host),
      signal: host.abortSignal,
    });

  const govern = async (given: unknown, options: Options, onValue?: (value: unknown) => void) => {
    const input = copyParsed(given);
    const call = callFor(input, options);
    // Nothing has scrubbed what a tool yields.
    const report = hasSecrets(call) ? undefined : onValue;
    let isError = false;
    const outcome = await runTool(
      firewall,
      call,
      async ({ signal }) => {
        const returned = await execute.call(tool, input, { ...options, abortSignal: signal });
        const output = isStream(returned) ? (await drain(returned, report)).last : returned;
        isError = await showsAsError(tool, { toolCallId: options.toolCallId, input: given, output });
        return output;
      },
      { classify: () => (isError ? "ended" : undefined) },
    );
    return { ...toToolResult(outcome), ...("result" in outcome && { result: outcome.result }) };
  };

  // The SDK must know at once whether a tool streams, which is before the tool may be started.
  const streams = Object.prototype.toString.call(execute) === "[object AsyncGeneratorFunction]";
  const governed: Tool = {
    ...rest,
    async needsApproval(input, options) {
      const asksItself = async () =>
        typeof needsApproval === "function"
          ? needsApproval.call(tool, input, options)
          : needsApproval === true;
      const call = callFor(input, options);
      if (!isResuming(options)) return shouldPause(firewall, call, asksItself);
      // Version 6 runs a resumed call only if it "needs approval". One that the policy lets through never paused,
      // so its approval is made up. For any other, the ledger decides in `execute`.
      const kind = (await evaluate(firewall, call)).authority?.kind;
      return kind === undefined || kind === "answer" || kind === "grant" || asksItself();
    },
    execute(input, options) {
      if (!streams) return govern(input, options);
      const outputs = new PassThrough({ objectMode: true });
      govern(input, options, (result) => outputs.write({ ...RUNNING, result })).then(
        (output) => outputs.end(output),
        (error) => outputs.destroy(error),
      );
      return outputs;
    },
    toModelOutput: (options) => modelOutputOf(tool, options),
  };
  const find: FindRequest<Options> = ({ args, host }, answer) =>
    requestFor(firewall, callFor(args, host), answer);
  return Object.assign(governed, { [FIND_REQUEST]: find }) as unknown as GovernedAiTool<Own>;
}

const RUNNING: GovernedResult<never> = { status: "in_progress", message: "The tool is still running." };

type ModelOutputOptions = Parameters<NonNullable<Tool["toModelOutput"]>>[0];

/** Whether the tool's own `toModelOutput` gives this result to the model as an error. */
async function showsAsError(tool: Tool, options: ModelOutputOptions): Promise<boolean> {
  try {
    const type = (await tool.toModelOutput?.(options))?.type;
    return type === "error-text" || type === "error-json" || type === "execution-denied";
  } catch {
    // This says nothing of what the tool did. The SDK asks again after the attempt, and gets the error then.
    return false;
  }
}

/** What the model sees of a governed tool's output. */
async function modelOutputOf(tool: Tool, options: ModelOutputOptions): Promise<ModelOutput> {
  const { output } = options;
  if (!isObject(output) || typeof output.status !== "string" || typeof output.message !== "string") {
    // A saved conversation may have outputs from before the tool was governed.
    if (tool.toModelOutput) return tool.toModelOutput(options);
    return typeof output === "string"
      ? { type: "text", value: output }
      : { type: "json", value: options.output ?? null };
  }
  const { result, ...told } = output as GovernedResult<unknown>;
  const withResult = (shown: unknown): ModelOutput => ({
    type: isSuccess(told) ? "json" : "error-json",
    value: { ...told, ...(shown !== undefined && { result: captureJson(shown) }) } as unknown as JSONValue,
  });
  const notice = noticeOf(told);
  if (!tool.toModelOutput || (result === undefined && notice)) return withResult(result);

  let own: ModelOutput;
  try {
    own = await tool.toModelOutput({ ...options, output: result });
  } catch (error) {
    if (!told.replayed) throw error;
    // A replay has only the result's JSON form. What the tool would have withheld of it is not known.
    return withResult("The earlier result cannot be shown again.");
  }
  if (!notice) return own;
  if (own.type === "content")
    return { ...own, value: [...own.value.map(usableBlock), { type: "text", text: notice }] };
  return { ...own, ...withResult("value" in own ? own.value : own.reason) };
}

/** The approval responses in the last message, each with the call that it answers. */
function responsesIn(
  messages: readonly ModelMessage[],
): { call: ToolCallPart; request: ToolApprovalRequest; approved: boolean; reason?: string }[] {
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
    if (request?.type !== "tool-approval-request") return [];
    const callId = request.toolCallId;
    const call = said.findLast((part) => part.type === "tool-call" && part.toolCallId === callId);
    const finished = last.content.some((part) => part.type === "tool-result" && part.toolCallId === callId);
    return call?.type === "tool-call" && !finished
      ? [{ call, request, approved: response.approved, reason: response.reason }]
      : [];
  });
}

function isResuming({ toolCallId, messages }: Options): boolean {
  return responsesIn(messages).some(({ call }) => call.toolCallId === toolCallId);
}

/** How many turns the model had before this call. When a call is resumed, its own turn is among the messages. */
function placeOf(options: Options): number {
  return options.messages.filter(({ role }) => role === "assistant").length - (isResuming(options) ? 1 : 0);
}

/**
 * Records the approval responses in the last message as an owner's answers, and returns the ids of the requests that
 * they answered. Until this is called they count for nothing, so call it only for a sender whom you have authenticated.
 * A response to a call that Sprag never asked about is passed over. Give it the context that `generateText` gets:
 * `toolsContext` on version 7, and `experimental_context` on 6.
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
    toolsContext,
    experimental_context,
  }: {
    readonly tools: Readonly<Record<string, object>>;
    readonly messages: ModelMessage[];
    readonly toolsContext?: Readonly<Record<string, unknown>>;
    readonly experimental_context?: unknown;
  },
): Promise<string[]> {
  const answered: string[] = [];
  for (const { call, request: asked, ...answer } of responsesIn(messages)) {
    const { toolName, toolCallId } = call;
    const tool = Object(tools[toolName]);
    const find: FindRequest<object> | undefined = tool[FIND_REQUEST];
    if (!find) continue;
    const context = await parsed(tool.contextSchema, toolsContext?.[toolName], `toolsContext.${toolName}`);
    // A saved message has lost what the schema's transforms made, such as a date. The request keeps their input.
    const args =
      "inputSchemaInput" in asked
        ? await parsed(tool.inputSchema, asked.inputSchemaInput, `The input of ${toolCallId}`)
        : call.input;
    const host = { toolCallId, messages, context, experimental_context };
    const request = await find({ args, host, callId: toolCallId }, answer);
    if (!request) continue;
    await passAnswer(owner, request, answer);
    answered.push(request.id);
  }
  return answered;
}

/** A value as the SDK gives it to a tool that has this schema for it. */
async function parsed(schema: FlexibleSchema | undefined, value: unknown, name: string): Promise<unknown> {
  const result = schema && (await asSchema(schema).validate?.(value));
  if (!result) return value;
  if (result.success) return result.value;
  const message = `${name} does not fit the tool's schema, so its answer was not recorded: ${result.error.message}`;
  throw new SpragError("invalid_argument", message, { cause: result.error });
}
