import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, Runner, RunState, tool, Usage } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { governTool, recordAnswer, requestFor } from "sprag/openai-agents";
import { schema as usual } from "./desk.js";

export function toolsOf({ firewall, execute, spec, schema = usual, toolOptions = { errorFunction: null } }) {
  const refund = tool({
    name: "refund",
    description: "Refunds.",
    parameters: schema,
    execute,
    ...toolOptions,
  });
  return [governTool(firewall, refund, spec)];
}

function agentOf(desk, turns) {
  const outputs = [
    ...turns.map((calls) => calls.map(({ id, args }) => functionCall("refund", args, { callId: id }))),
    [assistantMessage("Done.")],
  ];
  const model = new ScriptedModel(outputs.map((output) => ({ output, usage: new Usage({ requests: 1 }) })));
  return new Agent({ name: "desk", model, tools: toolsOf(desk) });
}

async function converse(agent, input) {
  const { state, interruptions, newItems } = await new Runner({ tracingDisabled: true }).run(agent, input);
  const results = newItems.filter(({ type }) => type === "tool_call_output_item").map(({ output }) => output);
  const named = await Promise.all(interruptions.map((interruption) => requestFor(state, interruption)));
  return {
    saved: state.toString(),
    paused: interruptions.length > 0,
    requests: named.map((request) => request?.id),
    prompt: JSON.stringify(agent.model.calls.at(-1)?.request.input),
    results,
  };
}

export async function start(desk, turns) {
  const { saved, ...outcome } = await converse(agentOf(desk, turns), "Go.");
  writeFileSync(join(desk.folder, "agents.json"), saved);
  return outcome;
}

export async function resume(desk, { owner, ...answer }) {
  const agent = agentOf(desk, []);
  const state = await RunState.fromString(agent, readFileSync(join(desk.folder, "agents.json"), "utf8"));
  for (const interruption of state.getInterruptions()) {
    if (owner) await recordAnswer(owner, state, interruption, answer);
    else state.approve(interruption);
  }
  return converse(agent, state);
}
