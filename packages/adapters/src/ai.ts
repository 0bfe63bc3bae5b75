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
import {
  type Attempt,
  type Call,
  type CallOptions,
  evaluate,
  type Firewall,
  RESUMABLE,
  type Resumable,
} from "@sprag/firewall";
import type { FlexibleSchema, InferToolInput, InferToolOutput, JSONValue, Tool, ToolResultPart } from "ai";
import { parsed, responsesIn } from "./ai-answers.js";
import { FIND_PAUSED, type FindPaused } from "./answers.js";
import { type GovernedResult, noticeOf } from "./notice.js";
import {
  callIn,
  callOf,
  checkFrameworkSpec,
  drain,
  type FrameworkSpec,
  hasSecrets,
  identityOf,
  isStream,
  originOf,
  runTool,
  shouldPause,
} from "./spec.js";

// Versions 6 and 7 give `Tool` and its options different type parameters, so these are read off the tool itself.
export type OptionsOf<Own extends Tool> = Parameters<NonNullable<Own["execute"]>>[1];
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
 * Puts a tool of AI SDK 6 or 7 behind the firewall. A call that waits for an owner becomes a `tool-approval-request`,
 * unless `onPending` is `"return"`.
 * The output is the JSON of `toToolResult`, and the tool's own `toModelOutput` decides what the model sees of its result.
 *
 * @example
 * const tools = { refund: governTool(firewall, refundTool, { effect: refund, context: { mission: chatId } }) };
 *
 * @throws SpragError `invalid_argument` for a tool with no `execute`.
 */
export function governTool<Own extends Tool, Params = unknown>(
  firewall: Firewall,
  tool: Own,
  spec: FrameworkSpec<
    NoInfer<InferToolInput<Own>>,
    NoInfer<OptionsOf<Own>>,
    NoInfer<InferToolOutput<Own>>,
    Params
  >,
): GovernedAiTool<Own> {
  checkFrameworkSpec(spec);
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

  const make = (
    call: Call<unknown>,
    input: unknown,
    options: Options,
    { onValue, ...callOptions }: CallOptions & { onValue?: (value: unknown) => void },
  ) => {
    // Nothing has scrubbed what a tool yields.
    const report = hasSecrets(call) ? undefined : onValue;
    let isError = false;
    const start = async ({ signal }: Attempt) => {
      const returned = await execute.call(tool, copyParsed(input), { ...options, abortSignal: signal });
      const output = isStream(returned) ? (await drain(returned, report)).last : returned;
      isError = await showsAsError(tool, { toolCallId: options.toolCallId, input, output });
      return output;
    };
    return runTool(firewall, call, start, { classify: () => (isError ? "ended" : undefined) }, callOptions);
  };

  const govern = async (given: unknown, options: Options, onValue?: (value: unknown) => void) => {
    const input = copyParsed(given);
    const outcome = await make(callFor(input, options), input, options, { onValue });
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
      if (!isResuming(options))
        return spec.onPending === "return" ? asksItself() : shouldPause(firewall, call, asksItself);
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
  const find: FindPaused<Options> = (args, host) => ({ firewall, call: callFor(args, host) });
  const resumable: Resumable = {
    ...identityOf(firewall, spec),
    parse: (input) => parsed(tool.inputSchema, input, "The input"),
    build: (args, context, request) => ({
      call: callIn(firewall, spec, { args }, context),
      async run(call, callOptions) {
        const given = Object(await spec.frameworkContext?.(request));
        const own = await parsed(
          Object(tool).contextSchema,
          given.context,
          "The context from frameworkContext",
        );
        const options = { toolCallId: originOf(request).id, messages: [], ...given, context: own };
        return make(call, args, options, callOptions);
      },
    }),
  };
  return Object.assign(governed, {
    [FIND_PAUSED]: find,
    [RESUMABLE]: resumable,
  }) as unknown as GovernedAiTool<Own>;
}

const RUNNING: GovernedResult<never> = { status: "in_progress", message: "The tool is still running." };

type ModelOutputOptions = Parameters<NonNullable<Tool["toModelOutput"]>>[0];

/** Whether the tool's own `toModelOutput` gives this result to the model as an error. */
export async function showsAsError(tool: Tool, options: ModelOutputOptions): Promise<boolean> {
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

function isResuming({ toolCallId, messages }: Options): boolean {
  return responsesIn(messages).some(({ call }) => call.toolCallId === toolCallId);
}

/** How many turns the model had before this call. When a call is resumed, its own turn is among the messages. */
function placeOf(options: Options): number {
  return options.messages.filter(({ role }) => role === "assistant").length - (isResuming(options) ? 1 : 0);
}
