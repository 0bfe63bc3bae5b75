// A scripted model asks for a large refund through the AI SDK. It runs once, after an owner approves.
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { owner } from "sprag";
import { governTool, recordAnswers } from "sprag/ai";
import { openDesk, RefundArgs, refund, report, shop } from "./shop.js";

const firewall = await openDesk();
const tools = {
  refund: governTool(
    firewall,
    tool({ inputSchema: RefundArgs, execute: async (args) => shop.refund(args) }),
    {
      effect: refund,
      context: { mission: "ticket-7" },
    },
  ),
};

const model = new MockLanguageModelV3({
  doGenerate: async ({ prompt }) => ({
    content: [
      prompt.at(-1)?.role === "user"
        ? {
            type: "tool-call",
            toolCallId: "call_1",
            toolName: "refund",
            input: '{"order":"A1","cents":9000}',
          }
        : { type: "text", text: "Refunded." },
    ],
    finishReason: { unified: "stop", raw: undefined },
    usage: {
      inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 0, text: 0, reasoning: 0 },
    },
    warnings: [],
  }),
});

const messages: ModelMessage[] = [{ role: "user", content: "Refund order A1." }];
const turn = () => generateText({ model, tools, messages, stopWhen: stepCountIs(5) });

const paused = await turn();
report("The run pauses for approval.");

messages.push(...paused.response.messages, {
  role: "tool",
  content: paused.content
    .filter((part) => part.type === "tool-approval-request")
    .map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true })),
});
await turn();
report("An approval only in the messages.");

await recordAnswers(owner(firewall, "ana"), { tools, messages });
await turn();
report("The owner's approval.");
await turn();
report("The same messages again.");
await firewall.close();
