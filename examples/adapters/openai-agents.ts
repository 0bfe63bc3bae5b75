// A scripted model asks for a large refund through OpenAI Agents. It runs once, after an owner approves.
import { Agent, Runner, RunState, tool } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { owner } from "sprag";
import { governTool, recordAnswer } from "sprag/openai-agents";
import { openDesk, RefundArgs, refund, report, shop } from "./shop.js";

const firewall = await openDesk();
const refundTool = tool({
  name: "refund",
  description: "Refunds an order.",
  parameters: RefundArgs,
  execute: async (args) => shop.refund(args),
});

const agent = new Agent({
  name: "desk",
  tools: [governTool(firewall, refundTool, { effect: refund, context: { mission: "ticket-7" } })],
  model: new ScriptedModel([
    [functionCall("refund", { order: "A1", cents: 9000 }, { callId: "call_1" })],
    ...["Waiting.", "Refunded.", "Refunded."].map((text) => [assistantMessage(text)]),
  ]),
});
const runner = new Runner({ tracingDisabled: true });

const saved = (await runner.run(agent, "Refund order A1.")).state.toString();
report("The run is interrupted.");

const forged = await RunState.fromString(agent, saved);
for (const interruption of forged.getInterruptions()) forged.approve(interruption);
await runner.run(agent, forged);
report("An approval only in the run's state.");

for (const step of ["The owner's approval.", "The same state again."]) {
  const state = await RunState.fromString(agent, saved);
  for (const interruption of state.getInterruptions()) {
    await recordAnswer(owner(firewall, "ana"), state, interruption, { approved: true });
  }
  await runner.run(agent, state);
  report(step);
}
await firewall.close();
