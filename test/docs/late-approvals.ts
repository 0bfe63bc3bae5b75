// docs/frameworks.md has a sample for each adapter that ends in a worker, `work`. This code is added to that sample: it
// makes a call in the framework's own loop, approves it, runs the worker, and prints what the chat was told.

const APPROVE = `
import { owner } from "sprag";
const ana = owner(firewall, "ana");
for (const { id, digest } of await ana.pending()) await ana.approve(id, { digest });
const stop = new AbortController();
setTimeout(() => stop.abort(), 20_000).unref();
const statusIn = (told: unknown) => /pending|carried out/.exec(JSON.stringify(told))?.[0];
`;

export const LATE_APPROVALS = {
  "sprag/ai": `
import { MockLanguageModelV3 } from "ai/test";
const script = [[{ type: "tool-call", toolCallId: "c", toolName: "refund", input: '{"order":"A1","cents":1}' }]];
const rest = { finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
const doGenerate = async () => ({ content: script.shift() ?? [{ type: "text", text: "It waits." }], ...rest }) as never;
const { text } = await reply(new MockLanguageModelV3({ doGenerate }), "chat-7", [{ role: "user", content: "Go." }]);
console.log(text); // → It waits.
${APPROVE}
await work(stop.signal, (chat, message) => stop.abort(console.log(chat, statusIn(message)))); // → chat-7 carried out
`,

  "sprag/openai-agents": `
import { MemorySession, Runner } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
const script = [functionCall("refund", { order: "A1", cents: 1 }, { callId: "c" }), assistantMessage("It waits.")];
const model = new ScriptedModel(script.map((item) => [item]));
const session = new MemorySession();
const { finalOutput } = await new Runner({ tracingDisabled: true }).run(agentFor("chat-7").clone({ model }), "Go.", { session });
console.log(finalOutput); // → It waits.
${APPROVE}
await work(stop.signal, (chat) => (stop.abort(console.log(chat)), session)); // → chat-7
console.log(statusIn((await session.getItems()).at(-1))); // → carried out
`,

  "sprag/langgraph": `
import { AIMessage } from "@langchain/core/messages";
import { MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
const script = [[{ id: "c", name: "refund", args: { order: "A1", cents: 1 } }]];
let onMessages = (_: readonly { content: unknown }[]) => {};
const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", ({ messages }) => (onMessages(messages), { messages: [new AIMessage({ content: "", tool_calls: script.shift() })] }))
  .addNode("tools", new ToolNode(tools))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile({ checkpointer: new MemorySaver() });
await graph.invoke({ messages: [{ role: "user", content: "Go." }] }, { configurable: { thread_id: "chat-7" } });
${APPROVE}
onMessages = (all) => stop.abort(console.log(all.flatMap(({ content }) => statusIn(content) ?? []).join())); // → pending,carried out
await work(stop.signal, graph);
`,

  "sprag/a2a": `
import { GetTaskRequest, type Task, TaskState } from "@a2a-js/sdk";
const message = { messageId: "m1", role: "ROLE_USER", parts: [{ data: { cents: 9000 } }] };
const task = (await handler.sendMessage(SendMessageRequest.fromJSON({ message }), new ServerCallContext())) as Task;
${APPROVE}
const working = work(stop.signal);
const stateNow = async () => (await handler.getTask(GetTaskRequest.fromJSON({ id: task.id }), new ServerCallContext())).status?.state;
for (let tries = 0; tries < 500 && (await stateNow()) !== TaskState.TASK_STATE_COMPLETED; tries++)
  await new Promise((resolve) => setTimeout(resolve, 20));
stop.abort();
console.log((await working).length, TaskState[(await stateNow()) ?? 0]); // → 1 TASK_STATE_COMPLETED
`,

  "sprag/mcp": `
await handler({ order: "A1", cents: 1 }, {} as never);
${APPROVE}
await work(stop.signal, (_, result) => stop.abort(console.log(statusIn(result)))); // → carried out
`,
};
