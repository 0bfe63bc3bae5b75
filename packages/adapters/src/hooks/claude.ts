// Claude Code's hooks, as the types of its Agent SDK give them.
import { SpragError } from "@sprag/core";
import type { Ending, HookCall, HookEvent, HookHost } from "./host.js";

/** What Claude gives a hook. The fields that start with `tool_` are those of the events about one call. */
export interface HookInput extends HookEvent {
  readonly permission_mode?: string;
  readonly tool_use_id?: string;
  readonly mcp_server?: { readonly name: string };
  readonly error?: unknown;
  readonly is_interrupt?: boolean;
  /** For `PermissionDenied`: why. */
  readonly reason?: unknown;
  /** For `UserPromptSubmit`: who wrote the prompt. */
  readonly source?: unknown;
}

export interface HookOutput {
  readonly hookSpecificOutput?:
    | {
        readonly hookEventName: "PreToolUse";
        readonly permissionDecision: "allow" | "deny" | "ask";
        readonly permissionDecisionReason: string;
      }
    | { readonly hookEventName: "PostToolUse"; readonly additionalContext: string }
    | { readonly hookEventName: "PostToolUseFailure"; readonly additionalContext: string };
  /** For the user, where an event has no way to tell the model. */
  readonly systemMessage?: string;
}

/** The modes in which `ask` reaches a person. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan", "auto"];

/** Codex sends Claude's input with a `turn_id`. It has no `ask`, and runs a tool whose hook gives that answer. */
function canPrompt(input: HookInput): boolean {
  return !("turn_id" in input) && PROMPTING_MODES.includes(input.permission_mode ?? "default");
}

function callOf({ tool_name: name = "", tool_use_id: id, mcp_server }: HookInput): HookCall {
  if (!id)
    throw new SpragError("invalid_argument", "The hook's input has no tool_use_id. Upgrade the agent.");
  // Older versions have the server only in the tool's name.
  return { name, id, server: mcp_server?.name ?? /^mcp__(.+?)__/.exec(name)?.[1] };
}

function endingOf(input: HookInput): Ending {
  const { hook_event_name: event, tool_response: result } = input;
  if (event === "PostToolUse" && hasOnlyStarted(input)) return { is: "started" };
  if (input.is_interrupt === true || Object(result).interrupted === true) return { is: "interrupted" };
  if (event === "PermissionDenied") return { is: "refused", why: String(input.reason) };
  if (event === "PostToolUseFailure") return { is: "error", reply: { error: input.error } };
  return { is: Object(result).isError === true ? "error" : "done", reply: { result } };
}

/** Work goes to the background on request, at a timeout, or by the user's key. */
function hasOnlyStarted({ tool_name, tool_input, tool_response }: HookInput): boolean {
  const { backgroundTaskId, status } = Object(tool_response);
  return (
    Object(tool_input).run_in_background === true ||
    typeof backgroundTaskId === "string" ||
    ["async_launched", "remote_launched"].includes(status) ||
    tool_name === "Monitor"
  );
}

/** A subagent's task, a wake-up and a task's notice come as prompts too. Where nothing says so, a notice has a tag first. */
function promptOf({ prompt, source, agent_id }: HookInput): { user?: string; agent?: string } {
  const text = String(prompt ?? "");
  const isByUser =
    source === undefined ? !/^\s*<[\w-]+[ >]/.test(text) : source === "user" || source === "sdk";
  return isByUser && !agent_id ? { user: text } : { agent: text };
}

function decision(permissionDecision: "allow" | "deny" | "ask", reason: string): HookOutput {
  return {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: reason },
  };
}

const SECONDS = { timeout: 30 };

export const claude: HookHost<HookInput, HookOutput> = {
  title: "Claude Code",
  events: {
    prompt: "UserPromptSubmit",
    before: "PreToolUse",
    after: ["PostToolUse", "PostToolUseFailure", "PermissionDenied"],
    end: ["PostToolBatch", "Stop", "StopFailure", "Interrupt", "SubagentStop", "SessionEnd"],
    afterBatch: "PostToolBatch",
  },
  callOf,
  endingOf,
  promptOf,
  endsSubagents(input) {
    const { hook_event_name: event, background_tasks: tasks } = Object(input);
    return event === "SessionEnd" || (event === "Stop" && Array.isArray(tasks) && tasks.length === 0);
  },
  deny: (reason) => decision("deny", reason),
  allow: (reason) => decision("allow", reason),
  ask: (input, reason) => (canPrompt(input) ? decision("ask", reason) : undefined),
  note: (event, text) =>
    event === "PostToolUse" || event === "PostToolUseFailure"
      ? { hookSpecificOutput: { hookEventName: event, additionalContext: text } }
      : { systemMessage: text },
  settings: {
    // Full paths are of one machine, and this is the file that a team does not share.
    file: ".claude/settings.local.json",
    shell: "Bash",
    entries: {
      UserPromptSubmit: SECONDS,
      PreToolUse: { ...SECONDS, onFailure: "block" },
      PostToolUse: SECONDS,
      PostToolUseFailure: SECONDS,
      PermissionDenied: SECONDS,
      PostToolBatch: SECONDS,
      Stop: SECONDS,
      StopFailure: SECONDS,
      Interrupt: SECONDS,
      SubagentStop: SECONDS,
      SessionEnd: SECONDS,
    },
    switchedOffBy: ({ disableAllHooks }) => (disableAllHooks ? "disableAllHooks" : undefined),
    next: "Start Claude Code in this folder, or restart it.",
  },
};
