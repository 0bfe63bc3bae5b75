export { governTool, type McpToolSpec } from "./govern-tool.js";
export { classifyMcpReply, type SpragResult, toMcpResult } from "./result.js";
export { serveRunbook } from "./runbook/serve.js";
