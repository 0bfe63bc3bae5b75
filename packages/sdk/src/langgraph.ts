/**
 * Govern LangChain tools in a LangGraph graph.
 *
 * @module sprag/langgraph
 */

export type { Answer } from "@sprag/adapters/answers";
export { type ApprovalInterrupt, governTool, recordAnswer } from "@sprag/adapters/langgraph";
export { type AdapterSpec, currentAttempt, type FrameworkSpec } from "@sprag/adapters/spec";
