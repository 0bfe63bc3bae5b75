import type { FunctionTool, MCPServer, RunContext } from "@openai/agents";
import { getAllMcpTools } from "@openai/agents-core";
import { ANYTHING, checkOptions, didYouMean, isErrorResult, isObject, SpragError } from "@sprag/core";
import type { Firewall, SourceSpec } from "@sprag/firewall";
import { governTool } from "./openai-agents.js";
import { recordTool } from "./openai-agents-sources.js";
import type { FrameworkSpec } from "./spec.js";

/** The spec of one of an MCP server's tools. `Args` are as the model sent them, so the effect must check them. */
export type McpToolSpec<Host = unknown, Args = never> = Omit<
  FrameworkSpec<
    Args,
    RunContext<Host>,
    unknown,
    unknown,
    { readonly context?: Host; readonly agent?: object }
  >,
  "server"
>;

type McpTool = Awaited<ReturnType<MCPServer["listTools"]>>[number];

/** What the SDK calls a server that has no name. Two programs may share it, and a URL may hold a key. */
const NO_NAME = /^(stdio|sse|streamable-http): /;

/**
 * The tools of a connected MCP server, behind the firewall, to give an agent in place of `mcpServers`. Each call is
 * recorded under the server's name, and a result with `isError` is never told as a success. A tool that `specs` does not
 * name is left out. One that is `"ungoverned"` is not judged, and its results are a source for `origins` and `seen`.
 *
 * `context` is for every tool that has none of its own. Without it, an ungoverned tool has the first that `specs` gives.
 *
 * @example
 * const tools = await governMcpTools(firewall, shop, { refund: { effect: refund }, get_order: "ungoverned" });
 *
 * @throws SpragError `invalid_argument` for a server with no name, or a tool that it does not have.
 */
export async function governMcpTools<Host = unknown>(
  firewall: Firewall,
  server: MCPServer,
  specs: Readonly<Record<string, McpToolSpec<Host> | "ungoverned">>,
  options: Pick<SourceSpec<RunContext<Host>>, "context"> = {},
): Promise<FunctionTool<Host>[]> {
  const refuse = (problem: string) => new SpragError("invalid_argument", `governMcpTools ${problem}`);
  if (typeof server?.listTools !== "function" || !isObject(specs))
    throw refuse("needs an MCP server, and a spec for each of its tools by name.");
  if (!server.name || NO_NAME.test(server.name))
    throw refuse(
      'needs a server with a name of its own, which approvals are bound to. Make it with name: "shop".',
    );

  checkOptions("governMcpTools's options", options, { context: ANYTHING });
  const contexts = [options, ...Object.values(specs)].map((spec) => Object(spec).context);
  const ofReads = contexts.find((context) => context !== undefined);

  const listed = await server.listTools();
  const names = listed.map(({ name }) => name);
  const tools: FunctionTool[] = [];
  for (const [name, spec] of Object.entries(specs)) {
    const found = listed.find((tool) => tool.name === name);
    if (!found)
      throw refuse(`finds no tool "${name}" in the server "${server.name}".${didYouMean(name, names)}`);
    for (const tool of await functionToolsOf(server, found)) {
      if (spec === "ungoverned")
        tools.push(recordTool(firewall, tool, { tool: name, server: server.name, context: ofReads }));
      else {
        const own = { tool: name, ...spec, context: spec?.context ?? options.context, server: server.name };
        tools.push(governTool(firewall, tool, own as never) as FunctionTool);
      }
    }
  }
  return tools as FunctionTool<Host>[];
}

/** The SDK's own function tool for an MCP tool, or none if the server's filter is a list that leaves it out. */
async function functionToolsOf(server: MCPServer, tool: McpTool): Promise<FunctionTool[]> {
  const { name: serverName, toolFilter, callToolResult } = server;
  const changed: Partial<MCPServer> = {
    cacheToolsList: false,
    listTools: async () => [tool],
    async callTool(...call) {
      const content = await server.callTool(...call);
      return isErrorResult(content) ? markedAsError(content) : content;
    },
    callToolResult:
      callToolResult &&
      (async (...call) => {
        const result = await callToolResult.apply(server, call);
        return isErrorResult(result) ? { ...result, content: markedAsError(result.content) } : result;
      }),
  };
  const view = new Proxy(server, { get: (_, key) => Reflect.get(key in changed ? changed : server, key) });
  const made = (await getAllMcpTools([view])) as FunctionTool[];
  if (typeof toolFilter !== "function") return made;
  // The SDK skips a filter that is a function unless it has a run, so each run asks it.
  const isEnabled: FunctionTool["isEnabled"] = async (runContext, agent) =>
    toolFilter({ runContext, agent, serverName }, structuredClone(tool));
  return made.map((each) => ({ ...each, isEnabled }));
}

/** The SDK gives a lone block in place of its list, so each block gets the mark too. No model or JSON shows it. */
function markedAsError<Content extends readonly object[]>(content: Content): Content {
  const mark = <Value>(value: Value) => Object.defineProperty(value, "isError", { value: true });
  const blocks = content.map((block) => mark({ ...block }));
  // The list also has the result's `_meta` and `structuredContent`.
  const copy = Object.defineProperties([], Object.getOwnPropertyDescriptors<object>(content));
  return mark(Object.assign(copy, blocks)) as unknown as Content;
}
