/**
 * Govern Claude's tools with hooks.
 *
 * @module sprag/claude
 */
export { governTool, type HookOptions, type HookTiming } from "@sprag/adapters/claude";
export type { HookInput, HookOutput } from "@sprag/adapters/claude-events";
export type { AdapterSpec } from "@sprag/adapters/spec";
