import { copyFileSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { governTool, recordAnswer } from "sprag/langgraph";
import { schema as usual } from "./desk.js";

const thread = { configurable: { thread_id: "t" } };

export const toolsOf = ({ firewall, execute, spec, schema = usual }) => [
  governTool(firewall, tool(execute, { name: "refund", schema }), spec),
];

async function converse(desk, file, turns, inputFor) {
  const script = [...turns];
  const checkpointer = SqliteSaver.fromConnString(file);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", () => ({
      messages: [
        new AIMessage({
          content: "",
          tool_calls: script.shift()?.map((call) => ({ ...call, name: "refund" })),
        }),
      ],
    }))
    .addNode("tools", new ToolNode(toolsOf(desk)))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile({ checkpointer });
  const { messages, __interrupt__ } = await graph.invoke(await inputFor(graph), thread);
  checkpointer.db.close();
  return {
    paused: Boolean(__interrupt__),
    requests: (__interrupt__ ?? []).map(({ value }) => value.request?.id),
    prompt: JSON.stringify(messages.map(({ content }) => content)),
    results: messages.filter(({ type }) => type === "tool").map(({ content }) => JSON.parse(content)),
  };
}

export function start(desk, turns) {
  return converse(desk, join(desk.folder, "graph.db"), turns, () => ({
    messages: [{ role: "user", content: "Go." }],
  }));
}

/** Each resume starts from a copy of the paused graph, as when a worker dies before its checkpoint is saved. */
export function resume(desk, { owner, ...answer }) {
  const file = join(mkdtempSync(join(desk.folder, "resume-")), "graph.db");
  copyFileSync(join(desk.folder, "graph.db"), file);
  return converse(desk, file, [], async (graph) => {
    const { tasks } = await graph.getState(thread);
    if (owner)
      for (const paused of tasks.flatMap(({ interrupts }) => interrupts))
        await recordAnswer(owner, paused, answer);
    return new Command({ resume: answer });
  });
}
