/**
 * Govern tools of the AI SDK.
 *
 * @module sprag/ai
 */
export { type GovernedAiTool, governTool, recordAnswers } from "@sprag/adapters/ai";
export type { GovernedResult } from "@sprag/adapters/notice";
export { type AdapterSpec, currentAttempt } from "@sprag/adapters/spec";
