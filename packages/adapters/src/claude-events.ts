// What Claude's hook events say about a tool, and the answers that a hook can give.
import { errorText } from "@sprag/core";

/** What Claude gives a hook. The fields that start with `tool_` are those of the events about one call. */
export interface HookInput {
  readonly hook_event_name: string;
  readonly session_id: string;
  /** Set inside a subagent. */
  readonly agent_id?: string;
  readonly permission_mode?: string;
  readonly tool_name?: string;
  readonly tool_input?: unknown;
  readonly tool_use_id?: string;
  readonly tool_response?: unknown;
  readonly mcp_server?: { readonly name: string };
  readonly error?: unknown;
  readonly is_interrupt?: boolean;
  /** For `PermissionDenied`: why. */
  readonly reason?: unknown;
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

/** The events about one call. */
export const CALL_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionDenied"];
/** The events after which no reply will come for an agent's calls. */
export const END_EVENTS = ["PostToolBatch", "Stop", "StopFailure", "Interrupt", "SubagentStop", "SessionEnd"];

/** The modes in which `ask` reaches a person. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan", "auto"];

/** Codex sends Claude's input with a `turn_id`. It has no `ask`, and runs a tool whose hook gives that answer. */
export function canPrompt(input: HookInput): boolean {
  return !("turn_id" in input) && PROMPTING_MODES.includes(input.permission_mode ?? "default");
}

/** The MCP server of a tool. Older versions of Claude have it only in the name, as `mcp__<server>__<tool>`. */
export function serverOf({ mcp_server, tool_name = "" }: HookInput): string | undefined {
  return mcp_server?.name ?? /^mcp__(.+?)__/.exec(tool_name)?.[1];
}

/** A call's place in the conversation. A subagent has its own, since its tools may outlast the main agent's turn. */
export function placeOf({ session_id, agent_id }: HookInput): string {
  return agent_id ? `${session_id}/${agent_id}` : session_id;
}

/** Whether one of `END_EVENTS` is the end for the calls at a place. */
export function endsAt(input: HookInput, place: string): boolean {
  const { hook_event_name: event, background_tasks } = input as HookInput & { background_tasks?: unknown };
  const isIdle = event === "Stop" && Array.isArray(background_tasks) && background_tasks.length === 0;
  const endsSubagents = event === "SessionEnd" || isIdle;
  return place === placeOf(input) || (endsSubagents && place.startsWith(`${input.session_id}/`));
}

/** Whether `PostToolUse` says only that the work has begun: on request, at a timeout, or by the user's key. */
export function hasOnlyStarted({
  hook_event_name,
  tool_name,
  tool_input,
  tool_response,
}: HookInput): boolean {
  const { backgroundTaskId, status } = Object(tool_response);
  return (
    hook_event_name === "PostToolUse" &&
    (Object(tool_input).run_in_background === true ||
      typeof backgroundTaskId === "string" ||
      ["async_launched", "remote_launched"].includes(status) ||
      tool_name === "Monitor")
  );
}

export function wasInterrupted({ is_interrupt, tool_response }: HookInput): boolean {
  return is_interrupt === true || Object(tool_response).interrupted === true;
}

export function decision(permissionDecision: "allow" | "deny" | "ask", reason: string): HookOutput {
  return {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: reason },
  };
}

/** Tells the model something after a tool or, where the event has no way to, the user. */
export function note(event: string, text: string): HookOutput {
  return event === "PostToolUse" || event === "PostToolUseFailure"
    ? { hookSpecificOutput: { hookEventName: event, additionalContext: text } }
    : { systemMessage: text };
}

/** The answer when Sprag itself fails. Before a tool it is a denial. After one, the attempt is left to recovery. */
export function failure(event: string, error: unknown): HookOutput {
  if (event === "PreToolUse")
    return decision("deny", `Sprag could not check this call, so it did not run: ${errorText(error)}`);
  const what = END_EVENTS.includes(event) ? "settle the calls that got no reply" : "record this call";
  return note(event, `Sprag could not ${what}: ${errorText(error)}`);
}

/** What is wrong with an event that the hook does not know. */
export function problemWithEvent(event: string): string | undefined {
  const known = [...CALL_EVENTS, ...END_EVENTS];
  if (known.includes(event)) return undefined;
  return `Sprag's hook does not know the event ${JSON.stringify(event)}. Register it only for ${known.join(", ")}.`;
}
