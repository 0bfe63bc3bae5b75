/**
 * The firewall inside an MCP server that is built on the official SDK.
 *
 * @module sprag/mcp
 */

export { recordTool, type SourceSpec } from "@sprag/firewall";
export { governTool, type McpToolSpec, type SpragResult } from "@sprag/mcp";
