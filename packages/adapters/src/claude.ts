import { type Firewall, readsBy, type SourceSpec } from "@sprag/firewall";
import { claude, type HookInput, type HookOutput } from "./hooks/claude.js";
import { failure, isAboutCall } from "./hooks/host.js";
import { answerHook, type HookOptions, recordPrompt, recordRead } from "./hooks.js";
import { type AdapterSpec, checkSpec } from "./spec.js";

/**
 * Governs one of Claude's tools. `PreToolUse` claims, and `PostToolUse` or `PostToolUseFailure` settles, in any process.
 * `PostToolBatch`, `Stop` and `SessionEnd` settle the claims that got no reply. It never throws, since
 * Claude runs a tool whose hook fails. `UserPromptSubmit` records the prompt as the source `user`.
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
    isAboutCall(claude, input.hook_event_name) && input.tool_name !== name
      ? {}
      : ((await answerHook({ firewall, host: claude, spec, input }, options)) ?? {});
}

/**
 * Records the results of one of Claude's tools that only reads, as a source for the policy's `origins` and `seen`.
 * Register it for `PreToolUse`, which denies only if the ledger cannot be written, and for `PostToolUse`.
 *
 * @example
 * const on = [{ hooks: [recordTool(firewall, "WebFetch", { context: (input) => ({ mission: input.session_id }) })] }];
 * const hooks = { UserPromptSubmit: on, PreToolUse: on, PostToolUse: on };
 */
export function recordTool(
  firewall: Firewall,
  name: string,
  spec: SourceSpec<HookInput> = {},
): (input: HookInput) => Promise<HookOutput> {
  readsBy(firewall, spec, name);
  return async (input) => {
    const event = input.hook_event_name;
    const hook = { firewall, host: claude, spec, input };
    try {
      if (event === claude.events.prompt) return (await recordPrompt(hook)) ?? {};
      if (!isAboutCall(claude, event) || input.tool_name !== name) return {};
      return (await recordRead(hook, claude.callOf(input))) ?? {};
    } catch (error) {
      return failure(claude, event, error);
    }
  };
}
