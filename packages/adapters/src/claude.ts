import type { Firewall } from "@sprag/firewall";
import { claude, type HookInput, type HookOutput } from "./hooks/claude.js";
import { isAboutCall } from "./hooks/host.js";
import { answerHook, type HookOptions } from "./hooks.js";
import { type AdapterSpec, checkSpec } from "./spec.js";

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
    isAboutCall(claude, input.hook_event_name) && input.tool_name !== name
      ? {}
      : ((await answerHook({ firewall, host: claude, spec, input }, options)) ?? {});
}
