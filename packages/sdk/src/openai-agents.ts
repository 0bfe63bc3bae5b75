/**
 * Govern function tools of OpenAI Agents.
 *
 * @module sprag/openai-agents
 */

export type { GovernedResult } from "@sprag/adapters/notice";
export { governTool, recordAnswer } from "@sprag/adapters/openai-agents";
export { type AdapterSpec, type Answer, currentAttempt } from "@sprag/adapters/spec";
