import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { governTool, recordAnswers, requestsFor } from "sprag/ai";
import { saidIn } from "./ai-versions.js";
import { schema as usual } from "./desk.js";

export function agentOn({ generateText, stepCountIs, tool, MockLanguageModelV3 }) {
  const toolsOf = ({ firewall, execute, spec, schema = usual }) => ({
    refund: governTool(firewall, tool({ inputSchema: schema, execute }), spec),
  });

  async function converse(tools, messages, turns) {
    const script = [...turns];
    const model = new MockLanguageModelV3({
      doGenerate: async () => ({
        content: script.shift()?.map(({ id, args }) => ({
          type: "tool-call",
          toolCallId: id,
          toolName: "refund",
          input: JSON.stringify(args),
        })) ?? [{ type: "text", text: "Done." }],
        finishReason: { unified: "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }),
    });
    const answer = await generateText({ model, tools, messages, stopWhen: stepCountIs(9) });
    const { content } = answer;
    const said = saidIn(answer);
    const results = said.flatMap((message) =>
      message.role === "tool" ? message.content.map(({ output }) => output.value ?? output) : [],
    );
    const named = await requestsFor({ tools, messages: [...messages, ...said] });
    return {
      said,
      requests: named.map(({ request }) => request.id),
      prompt: JSON.stringify(model.doGenerateCalls.at(-1)?.prompt),
      paused: content.some(({ type }) => type === "tool-approval-request"),
      results,
    };
  }

  async function start(desk, turns) {
    const opening = { role: "user", content: "Go." };
    const { said, ...outcome } = await converse(toolsOf(desk), [opening], turns);
    writeFileSync(join(desk.folder, "ai.json"), JSON.stringify([opening, ...said]));
    return outcome;
  }

  async function resume(desk, { owner, decline, ...answer }) {
    const messages = JSON.parse(readFileSync(join(desk.folder, "ai.json"), "utf8"));
    const requests = messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool-approval-request");
    messages.push({
      role: "tool",
      content: requests.map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, ...answer })),
    });
    const tools = toolsOf(desk);
    if (owner) await recordAnswers(owner, { tools, messages, decline });
    return converse(tools, messages, []);
  }

  return { start, resume, toolsOf };
}
