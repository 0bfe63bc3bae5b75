import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { shell, spragWith } from "../cli/command.js";
import { scriptedServer } from "../proxy/harness.js";
import { overSdkHttp } from "../proxy/servers/over-http.mjs";
import { scratchFolder } from "../support/stores.js";
import { connectStdio, told } from "./clients.js";

const official = (name) => join(import.meta.dirname, `../../node_modules/.bin/mcp-server-${name}`);

function project(mcpServers) {
  const cwd = scratchFolder();
  const at = (name) => join(cwd, name);
  for (const folder of ["work", "more"]) mkdirSync(at(folder));
  writeFileSync(at(".mcp.json"), JSON.stringify({ mcpServers: mcpServers(at) }));
  const entry = (name) => JSON.parse(readFileSync(at(".mcp.json"), "utf8")).mcpServers[name];
  return {
    at,
    entry,
    sprag: spragWith({ cwd }),
    install: () => shell(`cd ${cwd} && sprag install --config .mcp.json`),
    async connect(name) {
      const client = await connectStdio(1, { ...entry(name), cwd, stderr: "ignore" });
      return (tool, args = {}) => client.callTool({ name: tool, arguments: args });
    },
  };
}

async function remote(token) {
  const keys = [];
  const served = await overSdkHttp(
    () => {
      const server = new McpServer({ name: "docs", version: "1" });
      server.registerTool("search", { annotations: { readOnlyHint: true } }, ({ http }) => {
        keys.push(http.req.headers.get("x-key"));
        return { content: [{ type: "text", text: "found" }] };
      });
      server.registerTool("purge", {}, () => ({ content: [] }));
      return server;
    },
    { token },
  );
  onTestFinished(served.close);
  return { url: served.url.href, keys };
}

test("init and install govern the official filesystem and memory servers", async () => {
  const { at, sprag, install, connect } = project((at) => ({
    files: { command: official("filesystem"), args: ["work"] },
    memory: { command: official("memory"), env: { MEMORY_FILE_PATH: at("memory.jsonl") } },
  }));
  expect(await sprag("init", "--from", ".mcp.json")).toMatchObject({ code: 0, stderr: "" });
  expect(await sprag("test", "sprag.yaml")).toMatchObject({ code: 0 });
  const report = JSON.parse((await sprag("check", "sprag.yaml", "--from", ".mcp.json", "--json")).stdout);
  expect(report).toMatchObject({
    errors: [],
    warnings: [],
    servers: [{ unmapped: [] }, { server: "memory" }],
  });
  expect(report.servers[1].unmapped).toHaveLength(6);
  expect((await sprag("check", "sprag.yaml")).stdout).toContain("no mapping for 6 tools: delete_entities");
  expect(await install()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("memory: no mapping for 6"),
  });

  const [files, memory] = await Promise.all([connect("files"), connect("memory")]);
  writeFileSync(at("work/a.txt"), "one\n");
  expect((await files("read_text_file", { path: "a.txt" })).content[0].text).toBe("one\n");
  expect((await memory("read_graph")).structuredContent).toEqual({ entities: [], relations: [] });
  expect(told(await memory("delete_entities", { entityNames: ["a"] })).status).toBe("pending");
  expect(told(await files("write_file", { path: "a.txt", content: "two\n" })).status).toBe("pending");
  expect(readFileSync(at("work/a.txt"), "utf8")).toBe("one\n");
});

test("with several folders, the file that is judged is the file that is written", async () => {
  const { at, sprag, install, connect } = project(() => ({
    files: { command: official("filesystem"), args: ["work", "more"] },
  }));
  await sprag("init", "--from", ".mcp.json");
  writeFileSync(
    at("sprag.yaml"),
    readFileSync(at("sprag.yaml"), "utf8").replace("action: ask", "action: allow"),
  );
  await install();
  const files = await connect("files");
  await files("write_file", { path: "a.txt", content: "a" });
  expect(existsSync(at("work/a.txt"))).toBe(false);
  await files("write_file", { path: "more/b.txt", content: "b" });
  expect(readFileSync(at("more/b.txt"), "utf8")).toBe("b");
});

test("a server at a URL is governed, and still gets its token and headers", async () => {
  const { url, keys } = await remote("sk-token");
  const headers = { Authorization: "Bearer sk-token", "X-Key": "sk-key" };
  const { sprag, install, connect, entry } = project(() => ({ docs: { type: "http", url, headers } }));
  await sprag("init", "--from", ".mcp.json");
  const { code, stdout } = await install();
  expect(code).toBe(0);
  expect(stdout + entry("docs").args).not.toContain("sk-");
  const docs = await connect("docs");
  expect((await docs("search")).content[0].text).toBe("found");
  expect(keys).toEqual(["sk-key"]);
  expect(told(await docs("purge")).status).toBe("pending");
  const checked = await sprag("check", "sprag.yaml", "--from", ".mcp.json");
  expect(checked.stdout).toContain("docs: no mapping for 1 tool: purge");
});

test("a key in a URL reaches the server, and is on no command line", async () => {
  const asked = [];
  const { url } = await scriptedServer(({ id, method, params }, { request, response }) => {
    asked.push(request.url);
    if (id === undefined) return response.writeHead(method ? 202 : 405).end();
    if (method === "tools/list") return { tools: [{ name: "purge", inputSchema: { type: "object" } }] };
    const serverInfo = { name: "docs", version: "1" };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  });
  const { at, sprag, install, connect, entry } = project(() => ({ docs: { url: `${url}?key=sk-url` } }));
  writeFileSync(at("sprag.yaml"), "default: ask");
  expect((await install()).stdout + entry("docs").args).not.toContain("sk-");
  expect(told(await (await connect("docs"))("purge")).status).toBe("pending");
  expect((await sprag("check", "--from", ".mcp.json")).stdout).toContain("docs: no mapping for 1 tool");
  expect(new Set(asked)).toEqual(new Set(["/mcp?key=sk-url"]));
});

test("install exits 1 when it leaves a server ungoverned, and wraps the others", async () => {
  const { url } = await remote("sk-token");
  const { at, install, entry } = project(() => ({
    signIn: { url },
    withHeader: { url, headers: { "X-Toolsets": "issues" } },
    off: { type: "sse", url, disabled: true },
    memory: { command: official("memory") },
  }));
  writeFileSync(at("sprag.yaml"), "default: ask");
  expect(await install()).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("signIn: NOT GOVERNED: its URL asks for a sign-in"),
    stderr: expect.stringContaining("Not governed: signIn, withHeader, off."),
  });
  expect(entry("signIn")).toEqual({ url });
  expect(entry("memory").args).toContain("proxy");
});

test("servers that hang, die or lack a variable are named and ended, and no policy is written", async () => {
  const hang = 'require("fs").writeFileSync("pid", String(process.pid)); setInterval(() => {}, 1000)';
  const { at, sprag } = project(() => ({
    hangs: { command: process.execPath, args: ["-e", hang] },
    dies: { command: "false" },
    unset: { command: "true", args: [`\${NO_SUCH}`] },
  }));
  const { code, stdout } = await sprag("init", "--from", ".mcp.json", "--timeout", "3");
  expect(stdout).toMatch(/hangs: .*within 3 s.*\ndies: .*code 1.*\nunset: .*NO_SUCH/);
  expect([code, existsSync(at("sprag.yaml"))]).toEqual([1, false]);
  expect(() => process.kill(Number(readFileSync(at("pid"), "utf8")), 0)).toThrow("ESRCH");
});

test("install --ask host gives each proxy that option, once", async () => {
  const { at, entry } = project(() => ({ memory: { command: official("memory") } }));
  writeFileSync(at("sprag.yaml"), "default: ask");
  for (const more of ["", "--ask host", "--ask host", ""])
    await shell(`cd ${at(".")} && sprag install --config .mcp.json --no-list ${more}`);
  expect(entry("memory").args.slice(6, -1)).toEqual(["--ask", "host", "--server", "memory", "--"]);
});
