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
import { NotApplied, SpragError, toToolResult } from "@sprag/core";
import { type Firewall, type Owner, requestFor } from "@sprag/firewall";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import {
  type AdapterSpec,
  type Answer,
  callOf,
  checkSpec,
  FIND_REQUEST,
  type FindRequest,
  type GovernedResult,
  passAnswer,
  runTool,
  shouldPause,
} from "./spec.js";

/** A tool's arguments as the model sent them. The SDK applies the schema's defaults and transforms only later. */
type SentArguments<Parameters extends ToolInputParameters> = Parameters extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Parameters>
  : ToolExecuteArgument<Parameters>;

/** What the SDK returns in place of a tool's error, unless the tool sets `errorFunction`. */
const HIDDEN_ERROR = "An error occurred while running the tool.";

/**
 * Puts an OpenAI Agents function tool behind the firewall. A call that waits for an owner becomes an interruption,
 * and the model is given the JSON of `toToolResult`. Give the tool `errorFunction: null`, so that Sprag sees its errors.
 *
 * @example
 * const tools = [governTool(firewall, refundTool, { effect: refund, context: { mission: ticketId } })];
 */
export function governTool<Host, Parameters extends ToolInputParameters, Result>(
  firewall: Firewall,
  tool: FunctionTool<Host, Parameters, Result>,
  spec: AdapterSpec<NoInfer<SentArguments<Parameters>>, RunContext<NoInfer<Host>>, NoInfer<Result>>,
): FunctionTool<Host, Parameters, GovernedResult<Result>> {
  checkSpec(spec);
  if (tool?.type !== "function")
    throw new SpragError("invalid_argument", "governTool needs a function tool, as tool({ … }) makes.");
  const callFor = (host: RunContext<Host>, args: unknown, callId: string | undefined, signal?: AbortSignal) =>
    callOf(firewall, spec, { name: tool.name, args, host, callId, place: host.usage.requests, signal });

  // An output schema describes the tool's own result, which is now one field of the output. Its validator is kept under
  // a symbol, which `entries` leaves behind.
  const {
    outputSchema: _schema,
    errorFunction: _handler,
    ...rest
  } = tool.outputSchema ? (Object.fromEntries(Object.entries(tool)) as typeof tool) : tool;
  const governed = {
    ...rest,
    async needsApproval(runContext: RunContext, args: ToolExecuteArgument<Parameters>, callId?: string) {
      const call = callFor(runContext as RunContext<Host>, args, callId);
      return shouldPause(firewall, call, () => tool.needsApproval(runContext, args, callId));
    },
    invoke: async (runContext, input, details) => {
      // The runner has parsed this text once already, and reports it itself if it is not JSON.
      const call = callFor(runContext, JSON.parse(input), details?.toolCall?.callId, details?.signal);
      const outcome = await runTool(firewall, call, async () => {
        const result = await tool.invoke(runContext, input, details).catch(rethrowRefusal);
        if (typeof result === "string" && result.startsWith(HIDDEN_ERROR)) throw new Error(result);
        return result;
      });
      return toToolResult(outcome) as GovernedResult<Result>;
    },
  } as FunctionTool<Host, Parameters, GovernedResult<Result>>;
  const find: FindRequest<RunContext<Host>> = ({ args, host, callId }, answer) =>
    requestFor(firewall, callFor(host, args, callId), answer);
  // It is kept on `invoke`, which survives the copies that the SDK makes of a tool.
  Object.assign(governed.invoke, { [FIND_REQUEST]: find });
  return governed;
}

/** Input that fails the tool's own schema never reaches its `execute`. */
function rethrowRefusal(error: unknown): never {
  throw error instanceof Error && error.name === "InvalidToolInputError"
    ? new NotApplied(error.message)
    : error;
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
