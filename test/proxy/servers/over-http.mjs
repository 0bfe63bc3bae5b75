// Serves a server of the official SDK on loopback: with sessions and resumable streams for the older generation of the
// protocol, and with neither for the newer.
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";

function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[last - 1];
      for (let id = Number(last) + 1; id <= events.length; id++)
        if (events[id - 1].stream === stream) await send(String(id), events[id - 1].message);
      return stream;
    },
  };
}

/** `sessions` can be cleared, which is what a restart does. */
export async function overSdkHttp(makeServer, { token } = {}) {
  const handler = createMcpHandler(makeServer);
  const sessions = new Map();

  async function answer(request) {
    const foreign = hostHeaderValidationResponse(request, localhostAllowedHostnames());
    if (foreign) return foreign;
    if (token && request.headers.get("authorization") !== `Bearer ${token}`)
      return new Response(null, { status: 401 });
    if (!(await isLegacyRequest(request))) return handler.fetch(request);
    const id = request.headers.get("mcp-session-id");
    if (id)
      return sessions.get(id)?.handleRequest(request) ?? new Response("No such session.", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (begun) => void sessions.set(begun, transport),
      onsessionclosed: (ended) => void sessions.delete(ended),
      eventStore: eventStore(),
      retryInterval: 50,
    });
    await makeServer().connect(transport);
    return transport.handleRequest(request);
  }

  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const gone = new AbortController();
    outgoing.on("close", () => outgoing.writableEnded || gone.abort());
    const body = method === "POST" ? Readable.toWeb(incoming) : undefined;
    const init = { method, headers, body, duplex: "half", signal: gone.signal };
    const response = await answer(new Request("http://127.0.0.1/mcp", init));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
    const events = response.body ? Readable.fromWeb(response.body) : Readable.from([]);
    outgoing.on("close", () => events.destroy());
    events.pipe(outgoing);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: new URL(`http://127.0.0.1:${server.address().port}/mcp`),
    notify: handler.notify,
    sessions,
    close: () => void server.close().closeAllConnections(),
  };
}
