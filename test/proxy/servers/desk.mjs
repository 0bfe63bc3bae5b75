// A server on the official SDK, for both protocol generations. Each tool notes its name in the file `log`.
import { appendFileSync, readFileSync } from "node:fs";
import { acceptedContent, fromJsonSchema, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

export function desk(log) {
  const server = new McpServer({ name: "desk", version: "1.0.0" });
  const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
  const note = (line) => appendFileSync(log, `${line}\n`);
  const tool = (name, inputSchema, run) =>
    server.registerTool(name, { inputSchema }, (args, context) => {
      note(name);
      return run(args, context.mcpReq);
    });
  const progress = ({ notify, _meta }) =>
    notify({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: 1 } });
  const none = z.object({});

  tool("sum", z.object({ a: z.number(), b: z.number() }), ({ a, b }) => text(a + b));
  tool("fail", none, () => ({ ...text("out of order"), isError: true }));
  tool("search", z.object({ tokens: z.number() }), (usage) => text(usage));
  tool("refund", z.object({ order: z.string() }), ({ order }) => {
    if (order === "closed") throw new Error("The order is closed.");
    if (order !== "lost") note(`refunded ${order}`);
    return text("ok");
  });
  tool("get_order", z.object({ order: z.string() }), ({ order }) => {
    if (order === "hidden") throw new Error("The database is down.");
    return text({ refunded: readFileSync(log, "utf8").includes(`refunded ${order}`) });
  });
  tool("hang", none, async (_, request) => {
    request.signal.addEventListener("abort", () => note("cancelled"));
    await progress(request);
    return new Promise(() => {});
  });
  tool("confirm", none, (_, { inputResponses, requestState }) => {
    const answer = acceptedContent(inputResponses, "sure");
    if (answer) return text({ ...answer, state: requestState() });
    const sure = inputRequired.elicit({ message: "Sure?", requestedSchema: z.object({ yes: z.boolean() }) });
    return inputRequired({ inputRequests: { sure }, requestState: "asked" });
  });
  const region = { type: "string", "x-mcp-header": "Region" };
  tool("route", fromJsonSchema({ type: "object", properties: { region } }), text);
  tool("announce", none, () => {
    server.sendToolListChanged();
    return text("ok");
  });
  server.registerResource("note", "memo://note", {}, ({ href }) => ({
    contents: [{ uri: href, text: "hi" }],
  }));
  server.registerPrompt("greet", {}, () => ({
    messages: [{ role: "user", content: { type: "text", text: "hello" } }],
  }));
  return server;
}
