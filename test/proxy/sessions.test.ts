import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import {
  eventually,
  node,
  overHttp,
  overStreams,
  ownerAt,
  RECORDER,
  scriptedServer,
  sdkServer,
  statusOf,
  toolCall,
  wire,
  workplace,
} from "./harness.js";

const POLICY = "{ default: allow, effects: { note.add: {} }, tools: { add: { effect: note.add } } }";

async function start(front) {
  const heard = [];
  const server = await sdkServer(() => {
    const notes = new McpServer(
      { name: "notes", version: "1" },
      { capabilities: { resources: { subscribe: true } } },
    );
    const done = () => ({ content: [{ type: "text", text: String(heard.push("add")) }] });
    notes.registerTool("add", {}, done);
    notes.registerTool("slow", {}, async ({ http }) => {
      http.closeSSE();
      await setTimeout(200);
      return done();
    });
    for (const method of ["resources/subscribe", "resources/unsubscribe"])
      notes.server.setRequestHandler(method, ({ params }) => heard.push(`${method} ${params.uri}`) && {});
    return notes;
  });
  const place = workplace(POLICY);
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(
    front === "HTTP"
      ? new StreamableHTTPClientTransport(await overHttp(place, server.connect))
      : (await overStreams(place, server.connect)).transport,
  );
  onTestFinished(() => client.close());
  await client.ping();
  return { client, heard, ...server, ...(await ownerAt(place)) };
}

test.each(["stdio", "HTTP"])(
  "over %s, a call in a lost session is failed, and its retry runs in a new one",
  async (front) => {
    const { client, heard, sessions, settlements } = await start(front);
    for (const uri of ["memo://kept", "memo://dropped"]) await client.subscribeResource({ uri });
    await client.unsubscribeResource({ uri: "memo://dropped" });
    heard.length = 0;

    sessions.clear();
    await expect(client.callTool({ name: "add" })).rejects.toThrow("did not run");
    expect(statusOf(await client.callTool({ name: "add" }))).toBe("unverified");
    expect([heard, await settlements()]).toEqual([
      ["resources/subscribe memo://kept", "add"],
      ["failed", "unverified"],
    ]);

    // Any other request is sent again, and those that meet the loss together share one new session.
    sessions.clear();
    const lists = await Promise.all([client.listTools(), client.listTools()]);
    expect([lists.map(({ tools }) => tools.length), sessions.size]).toEqual([[2, 2], 1]);
  },
);

test.each(["stdio", "HTTP"])(
  "over %s, a server that closes its stream is polled for the result",
  async (front) => {
    const { client, heard } = await start(front);
    const result = await client.callTool({ name: "slow" });
    expect([statusOf(result), result.content[0].text, heard]).toEqual(["unverified", "1", ["add"]]);
  },
);

test("a cut stream is resumed from its last event, after the wait that the server asked for, and never posted again", async () => {
  const asked = [];
  const { connect } = await scriptedServer(({ method }, { request, response, events }) => {
    const count = asked.push([method, request.headers["last-event-id"], performance.now()]);
    if (count === 1) events().write("id: a\nretry: 80\ndata:\n\n", () => response.destroy());
    if (count === 2) events().end('id: b\ndata: {"jsonrpc":"2.0","method":"notifications/message"}\n\n');
    if (count === 3) response.writeHead(503).end();
    if (count === 4) events().write('id: c\ndata: {"jsonrpc":"2.0","id":1,"result":{"content":[]}}\n\n');
  });
  const { ask, next } = wire(await overStreams(workplace(POLICY), connect));
  expect((await ask(toolCall(1, "add"))).method).toBe("notifications/message");
  expect(statusOf((await next()).result)).toBe("unverified");
  expect(asked.map(([method, last]) => method ?? last)).toEqual(["tools/call", "a", "b", "b"]);
  expect(asked[1][2] - asked[0][2]).toBeGreaterThan(70);
});

test("a client whose connection is cut gets the rest of its own stream, and no other's", async () => {
  const place = workplace(POLICY);
  const url = await overHttp(place, node(RECORDER, place.log));
  const headers = { "content-type": "application/json", "mcp-protocol-version": "2025-11-25" };
  const post = (message) =>
    fetch(url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", ...message }) });
  const resume = (id) => fetch(url, { headers: { ...headers, "last-event-id": id } });
  const idsIn = (text) => [...text.matchAll(/^id: (.*)$/gm)].map(([, id]) => id);
  headers["mcp-session-id"] = (await post({ id: 0, method: "initialize" })).headers.get("mcp-session-id");

  const reader = (await post(toolCall(1, "hang"))).body.getReader();
  const [primed] = idsIn(Buffer.from((await reader.read()).value).toString());
  await reader.cancel();
  await eventually(() => expect(place.seen()).toHaveLength(2));
  const line = '{"jsonrpc":"2.0","id":1,"result":{"content":[],"mine":true}}';
  await (await post({ id: 2, method: "say", params: { line } })).text();

  const rest = await (await resume(primed)).text();
  expect(rest).toMatch(/"id":1,"result":.*"mine":true.*"status":"unverified"/);
  expect(rest).not.toContain('"id":2,"result"');
  expect([(await resume(idsIn(rest).at(-1))).status, (await resume("999-1")).status]).toEqual([204, 400]);
});
