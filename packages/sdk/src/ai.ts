/**
 * Govern tools of the AI SDK.
 *
 * @module sprag/ai
 */
export { type GovernedAiTool, governTool } from "@sprag/adapters/ai";
export { type Conversation, recordAnswers, requestsFor } from "@sprag/adapters/ai-answers";
export { recordTool } from "@sprag/adapters/ai-sources";
export type { Answer } from "@sprag/adapters/answers";
export type { GovernedResult } from "@sprag/adapters/notice";
export { type AdapterSpec, currentAttempt, type FrameworkSpec } from "@sprag/adapters/spec";
export type { SourceSpec } from "@sprag/firewall";
