import type { Agent, AgentOutputType, RunContext, RunState, RunToolApprovalItem } from "@openai/agents";
import type { ApprovalRequest } from "@sprag/core";
import { type Owner, requestFor as requestForCall } from "@sprag/firewall";
import {
  type Answer,
  answerPaused,
  FIND_PAUSED,
  type FindPaused,
  type PausedCall,
  rejectionOf,
} from "./answers.js";

/** The governed call that an interruption is before. */
function pausedCall<Host>(
  runContext: RunContext<Host>,
  { rawItem, agent }: RunToolApprovalItem,
): PausedCall | undefined {
  if (rawItem.type !== "function_call") return undefined;
  const tool = agent.tools.find(({ type, name }) => type === "function" && name === rawItem.name);
  const find: FindPaused<RunContext<Host>> | undefined = Object(tool?.type === "function" && tool.invoke)[
    FIND_PAUSED
  ];
  return find?.(JSON.parse(rawItem.arguments), runContext, rawItem.callId);
}

/**
 * Sprag's open request for an interruption, if it has one. The SDK's own item has no room for it. A request has its
 * digest, so it is not for the model.
 *
 * @example
 * for (const interruption of result.interruptions) show((await requestFor(result.state, interruption))?.description);
 */
export async function requestFor<Host, Output extends AgentOutputType>(
  state: RunState<Host, Agent<Host, Output>>,
  interruption: RunToolApprovalItem,
): Promise<ApprovalRequest | undefined> {
  const paused = pausedCall(state._context, interruption);
  return paused && requestForCall(paused.firewall, paused.call);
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
  const paused = pausedCall(state._context, interruption);
  if (paused) await answerPaused(owner, paused, answer);
  if (answer.approved === true) state.approve(interruption);
  else state.reject(interruption, { message: paused ? await rejectionOf(paused, answer) : answer.reason });
}
