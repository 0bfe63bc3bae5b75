import { errorText, NotApplied, type Outcome, SpragError, toToolResult } from "@sprag/core";
import { begin, type Call, type Firewall, finish, isPassed, type Reply } from "@sprag/firewall";
import { type AdapterSpec, callOf, checkSpec, contextOf, type Invocation } from "./spec.js";

/** What Claude gives a hook. The fields after the first two are those of the three tool events. */
export interface HookInput {
  readonly hook_event_name: string;
  readonly session_id: string;
  readonly tool_name?: string;
  readonly tool_input?: unknown;
  readonly tool_use_id?: string;
  readonly tool_response?: unknown;
  readonly error?: unknown;
  readonly is_interrupt?: boolean;
}

export interface HookOutput {
  readonly hookSpecificOutput?:
    | {
        readonly hookEventName: "PreToolUse";
        readonly permissionDecision: "allow" | "deny";
        readonly permissionDecisionReason: string;
      }
    | { readonly hookEventName: "PostToolUse"; readonly additionalContext: string }
    | { readonly hookEventName: "PostToolUseFailure"; readonly additionalContext: string };
}

export interface HookTiming {
  /** How long the tool may run before its attempt counts as lost. Nothing renews it. It is 10 minutes unless set. */
  readonly leaseMs?: number;
  /** When `PreToolUse` gives up and denies. Keep it below the host's timeout. It is 20 seconds unless set. */
  readonly deadlineMs?: number;
}

export const DEFAULT_DEADLINE_MS = 20_000;
const DEFAULT_LEASE_MS = 600_000;

/**
 * Governs one of Claude's tools. Register the hook that it returns for `PreToolUse`, `PostToolUse` and
 * `PostToolUseFailure`: the first claims, and the others settle, in any process. It never throws, since Claude runs a
 * tool whose hook fails.
 *
 * @example
 * const matchers = [{ hooks: [governTool(firewall, "mcp__shop__refund", { effect: refund })] }];
 * const hooks = { PreToolUse: matchers, PostToolUse: matchers, PostToolUseFailure: matchers };
 */
export function governTool<Args>(
  firewall: Firewall,
  name: string,
  spec: AdapterSpec<Args, HookInput>,
  timing: HookTiming = {},
): (input: HookInput) => Promise<HookOutput> {
  checkSpec(spec);
  return async (input) => (input.tool_name === name ? answerHook(firewall, spec, input, timing) : {});
}

export function denial(reason: string): HookOutput {
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: reason,
    },
  };
}

/** The answer when Sprag itself fails. Before a tool it is a denial. After one, the attempt is left to recovery. */
export function failure(event: string, error: unknown): HookOutput {
  if (event !== "PostToolUse" && event !== "PostToolUseFailure")
    return denial(`Sprag could not check this call, so it did not run: ${errorText(error)}`);
  return {
    hookSpecificOutput: {
      hookEventName: event,
      additionalContext: `Sprag could not record this call: ${errorText(error)}`,
    },
  };
}

export async function answerHook<Args>(
  firewall: Firewall,
  spec: AdapterSpec<Args, HookInput>,
  input: HookInput,
  { leaseMs = DEFAULT_LEASE_MS, deadlineMs = DEFAULT_DEADLINE_MS }: HookTiming,
): Promise<HookOutput> {
  const {
    hook_event_name: event,
    tool_name: name,
    tool_input: args,
    tool_use_id: callId,
    session_id: place,
  } = input;
  try {
    if (event !== "PreToolUse" && event !== "PostToolUse" && event !== "PostToolUseFailure") return {};
    if (!callId)
      throw new SpragError("invalid_argument", "The hook's input has no tool_use_id. Upgrade Claude.");
    const invocation = { name, args, host: input, callId, place };
    if (event === "PreToolUse")
      return await before(firewall, callOf(firewall, spec, invocation), leaseMs, deadlineMs);
    if (isPassed(firewall, spec.tool ?? String(name), spec.server)) return {};

    const outcome = await after(firewall, spec, invocation);
    const asReported =
      event === "PostToolUse" && (outcome.status === "verified" || outcome.status === "unverified");
    return asReported
      ? {}
      : { hookSpecificOutput: { hookEventName: event, additionalContext: modelText(outcome) } };
  } catch (error) {
    return failure(event, error);
  }
}

const modelText = (outcome: Outcome) => JSON.stringify(toToolResult(outcome));

/** It never answers `ask`: a person's yes would then run the tool with no claim. */
async function before(
  firewall: Firewall,
  call: Call<unknown>,
  leaseMs: number,
  deadlineMs: number,
): Promise<HookOutput> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), deadlineMs);
  const overdue = new Promise<undefined>((resolve) =>
    late.signal.addEventListener("abort", () => resolve(undefined)),
  );
  const claiming = begin(
    firewall,
    { ...call, context: { ...call.context, signal: late.signal } },
    { leaseMs },
  ).then(async (reached) => {
    if (reached.status !== "claimed" || !late.signal.aborted) return reached;
    // Claude has been told no already, so this claim is known to be empty.
    const error = new NotApplied("The hook's deadline had passed.");
    return finish(firewall, reached.handoff, { error }, { classify: () => "not_applied" });
  });
  const reached = await Promise.race([claiming, overdue]).finally(() => clearTimeout(timer));
  if (!reached)
    return denial(
      `Sprag did not decide within ${deadlineMs} ms, so this call did not run. Make it again later.`,
    );
  if (reached.status === "passed") return {};
  if (reached.status !== "claimed") return denial(modelText(reached));
  // Claude's own prompt is skipped: a "no" there would leave the claim with no tool and no later hook.
  const permissionDecisionReason = `Sprag has claimed this call as ${reached.attemptId}.`;
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "allow",
      permissionDecisionReason,
    },
  };
}

/** The claim is found by the call's id. The tool, or another hook, may have changed what its effect was built from. */
function after<Args>(
  firewall: Firewall,
  spec: AdapterSpec<Args, HookInput>,
  invocation: Invocation<HookInput>,
): Promise<Outcome> {
  const { hook_event_name, tool_response, error, is_interrupt } = invocation.host;
  const context = contextOf(spec, invocation);
  const claim = { callId: String(context.callId), scope: context.scope, mission: context.mission };
  const known = { args: invocation.args, context, effect: spec.effect, ref: spec.ref };
  if (hook_event_name === "PostToolUse")
    return finish(firewall, claim, { result: tool_response }, { ...known, classify: spec.classify });
  // A tool that failed has finished. One that was interrupted may have left a request on its way.
  const classify = (reply: Reply) => spec.classify?.(reply) ?? (is_interrupt ? "error" : "ended");
  return finish(firewall, claim, { error }, { ...known, classify });
}
