// Codex, through `codex exec`, with a model that speaks the Responses API.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, installed } from "./agent.js";

const config = (modelUrl: string) => `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
wire_api = "responses"

[analytics]
enabled = false

[features]
apps = false
plugins = false
`;

/** `flags` go to `codex exec`. Its own sandbox lets it write to the folder that it runs in, but not to `.git`. */
export const codex = (flags: readonly string[] = ["--sandbox", "workspace-write"]): Agent => ({
  prepare(home, modelUrl, prompt) {
    mkdirSync(join(home, ".codex"), { recursive: true });
    writeFileSync(join(home, ".codex/config.toml"), config(modelUrl));
    return {
      env: {},
      args: [installed("@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check", ...flags, prompt],
    };
  },
  shell: (cmd) => ({ name: "exec_command", args: { cmd } }),
  toldIn({ input }) {
    const items = input as { type: string; output?: unknown }[];
    const last = items.findLastIndex(({ type }) => type.endsWith("_call_output"));
    // What a hook adds comes after the result, as a message.
    return last < 0 ? "" : JSON.stringify(items.slice(last));
  },
  stream(turn) {
    const item =
      "call" in turn
        ? {
            type: "function_call",
            call_id: turn.id,
            name: turn.call.name,
            namespace: turn.call.server && `mcp__${turn.call.server}`,
            arguments: JSON.stringify(turn.call.args),
          }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: turn.text }] };
    return [
      { type: "response.created", response: { id: turn.id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: turn.id } },
    ];
  },
});
