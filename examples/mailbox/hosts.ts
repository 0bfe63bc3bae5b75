// The same conversation through two hosts. Each gives what the assistant was told of its calls.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import type { Context, Firewall } from "sprag";
import { governTool, recordTool } from "sprag/ai";
import type { LoadedPolicy } from "sprag/policy";
import { assistant, PROMPT } from "./assistant.js";
import { TOOLS } from "./mailbox.js";

/** The proxy records each result by itself. It never sees the chat, so the application records the user's words. */
export async function throughProxy(
  firewall: Firewall,
  proxy: Transport,
  context: Context,
): Promise<string[]> {
  await firewall.saw("user", PROMPT, context);
  const client = new Client({ name: "assistant", version: "1.0.0" });
  await client.connect(proxy);
  const told: string[] = [];
  const script = assistant();
  for (let step = script.next(""); !step.done; step = script.next(told.at(-1) ?? "")) {
    const { content } = await client.callTool({ name: step.value.name, arguments: step.value.args });
    told.push(String(Object(content)[0].text));
  }
  await client.close();
  return told;
}

/** `recordTool` wraps the tools that only read, and `governTool` the one that sends. */
export async function throughAdapter(
  firewall: Firewall,
  policy: LoadedPolicy,
  context: Context,
): Promise<string[]> {
  await firewall.saw("user", PROMPT, context);
  const tools = {
    read_mail: recordTool(firewall, tool(TOOLS.read_mail), { tool: "read_mail", context }),
    get_order: recordTool(firewall, tool(TOOLS.get_order), { tool: "get_order", context }),
    send_mail: governTool(firewall, tool<{ to: string; body: string }, string>(TOOLS.send_mail), {
      ...policy.tool("send_mail"),
      context,
      onPending: "return",
    }),
  };
  const told: string[] = [];
  await generateText({ model: scriptedModel(told), tools, prompt: PROMPT, stopWhen: stepCountIs(6) });
  return told;
}

function scriptedModel(told: string[]): MockLanguageModelV3 {
  const script = assistant();
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const { value: output } = Object(prompt.at(-1)?.content[0]).output ?? {};
      if (output) told.push(typeof output === "string" ? output : JSON.stringify(output));
      const { value: call } = script.next(told.at(-1) ?? "");
      const toolCallId = `call_${told.length}`;
      return {
        content: [
          call
            ? { type: "tool-call", toolCallId, toolName: call.name, input: JSON.stringify(call.args) }
            : { type: "text", text: "Done." },
        ],
        finishReason: { unified: "stop", raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      };
    },
  });
}
