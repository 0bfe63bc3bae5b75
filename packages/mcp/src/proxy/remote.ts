import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { setTimeout } from "node:timers/promises";
import { clip, errorText, isObject, NotApplied } from "@sprag/core";
import { mirroredHeaders, paramHeaders } from "./headers.js";
import { mediaTypeOf, readBody, readEvents } from "./http-body.js";
import {
  CANCELLED,
  type Id,
  INTERNAL_ERROR,
  isRequest,
  type Message,
  type Packet,
  packetOf,
  revisionOf,
} from "./message.js";
import {
  type Connect,
  MAX_SERVER_BYTES,
  messageIn,
  receiveText,
  SERVER_TOO_LONG,
  type Upstream,
  type UpstreamEvents,
} from "./upstream.js";

const REOPEN_MS = 1000;
const GOODBYE_MS = 1000;
/** Errors that come before a single byte is sent. */
const UNSENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"];

/** A server that speaks Streamable HTTP. Redirects are not followed, and a client's own token is never passed on. */
export function remoteServer(url: URL, token?: string): Connect {
  const schemas = new Map<unknown, unknown>();
  return (events) => new Remote(url, token, schemas, events);
}

class Remote implements Upstream {
  /** The headers that the handshake settled. */
  readonly #session: Record<string, string> = {};
  readonly #exchanges = new Map<Id, { readonly stop: AbortController; readonly stateless: boolean }>();
  readonly #closed = new AbortController();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly url: URL,
    private readonly token: string | undefined,
    /** Input schemas by tool, from the lists that have passed by. */
    private readonly schemas: Map<unknown, unknown>,
    private readonly events: UpstreamEvents,
  ) {}

  send(packet: Packet): void {
    const { message } = packet;
    const cancelled =
      message.method === CANCELLED ? this.#exchanges.get(message.params?.requestId as Id) : undefined;
    // With no session, closing a request's stream is how it is cancelled.
    if (cancelled?.stateless) {
      cancelled.stop.abort();
      return;
    }
    const stop = new AbortController();
    const id = isRequest(message) ? message.id : undefined;
    if (id !== undefined) this.#exchanges.set(id, { stop, stateless: revisionOf(message) !== undefined });
    const done = this.#turn
      .then(() => this.#post(packet, id, stop.signal))
      .then(
        () => new Error("The server closed the stream without a reply."),
        (error) => {
          const text = `The request to the server failed: ${errorText(error)}`;
          if (id === undefined) this.events.log(text);
          return UNSENT.includes(Object(error).code) ? new NotApplied(text) : new Error(text);
        },
      )
      .then((loss) => {
        cancelled?.stop.abort();
        if (id === undefined || this.#exchanges.get(id)?.stop !== stop) return;
        this.#exchanges.delete(id);
        this.events.lose(loss, id);
      });
    // Separate posts may overtake one another, and none may overtake the end of the handshake.
    if (message.method === "notifications/initialized") this.#turn = done.then(() => void this.#listen());
  }

  close(): void {
    const hasSession = "mcp-session-id" in this.#session;
    void Promise.resolve(hasSession ? this.#open("DELETE", {}, AbortSignal.timeout(GOODBYE_MS)) : undefined)
      .then((response) => response?.resume())
      .catch((error) => this.events.log(`The server's session could not be ended: ${errorText(error)}`))
      .then(() => this.#end("The connection to the server was closed.", 0));
  }

  #end(text: string, code: number): void {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    this.events.end({ text, code });
    for (const { stop } of this.#exchanges.values()) stop.abort();
  }

  async #post({ message, text }: Packet, id: Id | undefined, signal: AbortSignal): Promise<void> {
    const { method, params } = message;
    const marked =
      method === "tools/call" && revisionOf(message)
        ? paramHeaders(this.schemas.get(params?.name), params?.arguments)
        : [];
    const headers = {
      "content-type": "application/json",
      ...mirroredHeaders(message),
      ...Object.fromEntries(marked),
    };
    const response = await this.#open("POST", headers, signal, text);
    const {
      statusCode = 0,
      headers: { "mcp-session-id": session },
    } = response;
    if (method === "initialize" && typeof session === "string") this.#session["mcp-session-id"] = session;
    const events: UpstreamEvents = { ...this.events, receive: (packet) => this.#receive(message, packet) };

    if (statusCode === 200 && mediaTypeOf(response) === "text/event-stream")
      return readEvents(response, MAX_SERVER_BYTES, (data) => receiveText(events, data));
    const body = (await readBody(response, MAX_SERVER_BYTES))?.toString();
    if (body === undefined) {
      response.destroy();
      throw new Error(SERVER_TOO_LONG);
    }
    if (statusCode < 300) return id === undefined ? undefined : receiveText(events, body);
    const answer = `The server answered HTTP ${statusCode}: ${clip(body, 500)}`;
    // A gateway's 5xx leaves open whether the server is still at work. Any other status is the last word.
    if (id === undefined || statusCode >= 500) throw new Error(answer);
    events.receive(
      packetOf({
        jsonrpc: "2.0",
        id,
        error: messageIn(body)?.error ?? { code: INTERNAL_ERROR, message: answer },
      }),
    );
    if (statusCode === 404 && this.#session["mcp-session-id"])
      this.#end("The server has ended the session.", 1);
  }

  #receive(asked: Message, packet: Packet): void {
    const { id, method, result } = packet.message;
    if (method === undefined && id === asked.id) {
      this.#exchanges.delete(id as Id);
      if (asked.method === "initialize" && typeof result?.protocolVersion === "string")
        this.#session["mcp-protocol-version"] = result.protocolVersion;
      for (const tool of asked.method === "tools/list" && Array.isArray(result?.tools) ? result.tools : [])
        if (isObject(tool)) this.schemas.set(tool.name, tool.inputSchema);
    }
    this.events.receive(packet, asked.id ?? undefined);
  }

  /** Keeps open the stream for what the server says of its own accord, if it offers one. */
  async #listen(): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted) {
      try {
        const response = await this.#open("GET", {}, signal);
        if (response.statusCode !== 200 || mediaTypeOf(response) !== "text/event-stream")
          return void response.destroy();
        await readEvents(response, MAX_SERVER_BYTES, (data) => receiveText(this.events, data));
      } catch (error) {
        if (!signal.aborted) this.events.log(`The server's stream of notices was cut: ${errorText(error)}`);
      }
      await setTimeout(REOPEN_MS, undefined, { ref: false });
    }
  }

  /** Not `fetch`, which gives up on a tool that is silent for five minutes. */
  #open(
    method: string,
    extra: Record<string, string>,
    signal: AbortSignal,
    body?: string,
  ): Promise<IncomingMessage> {
    const headers = {
      accept: "application/json, text/event-stream",
      ...(this.token && { authorization: `Bearer ${this.token}` }),
      ...this.#session,
      ...extra,
    };
    const request = this.url.protocol === "https:" ? secureRequest : plainRequest;
    return new Promise((resolve, reject) => {
      request(this.url, { method, headers, signal }, resolve).on("error", reject).end(body);
    });
  }
}
