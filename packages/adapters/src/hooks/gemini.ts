// Gemini CLI's hooks, as its hooks reference and its scheduler have them. An `allow` does nothing there. An `ask` would
// turn a denial by Gemini's own policy into a prompt, so the hook gives neither.
import type { Ending, HookEvent, HookHost } from "./host.js";

interface GeminiInput extends HookEvent {
  readonly mcp_context?: { readonly server_name: string; readonly tool_name: string };
}

const SHELL = "run_shell_command";

// The shell says how a command ended only in its text for the model: first, or in the last lines, after the output.
const STARTED = /^(?:<untrusted_context>\n)?Command (?:moved to|is running in) background/;
const CANCELLED = /^(?:<untrusted_context>\n)?Command was (?:automatically )?cancelled/;
const FAILED = /^(?:Exit Code|Signal): \w+\n(?:Background PIDs: .*\n)?Process Group PGID: /m;

function endingOf({ tool_name, tool_response: result, mcp_context }: GeminiInput): Ending {
  const { llmContent, error } = Object(result);
  const text = tool_name === SHELL && typeof llmContent === "string" ? llmContent : "";
  if (STARTED.test(text)) return { is: "started" };
  if (CANCELLED.test(text)) return { is: "interrupted" };
  if (!error) return { is: FAILED.test(text) ? "error" : "done", reply: { result } };
  const message = String(error.message);
  const own = mcp_context && serversResultIn(message);
  return { is: "error", reply: own ? { result: own } : { error: message } };
}

/** Gemini quotes a server's error result in a message of its own. A mapping's `notApplied` is about the server's words. */
function serversResultIn(message: string): unknown {
  const start = message.lastIndexOf(' with response: [{"functionResponse":');
  if (start < 0) return undefined;
  try {
    return JSON.parse(message.slice(message.indexOf("[", start)))[0].functionResponse.response;
  } catch {
    return undefined;
  }
}

/** Gemini puts the content of each `@file` into the prompt, after this line. */
const REFERENCED = "--- Content from referenced files ---";

function promptOf({ prompt }: GeminiInput): { user: string; agent?: string } {
  const [user = "", ...files] = String(prompt ?? "").split(REFERENCED);
  return files.length > 0 ? { user, agent: files.join("\n") } : { user };
}

const MILLISECONDS = { timeout: 30_000 };

export const gemini: HookHost<GeminiInput> = {
  title: "Gemini CLI",
  events: {
    prompt: "BeforeAgent",
    before: "BeforeTool",
    after: ["AfterTool"],
    end: ["AfterAgent", "SessionEnd"],
  },
  callOf: ({ tool_name: name = "", mcp_context: mcp }) =>
    mcp ? { name: `mcp__${mcp.server_name}__${mcp.tool_name}`, server: mcp.server_name } : { name },
  endingOf,
  promptOf,
  endsSubagents: () => true,
  deny: (reason) => ({ decision: "deny", reason }),
  note: (event, text) =>
    event === "AfterTool"
      ? { hookSpecificOutput: { hookEventName: event, additionalContext: text } }
      : { systemMessage: text },
  settings: {
    file: ".gemini/settings.json",
    shell: SHELL,
    entries: {
      BeforeAgent: MILLISECONDS,
      BeforeTool: MILLISECONDS,
      AfterTool: MILLISECONDS,
      AfterAgent: MILLISECONDS,
      SessionEnd: MILLISECONDS,
    },
    switchedOffBy: ({ hooksConfig }) =>
      Object(hooksConfig).enabled === false ? "hooksConfig.enabled" : undefined,
    next: "Start Gemini CLI in this folder, and trust the folder. Until then Gemini skips the hooks, and nothing is governed.",
  },
};
