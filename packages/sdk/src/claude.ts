/**
 * Govern Claude's tools with hooks.
 *
 * @module sprag/claude
 */
export { governTool, recordTool } from "@sprag/adapters/claude";
export type { HookOptions, HookTiming } from "@sprag/adapters/hooks";
export type { HookInput, HookOutput } from "@sprag/adapters/hooks/claude";
export type { AdapterSpec } from "@sprag/adapters/spec";
export type { SourceSpec } from "@sprag/firewall";
