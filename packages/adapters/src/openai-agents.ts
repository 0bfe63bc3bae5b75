import type {
  FunctionTool,
  RunContext,
  ToolExecuteArgument,
  ToolInputGuardrailData,
  ToolInputParameters,
} from "@openai/agents";
import {
  errorText,
  isObject,
  jsonFormOf,
  type Outcome,
  sha256Hex,
  toToolResult,
  usableBlock,
} from "@sprag/core";
import { type Call, type CallOptions, type Firewall, RESUMABLE, type Resumable } from "@sprag/firewall";
import { FIND_PAUSED, type FindPaused } from "./answers.js";
import { type GovernedResult, noticeOf } from "./notice.js";
import { type Details, type Ending, type Parsed, twoStepsOf } from "./openai-agents-invoke.js";
import {
  callIn,
  callOf,
  checkFrameworkSpec,
  type FrameworkSpec,
  hasSecrets,
  identityOf,
  originOf,
  resultOf,
  runTool,
  shouldPause,
} from "./spec.js";

/** What the SDK gives a model as text, an image or a file, and not as JSON. */
type Content = { readonly type: "text" | "image" | "file" };

/**
 * Puts an OpenAI Agents function tool behind the firewall. A call that waits for an owner becomes an interruption,
 * unless `onPending` is `"return"`.
 * The model is given the JSON of `toToolResult`, or the tool's own text, images and files.
 *
 * @example
 * const tools = [governTool(firewall, refundTool, { effect: refund, context: { mission: ticketId } })];
 *
 * @throws SpragError `invalid_argument` for a tool that the SDK's `tool()` did not make.
 */
export function governTool<Host, Parameters extends ToolInputParameters, Result, Params = unknown>(
  firewall: Firewall,
  tool: FunctionTool<Host, Parameters, Result>,
  spec: FrameworkSpec<
    NoInfer<ToolExecuteArgument<Parameters>>,
    RunContext<NoInfer<Host>>,
    NoInfer<Result>,
    Params,
    { readonly context?: NoInfer<Host>; readonly agent?: object }
  >,
): FunctionTool<
  Host,
  Parameters,
  GovernedResult<Result> | (Result extends Content | Content[] ? Content | Content[] : never)
> {
  checkFrameworkSpec(spec);
  const own = tool as unknown as FunctionTool;
  const { parse, invoke, timed, runContextOf } = twoStepsOf(own);
  const callFor = (
    host: RunContext,
    input: { sent: unknown; args: unknown },
    callId: string | undefined,
    { signal, resumeState }: { signal?: AbortSignal; resumeState?: string } = {},
  ): Call<unknown> => {
    const invocation = { name: tool.name, ...input, host: host as RunContext<Host>, callId, signal };
    if (resumeState === undefined)
      return callOf(firewall, spec, { ...invocation, place: host.usage.requests });
    // An agent that is a tool goes on from where it paused, which is no repeat of what it did before.
    return callOf(firewall, { ...spec, onRepeat: "run" }, { ...invocation, place: sha256Hex(resumeState) });
  };
  const isContent = (result: unknown): result is Content | Content[] =>
    !tool.outputSchema && [result].flat().length > 0 && [result].flat().every(isContentItem);

  // Guardrails and the extractor are written for the tool's own output, so that is what they are given.
  const ownOutputs = new WeakMap<RunContext, Map<string | undefined, unknown>>();

  async function make(
    call: Call<unknown>,
    parsed: Parsed,
    runContext: RunContext,
    details: Details,
    options?: CallOptions,
  ): Promise<[Outcome, Ending?]> {
    let ending: Ending | undefined;
    async function start(): Promise<unknown> {
      ending = await invoke(parsed, runContext, details);
      if ("error" in ending) throw ending.error;
      return resultOf(ending.output);
    }
    // The SDK takes an image's bytes as base64 too, and a replay can have only that.
    const store = (result: unknown) => (isContent(result) ? jsonFormOf(result) : result);
    const outcome = await runTool(firewall, call, start, { store }, options);
    const isUnscrubbed = hasSecrets(call) && ending && "error" in ending && "output" in ending;
    return [outcome, isUnscrubbed ? { output: WITHHELD } : ending];
  }

  async function outcomeOf(...[runContext, input, details]: Invocation): Promise<[Outcome, Ending?]> {
    const parsed = parse(input);
    if (!parsed.result.success) {
      // The SDK reports input that its schema refuses in the tool's own way, and runs nothing.
      const ending = await invoke(parsed, runContext, details);
      return [{ status: "failed", replayed: false, error: errorText(ending.error) } as Outcome, ending];
    }
    const args = { sent: JSON.parse(input), args: parsed.result.value };
    return make(callFor(runContext, args, details?.toolCall?.callId, details), parsed, runContext, details);
  }

  /** It does for a stored call what the runner does: the schema, the input guardrails and the time limit. */
  const build: Resumable["build"] = async (sent, context, request) => {
    const input = JSON.stringify(sent);
    const parsed = parse(input);
    const given = await spec.frameworkContext?.(request);
    const runContext = runContextOf(given?.context);
    const callId = originOf(request).id;
    const toolCall = { type: "function_call", name: tool.name, callId, arguments: input } as const;
    const refusal = parsed.result.success
      ? await guardrailRefusal(own, { context: runContext, agent: given?.agent as never, toolCall })
      : `The arguments do not fit the tool's schema: ${errorText(parsed.result.error)}`;
    const refuse = () => {
      throw new Error(refusal);
    };
    const invocation = { name: tool.name, sent, args: Object(parsed.result).value };
    return {
      call: callIn(firewall, refusal === undefined ? spec : { ...spec, effect: refuse }, invocation, context),
      run: (call, options) =>
        new Promise((resolve, reject) => {
          // The limit aborts the tool's signal. The outcome is still the attempt's, whatever the SDK makes of a timeout.
          const limited = timed((_context, _input, details) => {
            const outcome = make(call, parsed, runContext, details, options).then(([outcome]) => outcome);
            resolve(outcome);
            return outcome;
          });
          limited(runContext, input, { toolCall }).catch(reject);
        }),
    };
  };

  const governed: FunctionTool = {
    ...withoutOutputSchema(own),
    async needsApproval(runContext, sent, callId) {
      const { result } = parse(JSON.stringify(sent));
      if (!result.success) return false;
      const asksItself = () => own.needsApproval(runContext, result.value, callId);
      if (spec.onPending === "return") return asksItself();
      return shouldPause(firewall, callFor(runContext, { sent, args: result.value }, callId), asksItself);
    },
    invoke: timed(async (runContext, input, details) => {
      const [outcome, ending] = await outcomeOf(runContext, input, details);
      const { error, ...rest } = toToolResult(outcome);
      // The ledger has the error itself. The model is told only what errorFunction made of it, which a replay lacks.
      const shown = ending && ("output" in ending ? ending.output : error);
      const told = {
        ...rest,
        ...(error !== undefined && shown !== undefined && { error: errorText(shown) }),
      };

      const result = "result" in outcome ? outcome.result : undefined;
      const outputs = ownOutputs.get(runContext) ?? new Map();
      ownOutputs.set(runContext, outputs.set(details?.toolCall?.callId, shown ?? result));

      if (!isContent(result)) return told;
      const notice = noticeOf(told);
      return notice ? [...[result].flat().map(usableBlock), { type: "text", text: notice }] : result;
    }),
    outputGuardrails: own.outputGuardrails?.map((guardrail) => ({
      ...guardrail,
      async run(data) {
        const output = ownOutputs.get(data.context)?.get(data.toolCall.callId);
        return output === undefined ? { behavior: { type: "allow" } } : guardrail.run({ ...data, output });
      },
    })),
    customDataExtractor:
      own.customDataExtractor &&
      ((data) => {
        // Text is what a guardrail has put in the output's place.
        const output =
          typeof data.output === "string"
            ? data.output
            : ownOutputs.get(data.runContext)?.get(data.toolCall.callId);
        const input = parse(data.toolCall.arguments).result;
        return output === undefined
          ? undefined
          : own.customDataExtractor?.({ ...data, output, ...(input.success && { input: input.value }) });
      }),
  };
  const find: FindPaused<RunContext> = (sent, host, callId) => {
    const { result } = parse(JSON.stringify(sent));
    return result.success
      ? { firewall, call: callFor(host, { sent, args: result.value }, callId) }
      : undefined;
  };
  // It is kept on `invoke`, which survives the copies that the SDK makes of a tool.
  Object.assign(governed.invoke, { [FIND_PAUSED]: find });
  const resumable: Resumable = { ...identityOf(firewall, spec, tool.name), build };
  return Object.assign(governed, { [RESUMABLE]: resumable }) as never;
}

/** Why one of a tool's input guardrails stops a call, if one does. */
async function guardrailRefusal(
  { inputGuardrails = [] }: FunctionTool,
  data: ToolInputGuardrailData,
): Promise<string | undefined> {
  for (const guardrail of inputGuardrails) {
    const { behavior } = await guardrail.run(data);
    if (behavior?.type === "rejectContent") return behavior.message;
    if (behavior?.type === "throwException") return `The guardrail ${guardrail.name} stopped the call.`;
  }
  return undefined;
}

type Invocation = Parameters<FunctionTool["invoke"]>;

const WITHHELD = "The tool's error is left out, because it may hold a secret.";

function isContentItem(item: unknown): boolean {
  return (
    isObject(item) &&
    (item.type === "text" ? typeof item.text === "string" : item.type === "image" || item.type === "file")
  );
}

/** An output schema describes the tool's own result, which is now one field of the output. */
function withoutOutputSchema({
  outputSchema: _schema,
  errorFunction: _handler,
  ...rest
}: FunctionTool): FunctionTool {
  // Its validator is the one function that the SDK keeps under a symbol. The other symbols name the tool's namespace.
  for (const key of Object.getOwnPropertySymbols(rest))
    if (typeof Reflect.get(rest, key) === "function") Reflect.deleteProperty(rest, key);
  return rest;
}
