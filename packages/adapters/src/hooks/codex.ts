// Codex's hooks, as its crate codex-hooks has them. They take Claude's shapes, but refuse `allow` and `ask`.
import { claude, type HookInput, type HookOutput } from "./claude.js";
import type { HookHost } from "./host.js";

interface CodexInput extends HookInput {
  readonly parent_tool_use_id?: string;
}

const SECONDS = { timeout: 30 };
/** The most that Codex gives a hook when it is leaving. */
const BRIEFLY = { timeout: 3 };

export const codex: HookHost<CodexInput, HookOutput> = {
  title: "Codex",
  events: {
    prompt: "UserPromptSubmit",
    before: "PreToolUse",
    after: ["PostToolUse"],
    end: ["Stop", "Interrupt", "SubagentStop", "SessionEnd"],
  },
  callOf: (input) => ({
    ...claude.callOf(input),
    // Codex takes a patch out of a shell command, and applies it as a call of its own.
    carriesOut: input.tool_name === "apply_patch" ? input.parent_tool_use_id : undefined,
  }),
  // The event comes only once a command has exited. It has the output, and not the exit code.
  endingOf: ({ tool_response: result }) => ({
    is: Object(result).isError === true ? "error" : "done",
    reply: { result },
  }),
  promptOf: claude.promptOf,
  endsSubagents: (input) => input.hook_event_name === "SessionEnd",
  deny: claude.deny,
  note: claude.note,
  settings: {
    file: ".codex/hooks.json",
    shell: "Bash",
    entries: {
      UserPromptSubmit: SECONDS,
      PreToolUse: { ...SECONDS, onFailure: "block" },
      PostToolUse: SECONDS,
      Stop: SECONDS,
      SubagentStop: SECONDS,
      Interrupt: BRIEFLY,
      SessionEnd: BRIEFLY,
    },
    next: "Start Codex in this folder, trust the folder, and trust the hooks under /hooks. Until then Codex skips them, and nothing is governed.",
  },
};
