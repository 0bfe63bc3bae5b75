import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import {
  envelope,
  node,
  overHttp,
  postStateless,
  RECORDER,
  sdkServer,
  toolCall,
  workplace,
} from "./harness.js";
import { desk } from "./servers/desk.mjs";

const INITIALIZE = { jsonrpc: "2.0", id: 0, method: "initialize" };
const TOKEN = "0123456789abcdef";

async function start(access?) {
  const place = workplace("default: allow");
  const url = await overHttp(place, node(RECORDER, place.log), access);
  function open(body, headers = {}, method = "POST") {
    const outgoing = request(url, { method, headers: { "content-type": "application/json", ...headers } });
    return once(outgoing.end(typeof body === "object" ? JSON.stringify(body) : body), "response");
  }
  async function send(...args) {
    const [response] = await open(...args);
    return {
      status: response.statusCode,
      session: response.headers["mcp-session-id"],
      body: await text(response),
    };
  }
  return { ...place, url, open, send };
}

test("another Host or Origin is turned away", async () => {
  const { send, seen, url } = await start({ allowedHosts: ["proxy.test"] });
  for (const headers of [
    { host: "other.test" },
    { host: "127.0.0.1.other.test" },
    { host: "other.test", origin: "http://other.test" },
    { origin: "http://other.test" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
  ]) {
    expect((await send(INITIALIZE, headers)).status, JSON.stringify(headers)).toBe(403);
  }
  expect(seen()).toEqual([]);
  for (const headers of [{ origin: url.origin }, { host: "proxy.test:80" }])
    expect((await send(INITIALIZE, headers)).status).toBe(200);
});

test("with a token, every request needs it", async () => {
  const { send, seen } = await start({ token: TOKEN });
  const { session } = await send(INITIALIZE, { authorization: `Bearer ${TOKEN}` });
  for (const authorization of ["", "Bearer ", TOKEN, `Bearer ${TOKEN}0`])
    expect((await send(toolCall(1, "pay"), { authorization, "mcp-session-id": session })).status).toBe(401);
  expect(seen()).toHaveLength(1);
});

test("it refuses to start off loopback with no token, or with a short one", async () => {
  await expect(start({ host: "0.0.0.0" })).rejects.toThrow("SPRAG_PROXY_TOKEN");
  await expect(start({ token: "" })).rejects.toThrow("too short");
});

test("bad requests are never forwarded, and a session ends with its server", async () => {
  const { send, open, seen } = await start();
  const own = { "mcp-session-id": (await send(INITIALIZE)).session };
  const call = toolCall(1, "pay");
  const stateless = toolCall(1, "pay", {}, { _meta: envelope() });
  const [hanging] = await open(toolCall(9, "hang"), own);
  await once(hanging, "data");
  for (const [status, ...args] of [
    [400, [call], own],
    [400, JSON.stringify(call).replace('"name"', '"name":"a","name"'), own],
    [400, toolCall(9, "pay"), own],
    [400, call],
    [
      400,
      stateless,
      { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "look" },
    ],
    [404, call, { "mcp-session-id": "made-up" }],
    [405, undefined, {}, "GET"],
    [413, " ".repeat(8 * 1024 * 1024 + 1), own],
    [415, call, { ...own, "content-type": "text/plain" }],
  ]) {
    expect(await send(...args)).toMatchObject({ status, body: expect.stringContaining('"error"') });
  }
  expect(seen()).toHaveLength(2);

  const [, pid] = /"pid":(\d+)/.exec((await send(call, own)).body);
  expect((await send(undefined, own, "DELETE")).status).toBe(204);
  expect(() => process.kill(Number(pid), 0)).toThrow("ESRCH");
  expect((await send(call, own)).status).toBe(404);
});

test("with no session, a notice that names no request goes to a client only if it is the only one", async () => {
  const { url } = await start();
  const line = '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"working"}}';
  const say = async () => (await postStateless(url, { method: "say", params: { line } })).text();
  expect(await say()).toContain(line);
  const hanging = await postStateless(url, toolCall(1, "hang"));
  expect(await say()).not.toContain(line);
  await hanging.body.cancel();
});

test("an error of revision 2026-07-28 has its HTTP status, and the request's id", async () => {
  const place = workplace("default: allow");
  const url = await overHttp(place, (await sdkServer(() => desk(place.log))).connect);
  await postStateless(url, { method: "tools/list" });
  const future = { ...envelope(), "io.modelcontextprotocol/protocolVersion": "2999-01-01" };
  const route = toolCall(1, "route", { region: "north" });
  for (const [status, code, message, headers] of [
    [404, -32601, { method: "no/such" }],
    [400, -32022, { method: "tools/list", params: { _meta: future } }],
    [400, -32022, toolCall(1, "sum", { a: 1, b: 2 }, { _meta: future })],
    [400, -32021, toolCall(1, "confirm")],
    [400, -32602, { method: "tools/list", params: { _meta: {} } }],
    [400, -32020, { method: "tools/list" }, { "mcp-method": "prompts/list" }],
    [400, -32020, route],
    [400, -32020, route, { "mcp-param-region": "south" }],
    [200, -32602, toolCall(1, "absent")],
    [200, undefined, route, { "mcp-param-region": `=?base64?${btoa("north")}?=` }],
  ]) {
    const response = await postStateless(url, { ...message, id: "mine" }, headers);
    const { id, error } = await response.json();
    expect([response.status, error?.code, id], JSON.stringify(message)).toEqual([status, code, "mine"]);
  }
  expect(place.seen()).toEqual(["confirm", "route"]);
});
