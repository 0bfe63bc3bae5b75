import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { remoteServer } from "@sprag/mcp";
import { expect, onTestFinished, test } from "vitest";
import { node, overHttp, overStreams, RECORDER, told, toolCall, wire, workplace } from "./harness.js";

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
  const stateless = toolCall(
    1,
    "pay",
    {},
    { _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } },
  );
  const [hanging] = await open(toolCall(9, "hang"), own);
  await once(hanging, "data");
  for (const [status, ...args] of [
    [400, [call], own],
    [400, JSON.stringify(call).replace('"name"', '"name":"a","name"'), own],
    [400, toolCall(9, "pay"), own],
    [400, call],
    [400, stateless, { "mcp-name": "look" }],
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
  const { send, open } = await start();
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
  const line = '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"working"}}';
  const say = async () =>
    (await send({ jsonrpc: "2.0", id: 1, method: "say", params: { line, _meta } })).body;
  expect(await say()).toContain(line);
  const [hanging] = await open(toolCall(1, "hang", {}, { _meta }));
  await once(hanging, "data");
  expect(await say()).not.toContain(line);
});

test("a remote server's silence is unknown, and only a refused connection is failed", async () => {
  const answers = {
    cut: (response) => response.destroy(),
    gateway: (response) => response.writeHead(504).end(),
    silent: (response) => response.writeHead(200, { "content-type": "text/event-stream" }).end(": bye\n\n"),
    pretty: (response, id) =>
      response
        .writeHead(200, { "content-type": "text/event-stream" })
        .end(`data: {"jsonrpc": "2.0",\r\ndata: "id": ${id}, "result": {"tools": []}}\r\n\r\n`),
    forbidden: (response) => response.writeHead(401).end("Who are you?"),
  };
  const server = createServer(async (incoming, response) => {
    const { id, method, params } = JSON.parse(await text(incoming));
    answers[params?.name ?? method](response.setHeader("connection", "close"), id);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = new URL(`http://127.0.0.1:${server.address().port}/`);
  const { ask } = wire(await overStreams(workplace("default: allow"), remoteServer(url)));

  for (const name of ["cut", "gateway", "silent"])
    expect(told((await ask(toolCall(name, name))).result).status).toBe("unknown");
  expect((await ask({ id: 1, method: "pretty" })).result).toEqual({ tools: [] });
  expect((await ask(toolCall(2, "forbidden"))).error.message).toContain("401: Who are you?");
  await once(server.close(), "close");
  expect(told((await ask(toolCall(3, "pay"))).result).status).toBe("failed");
});
