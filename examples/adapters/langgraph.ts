// A scripted model asks for a large refund in a LangGraph graph. It runs once, after an owner approves.
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import {
  Command,
  INTERRUPT,
  isInterrupted,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { owner } from "sprag";
import { governTool, recordAnswer } from "sprag/langgraph";
import { openDesk, RefundArgs, refund, report, shop } from "./shop.js";

const firewall = await openDesk();
const refundTool = governTool(
  firewall,
  tool(async (args) => shop.refund(args), { name: "refund", schema: RefundArgs }),
  {
    effect: refund,
    context: (config) => ({ mission: config.configurable?.thread_id }),
  },
);

const asking = new AIMessage({
  content: "",
  tool_calls: [{ id: "call_1", name: "refund", args: { order: "A1", cents: 9000 } }],
});
const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", ({ messages }) => ({
    messages: [messages.length === 1 ? asking : new AIMessage("Refunded.")],
  }))
  .addNode("tools", new ToolNode([refundTool]))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile({ checkpointer: new MemorySaver() });
const thread = { configurable: { thread_id: "ticket-7" } };
const resume = () => graph.invoke(new Command({ resume: true }), thread);

await graph.invoke({ messages: [{ role: "user", content: "Refund order A1." }] }, thread);
report("The graph is interrupted.");

const paused = await resume();
report("A resume with no owner's answer.");

for (const interrupt of isInterrupted(paused) ? paused[INTERRUPT] : []) {
  await recordAnswer(owner(firewall, "ana"), interrupt, { approved: true });
}
await resume();
report("The owner's approval.");
await resume();
report("Another resume.");
await firewall.close();
