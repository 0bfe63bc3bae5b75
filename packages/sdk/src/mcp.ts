/**
 * The firewall inside an MCP server that is built on the official SDK.
 *
 * @module sprag/mcp
 */
export { governTool, type McpToolSpec, type SpragResult } from "@sprag/mcp";
