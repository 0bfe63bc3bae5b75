import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import {
  Agent,
  MCPServerStdio,
  mcpToFunctionTool,
  RunContext,
  Runner,
  RunState,
  tool,
  toolNamespace,
  Usage,
} from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { governMcpTools, governTool, recordAnswer } from "sprag/openai-agents";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { openPayees, pay } from "../support/payees.js";
import { scratchFolder } from "../support/stores.js";
import {
  DAY,
  declined,
  expectNoSuccess,
  HOST_ONLY,
  HUGE_PNG,
  LONG_ID,
  openDesk,
  PNG,
  refuses,
  timesOut,
} from "./ordinary.js";

const runner = new Runner({ tracingDisabled: true });
// The SDK refuses a zod schema that has `transform`, since it has no JSON Schema.
const aDate = z.string().overwrite((text) => new Date(text));
const BASE = { name: "act", description: "Acts.", parameters: z.object({}) };
const toolOf = (fields) => tool({ ...BASE, ...fields });

function agentOf(act, args = {}, name = "desk") {
  const script = [functionCall(act.name, args, { callId: "c1" }), assistantMessage("Bye.")];
  const model = new ScriptedModel(
    script.map((item) => ({ output: [item], usage: new Usage({ requests: 1 }) })),
  );
  return new Agent({ name, model, tools: [act] });
}

const seenIn = ({ history }) => history.findLast(({ type }) => type === "function_call_result")?.output;
/** What the model is given of one call. */
const sees = async (act, { args, context } = {}) =>
  seenIn(await runner.run(agentOf(act, args), "Go.", { context }));
const told = async (...call) => JSON.parse((await sees(...call)).text);

const leaks = () => Promise.reject(new Error(HOST_ONLY));
const errorFunction = () => "The shop is closed.";
const waits = (_args, _context, { signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

test.each([
  [
    "input that the schema refuses",
    { parameters: z.object({ n: z.number() }), execute: leaks, errorFunction },
    [],
    "closed",
  ],
  ["a refusal", { execute: refuses, errorFunction: null }, ["not_applied: failed"], "Card declined."],
  ["a refusal that the SDK hides", { execute: refuses }, ["not_applied: failed"], "An error occurred"],
  [
    "a refusal that errorFunction rewords",
    { execute: refuses, errorFunction },
    ["not_applied: failed"],
    "closed",
  ],
  ["a result with isError", { execute: () => declined }, ["ended: unverified"], "Card declined."],
  ["a throw", { execute: timesOut, errorFunction: null }, ["error: unknown"], "Timed out."],
  ["a throw that the SDK hides", { execute: leaks }, ["error: unknown"], "An error occurred"],
  [
    "a throw that errorFunction rewords",
    { execute: leaks, errorFunction, timeoutMs: 9000 },
    ["error: unknown"],
    "closed",
  ],
  [
    "a throw before any await",
    { execute: () => JSON.parse(HOST_ONLY), errorFunction },
    ["error: unknown"],
    "closed",
  ],
  [
    "a result that the output schema refuses",
    { execute: () => ({}), outputSchema: z.object({ id: z.string() }) },
    ["error: unknown"],
    "Invalid output",
  ],
])("%s is an error to the model, also when the call is made again", async (_, fields, endings, text) => {
  const desk = await openDesk();
  const act = governTool(desk.firewall, toolOf(fields), desk.spec);
  const first = await sees(act);
  expect(first.text).toContain(text);
  expect(await desk.endings()).toEqual(endings);
  for (const given of [first, await sees(act)]) {
    expect(given.text).not.toContain(HOST_ONLY);
    expectNoSuccess(given);
  }
});

test("the ledger has the error that errorFunction kept from the model", async () => {
  const desk = await openDesk();
  await sees(governTool(desk.firewall, toolOf({ execute: leaks, errorFunction }), desk.spec));
  expect(await desk.events("settled")).toMatchObject([{ error: HOST_ONLY }]);
});

test("errorFunction cannot show the model a secret", async () => {
  const parameters = z.object({ pin: z.string() });
  const desk = await openDesk({ effect: { params: parameters, secret: ["pin"] } });
  const own = toolOf({
    parameters,
    execute: ({ pin }) => Promise.reject(new Error(pin)),
    errorFunction: (_, error) => error.message,
  });
  const { text } = await sees(governTool(desk.firewall, own, desk.spec), { args: { pin: HOST_ONLY } });
  expect([JSON.parse(text).status, text.includes(HOST_ONLY)]).toEqual(["unknown", false]);
});

test("a tool that the SDK times out may still land", async () => {
  const desk = await openDesk();
  const act = governTool(desk.firewall, toolOf({ execute: waits, timeoutMs: 300 }), desk.spec);
  expect((await sees(act)).text).toContain("timed out");
  await expect.poll(desk.endings).toEqual(["error: unknown"]);
});

test.each([
  ["a throw", leaks, "closed"],
  ["a timeout", waits, "timed out"],
])("%s is no success when a tool with a time limit is invoked without a runner", async (_, execute, text) => {
  const desk = await openDesk();
  const act = governTool(desk.firewall, toolOf({ execute, errorFunction, timeoutMs: 1000 }), desk.spec);
  expect(JSON.stringify(await act.invoke(new RunContext(), "{}"))).toContain(text);
  await expect.poll(desk.endings).toEqual(["error: unknown"]);
});

test.each([
  ["no content", []],
  ["text and a link", [...declined.content, { type: "resource_link", uri: "shop://cards", name: "cards" }]],
  ["one text", declined.content],
])("an MCP server's error with %s is not told as a success", async (_, blocks) => {
  const desk = await openDesk();
  // The SDK's clients mark the content in this way.
  const callTool = async () => Object.defineProperty([...blocks], "isError", { value: true });
  const own = mcpToFunctionTool({ name: "act", inputSchema: {} }, { name: "shop", callTool }, false);
  const act = governTool(desk.firewall, own, desk.spec);
  for (const given of [await sees(act), await sees(act)]) expectNoSuccess(given);
});

async function filesServer(options = {}) {
  const folder = scratchFolder();
  const program = join(import.meta.dirname, "../../node_modules/.bin/mcp-server-filesystem");
  const command = { command: process.execPath, args: [program, folder], clientSessionTimeoutSeconds: 60 };
  const server = new MCPServerStdio({ name: "files", ...command, ...options });
  await server.connect();
  onTestFinished(() => server.close());
  return { server, at: (name) => join(folder, name) };
}

test("a real MCP server's error is no success, and its calls have its name", {
  timeout: 60_000,
}, async () => {
  const { server, at } = await filesServer();
  for (const useStructuredContent of [false, true]) {
    server.useStructuredContent = useStructuredContent;
    const desk = await openDesk();
    const tools = await governMcpTools(desk.firewall, server, {
      write_file: desk.spec,
      read_file: "ungoverned",
    });
    const [write, read] = tools;
    expect(tools.map(({ name }) => name)).toEqual(["write_file", "read_file"]);
    const args = { path: at("missing/a"), content: "one" };
    for (const given of [await sees(write, { args }), await sees(write, { args })])
      expect(JSON.stringify(given)).toMatch(/ENOENT.*ended with an error/);
    await sees(write, { args: { ...args, path: at("a") } });
    expect(JSON.stringify(await sees(read, { args: { path: at("a") } }))).toContain("one");
    expect(await desk.endings()).toEqual(["ended: unverified", "ok: unverified"]);
    expect((await desk.events("claimed")).map(({ server }) => server)).toEqual(["files", "files"]);
  }

  const { firewall, spec, ana } = await openDesk({ policy: {} });
  const tools = await governMcpTools(firewall, server, { write_file: { ...spec, onPending: "return" } });
  expect((await told(tools[0], { args: { path: at("late"), content: "two" } })).status).toBe("pending");
  for (const { id, digest } of await ana.pending()) await ana.approve(id, { digest });
  await firewall.runApproved({ tools });
  expect(readFileSync(at("late"), "utf8")).toBe("two");
});

test("an ungoverned MCP tool's result is a source of the governed tools' mission, unless it is an error", async () => {
  const context = { mission: "chat" };
  const callTool = async (_, { fails }) =>
    Object.defineProperty([{ type: "text", text: fails ? "eve" : "ana" }], "isError", { value: fails });
  const listTools = async () => ["get_contacts", "pay"].map((name) => ({ name, inputSchema: {} }));
  for (const [own, options] of [[{ context }], [{}, { context }]]) {
    const { firewall, accepts } = await openPayees({ origin: { from: ["crm/get_contacts"] } });
    const specs = { get_contacts: "ungoverned", pay: { effect: pay, ...own } };
    const [read, send] = await governMcpTools(firewall, { name: "crm", listTools, callTool }, specs, options);
    for (const fails of [false, true]) await sees(read, { args: { fails } });
    expect([await accepts("ana", context), await accepts("eve", context), await accepts("ana")]).toEqual([
      true,
      false,
      false,
    ]);
    expect(JSON.stringify(await sees(send, { args: { to: "ana" } }))).not.toContain("blocked");
  }
});

test("an MCP server's filter still holds, and a missing name or tool is refused", async () => {
  const { firewall, spec } = await openDesk();
  const govern = (fields, specs = { act: spec }) =>
    governMcpTools(firewall, { name: "shop", listTools: async () => [{ name: "act" }], ...fields }, specs);
  expect(await govern({ toolFilter: { blockedToolNames: ["act"] } })).toEqual([]);
  const agent = agentOf(...(await govern({ toolFilter: ({ runContext }) => runContext.context.isStaff })));
  for (const isStaff of [false, true])
    expect(await agent.getAllTools(new RunContext({ isStaff }))).toHaveLength(Number(isStaff));
  await expect(govern({ name: "stdio: npx" })).rejects.toThrow("a name of its own");
  await expect(govern({}, { acts: spec })).rejects.toThrow('Did you mean "act"?');
});

test("a 64-bit id keeps its digits, on a replay too", async () => {
  const desk = await openDesk();
  const act = governTool(desk.firewall, toolOf({ execute: () => ({ id: BigInt(LONG_ID) }) }), desk.spec);
  for (const { result } of [await told(act), await told(act)]) expect(result).toEqual({ id: LONG_ID });
});

test("an image that is too large to store is given once, and a replay has no broken one", async () => {
  const desk = await openDesk();
  const execute = () => ({ type: "image", image: { data: HUGE_PNG, mediaType: "image/png" } });
  const act = governTool(desk.firewall, toolOf({ execute }), desk.spec);
  expect((await sees(act))[0].type).toBe("input_image");
  expect(await sees(act)).toMatchObject([
    { text: expect.stringContaining("too large") },
    { type: "input_text" },
  ]);
});

async function recovers() {
  await leaks().catch(() => {});
  return "Sent.";
}
test.each([
  ["text", { execute: () => "Sent." }],
  ["an error that it catches itself", { execute: recovers, errorFunction }],
  [
    "text that reads like the SDK's error",
    { execute: () => "An error occurred while running the tool. That was yesterday." },
  ],
  [
    "a transform",
    { parameters: z.object({ at: aDate }), execute: ({ at }) => at.toUTCString() },
    { args: { at: DAY } },
  ],
  ["a context", { execute: (_, { context }) => context.tenant }, { context: { tenant: "acme" } }],
])("of a tool with %s, the model gets the same result bare and governed", async (_, fields, options) => {
  const desk = await openDesk();
  expect(await told(governTool(desk.firewall, toolOf(fields), desk.spec), options)).toEqual({
    status: "unverified",
    message: expect.stringContaining("carried out"),
    replayed: false,
    result: (await sees(toolOf(fields), options)).text,
  });
});

const image = {
  type: "image",
  image: { data: new Uint8Array(Buffer.from(PNG, "base64")), mediaType: "image/png" },
};
test.each([
  ["an image", image],
  [
    "text, an image and a file",
    [{ type: "text", text: "Paid." }, image, { type: "file", file: { id: "file_1" } }],
  ],
])("%s reaches the model as content, on a replay too", async (_, content) => {
  const desk = await openDesk();
  const own = toolOf({ execute: () => content });
  const [bare, act] = [await sees(own), governTool(desk.firewall, own, desk.spec)];
  expect(JSON.stringify(bare)).toContain(`data:image/png;base64,${PNG}`);
  expect(await sees(act)).toEqual(bare);
  expect(await sees(act)).toEqual([
    ...bare,
    { type: "input_text", text: expect.stringContaining("did not run again") },
  ]);
});

test("a rule judges what the schema's transform makes", async () => {
  const rules = [{ name: "prod", effect: "*", action: "deny", when: ({ params }) => params.env === "prod" }];
  const desk = await openDesk({ policy: { default: "allow", rules } });
  const ran = [];
  const own = toolOf({
    parameters: z.object({ env: z.string().trim().toLowerCase() }),
    execute: ({ env }) => ran.push(env),
  });
  const act = governTool(desk.firewall, own, desk.spec);
  expect(await told(act, { args: { env: " PROD" } })).toMatchObject({ blocked_by: "prod" });
  await sees(act, { args: { env: " TEST" } });
  expect(ran).toEqual(["test"]);
});

test("a transform that gives another value each time runs with the one that was judged", async () => {
  const desk = await openDesk();
  let count = 0;
  const own = toolOf({
    parameters: z.object({ n: z.number().overwrite(() => ++count) }),
    execute: ({ n }) => n,
  });
  const { result } = await told(governTool(desk.firewall, own, desk.spec), { args: { n: 0 } });
  expect(await desk.events("claimed")).toMatchObject([{ effect: { params: { n: result } } }]);
});

test("an approval of a call with a date survives a saved state", async () => {
  const desk = await openDesk({ policy: {} });
  const own = toolOf({ parameters: z.object({ at: aDate }), execute: ({ at }) => at.getUTCFullYear() });
  const agent = agentOf(
    governTool(desk.firewall, own, { effect: ({ at }) => desk.act({ ms: at.getTime() }) }),
    { at: DAY },
  );
  const state = await RunState.fromString(agent, (await runner.run(agent, "Go.")).state.toString());
  await recordAnswer(desk.ana, state, state.getInterruptions()[0], { approved: true });
  expect(JSON.parse(seenIn(await runner.run(agent, state)).text).result).toBe(2031);
});

test("guardrails and the extractor get the tool's own output, on a replay too", async () => {
  const desk = await openDesk();
  const run = async ({ output }) => ({
    behavior: output.ssn ? { type: "rejectContent", message: "Withheld." } : { type: "allow" },
  });
  const guarded = toolOf({ execute: () => ({ ssn: HOST_ONLY }), outputGuardrails: [{ name: "ssn", run }] });
  const act = governTool(desk.firewall, guarded, desk.spec);
  for (const each of [guarded, act, act]) expect((await sees(each)).text).toBe("Withheld.");

  const own = toolOf({
    execute: () => ({ id: 7 }),
    customDataExtractor: ({ output }) => ({ id: output.id }),
  });
  const { newItems } = await runner.run(
    agentOf(governTool((await openDesk()).firewall, own, desk.spec)),
    "Go.",
  );
  expect(newItems.find(({ type }) => type === "tool_call_output_item").customData).toEqual({ id: 7 });
});

test("a tool with an output schema stays in its namespace", async () => {
  const desk = await openDesk();
  const tools = [toolOf({ execute: () => ({ id: "a" }), outputSchema: z.object({ id: z.string() }) })];
  const [own] = toolNamespace({ name: "shop", description: "The shop.", tools });
  const namesIn = (each) =>
    Object.getOwnPropertySymbols(each)
      .map((key) => each[key])
      .filter((value) => typeof value === "string");
  expect(namesIn(governTool(desk.firewall, own, desk.spec))).toEqual(["shop", "The shop."]);
});

test("an agent that is a tool goes on after its own interruption", async () => {
  const desk = await openDesk();
  let runs = 0;
  const inner = agentOf(toolOf({ needsApproval: true, execute: () => ++runs }), {}, "inner");
  const own = inner.asTool({ toolName: "ask", toolDescription: "Asks." });
  const agent = agentOf(governTool(desk.firewall, own, desk.spec), { input: "Go." });
  const { state, interruptions } = await runner.run(agent, "Go.");
  state.approve(interruptions[0]);
  expect([JSON.parse(seenIn(await runner.run(agent, state)).text).result, runs]).toEqual(["Bye.", 1]);
});

test("a tool from the SDK's CommonJS build is parsed too, and one whose parser is out of reach is refused", async () => {
  const desk = await openDesk();
  const parameters = z.object({ env: z.string().trim() });
  const own = createRequire(import.meta.url)("@openai/agents-core").tool({
    ...BASE,
    parameters,
    execute: refuses,
  });
  await sees(governTool(desk.firewall, own, desk.spec), { args: { env: " prod" } });
  expect(await desk.events("claimed")).toMatchObject([{ effect: { params: { env: "prod" } } }]);
  expect(await desk.endings()).toEqual(["not_applied: failed"]);
  const wrapped = { ...own, invoke: (...args) => own.invoke(...args) };
  expect(() => governTool(desk.firewall, wrapped, desk.spec)).toThrow("with its own invoke");
});
