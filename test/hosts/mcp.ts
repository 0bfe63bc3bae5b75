// The MCP hosts, between the official client and the official server.
import { once } from "node:events";
import { createServer } from "node:http";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { governTool } from "sprag/mcp";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { connect } from "../mcp/clients.js";
import { TOOLS } from "./subjects.js";

function serverWith(handlerFor) {
  const server = new McpServer({ name: "bank", version: "1" });
  for (const name of TOOLS) server.registerTool(name, { inputSchema: z.looseObject({}) }, handlerFor(name));
  return server;
}

async function hostBehind(transport) {
  const client = await connect(1, transport);
  return {
    async call({ name, args }) {
      const { _meta, isError } = await client.callTool({ name, arguments: args });
      return _meta?.["sprag/outcome"] ?? { status: isError ? "an error with no outcome" : "passed" };
    },
    close: () => client.close(),
  };
}

export const mcpServer = {
  governsReads: true,
  async open({ firewall, loaded, tool }) {
    const [near, far] = InMemoryTransport.createLinkedPair();
    const handlerFor = (name) => governTool(firewall, (args) => tool(name, args), loaded.tool(name));
    await serverWith(handlerFor).connect(far);
    return hostBehind(near);
  },
};

/** A proxy in front of a server on loopback, which loses a reply by cutting the connection. `start` gives its transport. */
export const proxyWith = (start) => ({
  async open(setup) {
    const listener = createServer(async (request, response) => {
      if (request.method !== "POST") return response.writeHead(405).end();
      const cut = () => {
        response.destroy();
        return { content: [] };
      };
      const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
      await serverWith((name) => (args) => setup.tool(name, args).catch(cut)).connect(transport);
      await transport.handleRequest(request, response);
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void listener.close().closeAllConnections());
    await once(listener, "listening");
    return hostBehind(await start(setup, new URL(`http://127.0.0.1:${listener.address().port}/mcp`)));
  },
});
