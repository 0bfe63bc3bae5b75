/**
 * Govern LangChain tools in a LangGraph graph.
 *
 * @module sprag/langgraph
 */

export type { Answer } from "@sprag/adapters/answers";
export { type ApprovalInterrupt, governTool, recordAnswer } from "@sprag/adapters/langgraph";
export { recordTool } from "@sprag/adapters/langgraph-sources";
export { type AdapterSpec, currentAttempt, type FrameworkSpec } from "@sprag/adapters/spec";
export type { SourceSpec } from "@sprag/firewall";
