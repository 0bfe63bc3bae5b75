// An MCP server whose one tool changes nothing, and declines a payment to "nobody".
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "bank", version: "1" });
const tool = { inputSchema: { to: z.string() }, annotations: { readOnlyHint: true } };
server.registerTool("pay", tool, ({ to }) => ({
  content: [{ type: "text", text: to === "nobody" ? "Declined." : "Done." }],
  isError: to === "nobody",
}));
await server.connect(new StdioServerTransport());
