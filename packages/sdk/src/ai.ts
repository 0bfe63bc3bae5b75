/**
 * Govern tools of the AI SDK.
 *
 * @module sprag/ai
 */
export { governTool, recordAnswers } from "@sprag/adapters/ai";
export { type AdapterSpec, currentAttempt, type GovernedResult } from "@sprag/adapters/spec";
