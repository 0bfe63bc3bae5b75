import { isErrorResult, NotApplied, type Outcome, SpragError, toToolResult } from "@sprag/core";
import {
  abandon,
  begin,
  type Call,
  type Firewall,
  finish,
  type HostOptions,
  isPassed,
  type Reply,
} from "@sprag/firewall";
import {
  CALL_EVENTS,
  canPrompt,
  decision,
  END_EVENTS,
  endsAt,
  failure,
  type HookInput,
  type HookOutput,
  hasOnlyStarted,
  note,
  placeOf,
  problemWithEvent,
  serverOf,
  wasInterrupted,
} from "./claude-events.js";
import { type AdapterSpec, callOf, checkSpec, contextOf, type Invocation } from "./spec.js";

export interface HookTiming {
  /** How long the tool may run before its attempt counts as lost. Nothing renews it. It is 10 minutes unless set. */
  readonly leaseMs?: number;
  /** When `PreToolUse` gives up and denies. Keep it below the host's timeout. It is 20 seconds unless set. */
  readonly deadlineMs?: number;
}

/** With `ask: "host"`, what only a rule or the default asks about is left to Claude's own prompt. */
export interface HookOptions extends HookTiming, HostOptions {}

export const DEFAULT_DEADLINE_MS = 20_000;

const ONLY_STARTED = JSON.stringify({
  status: "in_progress",
  message: "It has only started, in the background. Do not report success until you have seen it end.",
});

/**
 * Governs one of Claude's tools. `PreToolUse` claims, and `PostToolUse` or `PostToolUseFailure` settles, in any process.
 * `PostToolBatch`, `Stop` and `SessionEnd` settle the claims that got no reply. It never throws, since
 * Claude runs a tool whose hook fails.
 *
 * @example
 * const on = [{ hooks: [governTool(firewall, "mcp__shop__refund", { effect: refund })] }];
 * const hooks = { PreToolUse: on, PostToolUse: on, PostToolUseFailure: on, PostToolBatch: on, Stop: on, SessionEnd: on };
 */
export function governTool<Args>(
  firewall: Firewall,
  name: string,
  spec: AdapterSpec<Args, HookInput>,
  options: HookOptions = {},
): (input: HookInput) => Promise<HookOutput> {
  checkSpec(spec);
  return async (input) =>
    CALL_EVENTS.includes(input.hook_event_name) && input.tool_name !== name
      ? {}
      : answerHook(firewall, spec, input, options);
}

export async function answerHook<Args>(
  firewall: Firewall,
  given: AdapterSpec<Args, HookInput>,
  input: HookInput,
  options: HookOptions,
): Promise<HookOutput> {
  const { hook_event_name: event, tool_name: name, tool_input: args, tool_use_id: callId } = input;
  const problem = problemWithEvent(event);
  // An unknown event that names a tool may come before that tool.
  if (problem) return { ...(name !== undefined && decision("deny", problem)), systemMessage: problem };
  try {
    const spec = { ...given, server: given.server ?? serverOf(input) };
    const invocation = { name, args, host: input, callId, place: placeOf(input) };
    if (END_EVENTS.includes(event)) {
      const { scope } = contextOf(spec, invocation);
      await abandon(firewall, (claim) => endsAt(input, placeIn(claim.callId)), { scope });
      return {};
    }
    if (!callId)
      throw new SpragError("invalid_argument", "The hook's input has no tool_use_id. Upgrade Claude.");
    if (event === "PreToolUse") {
      const ask = canPrompt(input) ? options.ask : undefined;
      return await before(firewall, callOf(firewall, spec, invocation), { ...options, ask });
    }
    if (isPassed(firewall, spec.tool ?? String(name), spec.server)) return {};
    if (hasOnlyStarted(input)) return note(event, ONLY_STARTED);

    const outcome = await after(firewall, spec, invocation);
    return !outcome || isAsReported(event, outcome) ? {} : note(event, modelText(outcome));
  } catch (error) {
    return failure(event, error);
  }
}

const modelText = (outcome: Outcome) => JSON.stringify(toToolResult(outcome));

/** Whether the model has already been told all that the outcome says. */
function isAsReported(event: string, outcome: Outcome): boolean {
  if (event === "PermissionDenied") return outcome.status === "failed";
  const isDone = outcome.status === "verified" || outcome.status === "unverified";
  return event === "PostToolUse" && isDone && outcome.reply === "ok";
}

/** The place that `contextOf` has put in a call's id. Another host's id has none. */
function placeIn(callId = ""): string {
  try {
    const [, place] = JSON.parse(callId);
    return typeof place === "string" ? place : "";
  } catch {
    return "";
  }
}

async function before(
  firewall: Firewall,
  call: Call<unknown>,
  { leaseMs, ask, deadlineMs = DEFAULT_DEADLINE_MS }: HookOptions,
): Promise<HookOutput> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), deadlineMs);
  const overdue = new Promise<undefined>((resolve) =>
    late.signal.addEventListener("abort", () => resolve(undefined)),
  );
  const claiming = begin(
    firewall,
    { ...call, context: { ...call.context, signal: late.signal } },
    { leaseMs, ask },
  ).then(async (begun) => {
    if (begun.status !== "claimed" || !late.signal.aborted) return begun;
    // Claude has been told no already, so this claim is known to be empty.
    const error = new NotApplied("The hook's deadline had passed.");
    return finish(firewall, begun.handoff, { error }, { classify: () => "not_applied" });
  });
  const begun = await Promise.race([claiming, overdue]).finally(() => clearTimeout(timer));
  if (!begun) {
    const reason = `Sprag did not decide within ${deadlineMs} ms, so this call did not run. Make it again later.`;
    return decision("deny", reason);
  }
  if (begun.status === "passed") return {};
  if (begun.status !== "claimed") return decision("deny", modelText(begun));

  const { authority } = begun;
  if (authority.kind === "host") return decision("ask", "Sprag's policy asks before this call runs.");
  // `allow` skips Claude's own prompt, which only an owner's yes to this very call may do.
  return authority.kind === "answer"
    ? decision("allow", `An owner approved this call, as request ${authority.requestId}.`)
    : {};
}

/** The claim is found by the call's id. The tool, or another hook, may have changed what its effect was built from. */
async function after<Args>(
  firewall: Firewall,
  spec: AdapterSpec<Args, HookInput>,
  invocation: Invocation<HookInput>,
): Promise<Outcome | undefined> {
  const { hook_event_name: event, tool_response, error, reason } = invocation.host;
  const context = contextOf(spec, invocation);
  const { scope, mission } = context;
  const callId = String(context.callId);
  if (wasInterrupted(invocation.host))
    return (await abandon(firewall, (claim) => claim.callId === callId, { scope }))[0];

  const claim = { callId, scope, mission };
  const known = { args: invocation.args, context, effect: spec.effect, ref: spec.ref };
  if (event === "PermissionDenied")
    return finish(firewall, claim, { error: new NotApplied(`Claude did not run it: ${reason}`) }, known);
  const hasFailed = event === "PostToolUseFailure" || isErrorResult(tool_response);
  const classify = (reply: Reply) => spec.classify?.(reply) ?? (hasFailed ? "ended" : undefined);
  const reply = event === "PostToolUse" ? { result: tool_response } : { error };
  return finish(firewall, claim, reply, { ...known, classify });
}
