// Gemini CLI, headless, with a model that speaks the Gemini API.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, installed, type ToolCall } from "./agent.js";

const SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  general: { enableAutoUpdate: false },
  privacy: { usageStatisticsEnabled: false },
};

const nameOf = ({ server, name }: ToolCall) => (server ? `mcp_${server}_${name}` : name);

export const gemini: Agent = {
  prepare(home, modelUrl, prompt) {
    mkdirSync(join(home, ".gemini"), { recursive: true });
    writeFileSync(join(home, ".gemini/settings.json"), JSON.stringify(SETTINGS));
    const flags = ["--model", "scripted", "--approval-mode", "yolo", "--prompt", prompt];
    return {
      env: {
        GOOGLE_GEMINI_BASE_URL: modelUrl,
        GEMINI_API_KEY: "scripted",
        GEMINI_CLI_TRUST_WORKSPACE: "true",
      },
      args: [installed("@google/gemini-cli/bundle/gemini.js"), ...flags],
    };
  },
  shell: (command) => ({ name: "run_shell_command", args: { command } }),
  toldIn: ({ tools, contents }) => (tools ? JSON.stringify((contents as unknown[]).at(-1)) : undefined),
  stream(turn) {
    const part =
      "call" in turn
        ? { functionCall: { name: nameOf(turn.call), args: turn.call.args } }
        : { text: turn.text };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};
