/**
 * Govern Claude's tools with hooks.
 *
 * @module sprag/claude
 */
export { governTool, type HookInput, type HookOutput, type HookTiming } from "@sprag/adapters/claude";
export type { AdapterSpec } from "@sprag/adapters/spec";
