/**
 * Govern function tools of OpenAI Agents.
 *
 * @module sprag/openai-agents
 */

export type { Answer } from "@sprag/adapters/answers";
export type { GovernedResult } from "@sprag/adapters/notice";
export { governTool } from "@sprag/adapters/openai-agents";
export { recordAnswer, requestFor } from "@sprag/adapters/openai-agents-answers";
export { governMcpTools, type McpToolSpec } from "@sprag/adapters/openai-agents-mcp";
export { recordTool } from "@sprag/adapters/openai-agents-sources";
export { type AdapterSpec, currentAttempt, type FrameworkSpec } from "@sprag/adapters/spec";
export type { SourceSpec } from "@sprag/firewall";
