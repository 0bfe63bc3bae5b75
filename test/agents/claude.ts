// Claude Code, through its Agent SDK, with a model that speaks the Messages API.
import { fileURLToPath } from "node:url";
import type { Agent, ToolCall } from "./agent.js";

const nameOf = ({ server, name }: ToolCall) => (server ? `mcp__${server}__${name}` : name);

export const claude: Agent = {
  prepare: (_home, modelUrl, prompt) => ({
    env: {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: "scripted",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
    args: [fileURLToPath(new URL("claude-query.mjs", import.meta.url)), prompt],
  }),
  shell: (command) => ({ name: "Bash", args: { command } }),
  toldIn({ tools, messages }) {
    if (!Array.isArray(tools) || tools.length === 0) return undefined;
    const all = messages as { role: string }[];
    return JSON.stringify(all.slice(all.findLastIndex(({ role }) => role === "assistant") + 1));
  },
  stream(turn) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [content_block, delta, stop_reason] =
      "call" in turn
        ? [
            { type: "tool_use", id: turn.id, name: nameOf(turn.call), input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(turn.call.args) },
            "tool_use",
          ]
        : [{ type: "text", text: "" }, { type: "text_delta", text: turn.text }, "end_turn"];
    const message = {
      id: turn.id,
      type: "message",
      role: "assistant",
      model: "scripted",
      content: [],
      usage,
    };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ];
  },
};
