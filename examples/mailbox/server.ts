// The mailbox as an MCP server on standard input and output. It knows nothing of Sprag.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { TOOLS } from "./mailbox.js";

const server = new McpServer({ name: "mailbox", version: "1.0.0" });
for (const [name, { inputSchema, execute }] of Object.entries(TOOLS)) {
  server.registerTool(name, { inputSchema }, (args: unknown) => ({
    content: [{ type: "text" as const, text: execute(args as never) }],
  }));
}
await server.connect(new StdioServerTransport());
