/**
 * Govern function tools of OpenAI Agents.
 *
 * @module sprag/openai-agents
 */
export { governTool, recordAnswer } from "@sprag/adapters/openai-agents";
export { type AdapterSpec, type Answer, currentAttempt, type GovernedResult } from "@sprag/adapters/spec";
