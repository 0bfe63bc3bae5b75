import type {
  Agent,
  AgentOutputType,
  FunctionTool,
  RunContext,
  RunState,
  RunToolApprovalItem,
  ToolExecuteArgument,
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
import { type Call, type Firewall, type Owner, requestFor } from "@sprag/firewall";
import { type GovernedResult, noticeOf } from "./notice.js";
import { type Ending, twoStepsOf } from "./openai-agents-invoke.js";
import {
  type AdapterSpec,
  type Answer,
  callOf,
  checkSpec,
  FIND_REQUEST,
  type FindRequest,
  hasSecrets,
  passAnswer,
  resultOf,
  runTool,
  shouldPause,
} from "./spec.js";

/** What the SDK gives a model as text, an image or a file, and not as JSON. */
type Content = { readonly type: "text" | "image" | "file" };

/**
 * Puts an OpenAI Agents function tool behind the firewall. A call that waits for an owner becomes an interruption.
 * The model is given the JSON of `toToolResult`, or the tool's own text, images and files.
 *
 * @example
 * const tools = [governTool(firewall, refundTool, { effect: refund, context: { mission: ticketId } })];
 *
 * @throws SpragError `invalid_argument` for a tool that the SDK's `tool()` did not make.
 */
export function governTool<Host, Parameters extends ToolInputParameters, Result>(
  firewall: Firewall,
  tool: FunctionTool<Host, Parameters, Result>,
  spec: AdapterSpec<NoInfer<ToolExecuteArgument<Parameters>>, RunContext<NoInfer<Host>>, NoInfer<Result>>,
): FunctionTool<
  Host,
  Parameters,
  GovernedResult<Result> | (Result extends Content | Content[] ? Content | Content[] : never)
> {
  checkSpec(spec);
  const own = tool as unknown as FunctionTool;
  const { parse, invoke, timed } = twoStepsOf(own);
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

  async function outcomeOf(...[runContext, input, details]: Invocation): Promise<[Outcome, Ending?]> {
    const parsed = parse(input);
    let ending: Ending | undefined;
    async function start(): Promise<Ending> {
      ending = await invoke(parsed, runContext, details);
      return ending;
    }
    if (!parsed.result.success) {
      // The SDK reports input that its schema refuses in the tool's own way, and runs nothing.
      const error = errorText((await start()).error);
      return [{ status: "failed", replayed: false, error } as Outcome, ending];
    }
    const args = { sent: JSON.parse(input), args: parsed.result.value };
    const call = callFor(runContext, args, details?.toolCall?.callId, details);
    async function run(): Promise<unknown> {
      const ended = await start();
      if ("error" in ended) throw ended.error;
      return resultOf(ended.output);
    }
    // The SDK takes an image's bytes as base64 too, and a replay can have only that.
    const store = (result: unknown) => (isContent(result) ? jsonFormOf(result) : result);
    const outcome = await runTool(firewall, call, run, { store });
    const isUnscrubbed = hasSecrets(call) && ending && "error" in ending && "output" in ending;
    return [outcome, isUnscrubbed ? { output: WITHHELD } : ending];
  }

  const governed: FunctionTool = {
    ...withoutOutputSchema(own),
    async needsApproval(runContext, sent, callId) {
      const { result } = parse(JSON.stringify(sent));
      if (!result.success) return false;
      const call = callFor(runContext, { sent, args: result.value }, callId);
      return shouldPause(firewall, call, () => own.needsApproval(runContext, result.value, callId));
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
  const find: FindRequest<RunContext> = async ({ args: sent, host, callId }, answer) => {
    const { result } = parse(JSON.stringify(sent));
    return result.success
      ? requestFor(firewall, callFor(host, { sent, args: result.value }, callId), answer)
      : undefined;
  };
  // It is kept on `invoke`, which survives the copies that the SDK makes of a tool.
  Object.assign(governed.invoke, { [FIND_REQUEST]: find });
  return governed as never;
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

/**
 * Records an owner's answer to an interruption in the ledger, and marks it in the run's state. `state.approve` alone
 * counts for nothing.
 *
 * @example
 * for (const interruption of state.getInterruptions()) {
 *   await recordAnswer(owner(firewall, "ana"), state, interruption, { approved: true });
 * }
 * await run(agent, state);
 */
export async function recordAnswer<Host, Output extends AgentOutputType>(
  owner: Owner,
  state: RunState<Host, Agent<Host, Output>>,
  interruption: RunToolApprovalItem,
  answer: Answer,
): Promise<void> {
  const { rawItem, agent } = interruption;
  if (rawItem.type === "function_call") {
    const tool = agent.tools.find(
      (candidate) => candidate.type === "function" && candidate.name === rawItem.name,
    );
    const find: FindRequest<RunContext<Host>> | undefined = Object(tool?.type === "function" && tool.invoke)[
      FIND_REQUEST
    ];
    const request = await find?.(
      { args: JSON.parse(rawItem.arguments), host: state._context, callId: rawItem.callId },
      answer,
    );
    if (request) await passAnswer(owner, request, answer);
  }
  if (answer.approved === true) state.approve(interruption);
  else state.reject(interruption, { message: answer.reason });
}
