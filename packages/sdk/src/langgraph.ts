/**
 * Govern LangChain tools in a LangGraph graph.
 *
 * @module sprag/langgraph
 */
export { type ApprovalInterrupt, governTool, recordAnswer } from "@sprag/adapters/langgraph";
export { type AdapterSpec, type Answer, currentAttempt } from "@sprag/adapters/spec";
