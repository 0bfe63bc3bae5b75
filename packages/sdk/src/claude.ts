/**
 * Govern Claude's tools with hooks.
 *
 * @module sprag/claude
 */
export { governTool } from "@sprag/adapters/claude";
export type { HookOptions, HookTiming } from "@sprag/adapters/hooks";
export type { HookInput, HookOutput } from "@sprag/adapters/hooks/claude";
export type { AdapterSpec } from "@sprag/adapters/spec";
