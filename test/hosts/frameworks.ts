// Each framework's real loop with a scripted model. A call that is made again resumes its pause, if it has one, with
// the framework's own "yes". That counts for nothing, so only the ledger decides.
import { AgentCard } from "@a2a-js/sdk";
import { DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { AIMessage } from "@langchain/core/messages";
import { tool as langChainTool } from "@langchain/core/tools";
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { Agent, tool as agentsTool, Runner, RunState, Usage } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { governTool as governA2a } from "sprag/a2a";
import { governTool as governAi } from "sprag/ai";
import { governTool as governLangGraph } from "sprag/langgraph";
import { governTool as governAgents } from "sprag/openai-agents";
import { z } from "zod";
import { send } from "../a2a/client.js";
import { saidIn } from "../adapters/agents/ai-versions.js";

const ANY_ARGS = z.looseObject({});

/** `converse` gives what the model was `told`, and a `pause` to go on from if the call waits. */
const framework = (converse) => ({
  governsReads: true,
  open({ firewall, loaded, tool }) {
    const pauses = new Map();
    return {
      async call(call) {
        const desk = { firewall, spec: loaded.tool(call.name), execute: (args) => tool(call.name, args) };
        const { told, pause } = await converse(desk, call, pauses.get(call.id));
        pauses.set(call.id, pause);
        return told ?? (pause && { status: "pending" });
      },
    };
  },
});

export const aiSdk = ({ tool: aiTool, generateText, stepCountIs, MockLanguageModelV3 }) =>
  framework(async ({ firewall, spec, execute }, { id, name, args }, pause) => {
    const script = pause
      ? []
      : [{ type: "tool-call", toolCallId: id, toolName: name, input: JSON.stringify(args) }];
    const model = new MockLanguageModelV3({
      doGenerate: async () => ({
        content: [script.shift() ?? { type: "text", text: "Done." }],
        finishReason: { unified: "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }),
    });
    const tools = { [name]: governAi(firewall, aiTool({ inputSchema: ANY_ARGS, execute }), spec) };
    const messages = pause ?? [{ role: "user", content: "Go." }];
    const result = await generateText({ model, tools, messages, stopWhen: stepCountIs(3) });
    const request = result.content.find(({ type }) => type === "tool-approval-request");
    if (!request) return { told: saidIn(result).find(({ role }) => role === "tool").content[0].output.value };
    const yes = { type: "tool-approval-response", approvalId: request.approvalId, approved: true };
    return { pause: [...messages, ...saidIn(result), { role: "tool", content: [yes] }] };
  });

export const openAiAgents = framework(async ({ firewall, spec, execute }, { id, name, args }, pause) => {
  const parameters = { type: "object", properties: {}, required: [], additionalProperties: true };
  const own = agentsTool({
    name,
    description: name,
    parameters,
    strict: false,
    execute,
  });
  const script = [...(pause ? [] : [functionCall(name, args, { callId: id })]), assistantMessage("Done.")];
  const model = new ScriptedModel(
    script.map((item) => ({ output: [item], usage: new Usage({ requests: 1 }) })),
  );
  const agent = new Agent({ name: "desk", model, tools: [governAgents(firewall, own, spec)] });
  const saved = pause && (await RunState.fromString(agent, pause));
  for (const interruption of saved?.getInterruptions() ?? []) saved.approve(interruption);
  const runner = new Runner({ tracingDisabled: true });
  const { state, interruptions, newItems } = await runner.run(agent, saved ?? "Go.");
  if (interruptions.length > 0) return { pause: state.toString() };
  return { told: newItems.findLast(({ type }) => type === "tool_call_output_item").output };
});

export const langGraph = framework(async ({ firewall, spec, execute }, call, pause) => {
  const script = pause ? [] : [[call]];
  const checkpointer = pause ?? new MemorySaver();
  const own = langChainTool(execute, { name: call.name, schema: ANY_ARGS });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", () => ({ messages: [new AIMessage({ content: "", tool_calls: script.shift() })] }))
    .addNode("tools", new ToolNode([governLangGraph(firewall, own, spec)]))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile({ checkpointer });
  const input = pause ? new Command({ resume: true }) : { messages: [{ role: "user", content: "Go." }] };
  const { messages, __interrupt__ } = await graph.invoke(input, { configurable: { thread_id: "t" } });
  if (__interrupt__) return { pause: checkpointer };
  return { told: JSON.parse(messages.find(({ type }) => type === "tool").content) };
});

export const a2a = framework(async ({ firewall, spec, execute }, { args }, pause) => {
  const tasks = pause?.tasks ?? new InMemoryTaskStore();
  const agent = new DefaultRequestHandler(AgentCard.fromJSON({}), tasks, governA2a(firewall, execute, spec));
  const { taskId, state, told } = await send(agent, [{ data: args }], { taskId: pause?.taskId });
  return { told, pause: state === "INPUT_REQUIRED" ? { tasks, taskId } : undefined };
});
