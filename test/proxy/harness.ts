import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { childServer, Gate, remoteServer, serveHttp, serveStreams } from "@sprag/mcp";
import { openFirewall, owner } from "sprag";
import { onTestFinished, vi } from "vitest";
import { overSdkHttp } from "./servers/over-http.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const RECORDER = here("servers/recorder.mjs");
export const DESK = here("servers/desk-stdio.mjs");
export const FILESYSTEM = here("../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

export const node = (...args) => childServer(process.execPath, args);
export const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });

/** The JSON of a result's first text. */
export const told = (result) => JSON.parse(result.content[0].text);
export const statusOf = (result) => result._meta["sprag/outcome"].status;

/** A folder with a policy file, and the paths of a store and of a server's log. */
export function workplace(policy, within = (folder) => folder) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "sprag-proxy-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const home = within(folder);
  const paths = { policy: join(home, "sprag.yaml"), store: join(home, "sprag.db"), log: join(folder, "log") };
  writeFileSync(paths.policy, typeof policy === "function" ? policy(folder) : policy);
  writeFileSync(paths.log, "");
  return { folder, ...paths, seen: () => readFileSync(paths.log, "utf8").split("\n").slice(0, -1) };
}

/** The owner's side of a workplace's store. */
export async function ownerAt({ store }) {
  const firewall = await openFirewall({ store });
  onTestFinished(() => firewall.close());
  const ana = owner(firewall, "ana");
  async function settlements() {
    const statuses = [];
    for await (const receipt of firewall.receipts())
      statuses.push(JSON.parse(Buffer.from(receipt.split(".")[1], "base64url")).status);
    return statuses;
  }
  async function answer(verb, options = {}) {
    const [{ id, digest }] = await ana.pending();
    return ana[verb](id, { digest, ...options });
  }
  return { ana, firewall, settlements, answer };
}

async function relayOptions({ policy, store }, connect, { waitMs = 0, ...more } = {}) {
  const logged = [];
  const log = (line) => logged.push(line);
  const gate = await Gate.open({
    policy,
    store,
    context: { scope: "default", mission: "default" },
    log,
    ...more,
  });
  onTestFinished(() => gate.close());
  return { gate, connect, waitMs, log, logged };
}

/** A proxy in this process, on a pair of streams. */
export async function overStreams(place, connect, more?) {
  const options = await relayOptions(place, connect, more);
  const [input, output, stop] = [new PassThrough(), new PassThrough(), new AbortController()];
  const ended = serveStreams(options, { input, output, signal: stop.signal });
  onTestFinished(async () => {
    stop.abort();
    await ended;
  });
  // The SDK's transport for a server is plain lines on any two streams, which suits a client as well.
  return { ...options, input, output, ended, transport: new StdioServerTransport(output, input) };
}

/** A proxy in this process, on a free port of loopback. */
export async function overHttp(place, connect, access = {}, more?) {
  const listener = await serveHttp(await relayOptions(place, connect, more), {
    host: "127.0.0.1",
    port: 0,
    ...access,
  });
  onTestFinished(() => listener.close());
  return new URL(listener.url);
}

/** A server of the official SDK, over its own HTTP transports. */
export async function sdkServer(makeServer, options?) {
  const server = await overSdkHttp(makeServer, options);
  onTestFinished(server.close);
  return { ...server, connect: remoteServer(server.url, options?.token) };
}

/** An HTTP server with no SDK. `answer` gets each message, or `{}` for a GET, and gives a result or answers by itself. */
export async function scriptedServer(answer) {
  const server = createServer(async (request, response) => {
    const message = request.method === "POST" ? await json(request) : {};
    const send = (members, status = 200) =>
      void response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id: message.id, ...members }));
    const events = () => response.writeHead(200, { "content-type": "text/event-stream" });
    const result = await answer(message, { request, response, send, events });
    if (result?.constructor === Object) send({ result });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`);
  return { url, close, connect: remoteServer(url) };
}

/** The `_meta` of a request of revision 2026-07-28. */
export const envelope = (capabilities = {}) => ({
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": capabilities,
});

/** Posts a message as a client of revision 2026-07-28 does. */
export function postStateless(url, { method, params, id = 1 }, headers = {}) {
  return fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "mcp-protocol-version": params?._meta?.["io.modelcontextprotocol/protocolVersion"] ?? "2026-07-28",
      "mcp-method": method,
      ...(params?.name && { "mcp-name": params.name }),
      ...headers,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id, method, params: { _meta: envelope(), ...params } }),
  });
}

/** A client that writes and reads lines. */
export function wire({ input, output }) {
  const lines = createInterface({ input: output })[Symbol.asyncIterator]();
  const line = async () => (await lines.next()).value;
  const next = async () => JSON.parse(await line());
  const send = (message) => input.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const ask = (message) => {
    send(message);
    return next();
  };
  return { line, next, send, ask };
}

export const toolCall = (id, name, args = {}, more = {}) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name, arguments: args, ...more },
});
