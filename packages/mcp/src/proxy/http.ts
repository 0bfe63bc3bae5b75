import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { classifyInboundRequest } from "@modelcontextprotocol/server";
import { errorText, SpragError } from "@sprag/core";
import { type Access, checkAccess, objectionTo } from "./http-access.js";
import { mediaTypeOf, readBody } from "./http-body.js";
import { sendJson } from "./http-reply.js";
import { inspect, MAX_CLIENT_BYTES, tooLong } from "./inspect.js";
import { compose, errorReply, INVALID_REQUEST, isRequest, type Packet, revisionOf } from "./message.js";
import type { RelayOptions } from "./relay.js";
import { Session } from "./session.js";
import { StatelessClients } from "./stateless.js";

const PATH = "/mcp";
const MAX_SESSIONS = 32;

export interface Listener {
  readonly url: string;
  /** Ends every server, and resolves once their calls are settled. */
  close(): Promise<void>;
}

/**
 * Serves clients over Streamable HTTP.
 *
 * @throws SpragError `invalid_argument` for an address that is taken, or that needs a token and has none.
 */
export async function serveHttp(options: RelayOptions, access: Access): Promise<Listener> {
  checkAccess(access);
  const endpoint = new Endpoint(options, access);
  const server = createServer((request, response) => {
    endpoint.handle(request, response).catch((error) => {
      options.log(`A request failed: ${errorText(error)}`);
      response.destroy();
    });
  });
  await once(server.listen(access.port, access.host), "listening").catch((cause) => {
    throw new SpragError("invalid_argument", `${errorText(cause)}. Choose another address.`, { cause });
  });
  const { address, family, port } = server.address() as AddressInfo;
  return {
    url: `http://${family === "IPv6" ? `[${address}]` : address}:${port}${PATH}`,
    async close() {
      server.close();
      await endpoint.close();
      server.closeAllConnections();
    },
  };
}

class Endpoint {
  /** The least recently used comes first. */
  readonly #sessions = new Map<unknown, Session>();
  readonly #running = new Set<Session | StatelessClients>();
  #stateless: StatelessClients | undefined;
  #closing = false;

  constructor(
    private readonly options: RelayOptions,
    private readonly access: Access,
  ) {}

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const objection = objectionTo(request.headers, this.access);
    if (objection?.[0] === 401) response.setHeader("www-authenticate", "Bearer");
    if (objection) return refuse(response, ...objection);
    if (request.url?.split("?")[0] !== PATH) return refuse(response, 404, `The endpoint is ${PATH}.`);

    const { method, headers } = request;
    const id = headers["mcp-session-id"];
    const session = this.#sessions.get(id);
    if (id !== undefined && !this.#sessions.delete(id))
      return refuse(response, 404, "This session has ended. Start another with initialize.");
    if (session) this.#sessions.set(id, session);
    if (session && method === "GET") return session.listen(response);
    if (session && method === "DELETE") {
      this.#sessions.delete(id);
      await session.relay.close();
      return void response.writeHead(204).end();
    }
    if (method !== "POST")
      return refuse(response.setHeader("allow", "POST"), 405, "Send messages with POST.");
    if (mediaTypeOf(request) !== "application/json") return refuse(response, 415, "Send application/json.");

    const body = await readBody(request, MAX_CLIENT_BYTES);
    if (!Buffer.isBuffer(body)) return sendJson(response, 413, tooLong(body));
    const inspected = inspect(body);
    if ("refusal" in inspected) return sendJson(response, 400, inspected.refusal);
    const misfit = misfitOf(inspected, headers);
    if (misfit) return sendJson(response, ...misfit);
    if (this.#closing) return refuse(response, 503, "The proxy is stopping.");
    if (session) return session.post(inspected, response);
    if (revisionOf(inspected.message)) return this.#postStateless(inspected, response);
    if (inspected.message.method === "initialize") return this.#startSession(inspected, response);
    return refuse(response, 400, "Send the Mcp-Session-Id that initialize gave.");
  }

  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all([...this.#running].map(({ relay }) => relay.close()));
  }

  #startSession(packet: Packet, response: ServerResponse): void {
    if (this.#sessions.size >= MAX_SESSIONS) {
      // Many clients leave without ending their session.
      const [id, idle] = [...this.#sessions].find(([, session]) => session.isIdle) ?? [];
      this.#sessions.delete(id);
      if (idle) void idle.relay.close();
    }
    if (this.#sessions.size >= MAX_SESSIONS) {
      refuse(response, 503, `${MAX_SESSIONS} sessions are in use. End one first.`);
      return;
    }
    const id = crypto.randomUUID();
    const session = this.#watch(new Session(this.options), () => this.#sessions.delete(id));
    this.#sessions.set(id, session);
    session.post(packet, response.setHeader("mcp-session-id", id));
  }

  #postStateless(packet: Packet, response: ServerResponse): void {
    this.#stateless ??= this.#watch(new StatelessClients(this.options), () => {
      this.#stateless = undefined;
    });
    this.#stateless.post(packet, response);
  }

  #watch<Clients extends Session | StatelessClients>(clients: Clients, forget: () => void): Clients {
    this.#running.add(clients);
    void clients.relay.ended.then(({ text }) => {
      this.#running.delete(clients);
      forget();
      this.options.log(text);
    });
    return clients;
  }
}

/** Why a request fits neither generation of the protocol, by the official SDK's rules. */
function misfitOf({ message }: Packet, headers: IncomingHttpHeaders): [status: number, Packet] | undefined {
  const route = classifyInboundRequest({
    httpMethod: "POST",
    protocolVersionHeader: headers["mcp-protocol-version"]?.toString(),
    body: message,
  });
  if (route.kind !== "reject") return undefined;
  const error = { code: route.code, message: route.message, data: route.data };
  return [route.httpStatus, compose({ id: isRequest(message) ? message.id : null, error })];
}

function refuse(response: ServerResponse, status: number, message: string): void {
  sendJson(response, status, errorReply(null, INVALID_REQUEST, message));
}
