// One exchange with a Streamable HTTP server. It does not use `fetch`, which gives up on a tool that is silent for five
// minutes, nor the SDK's transport, which parses each message and cannot say whether a request was sent.
import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { setTimeout } from "node:timers/promises";
import { clip, errorText, NotApplied } from "@sprag/core";
import { createParser } from "eventsource-parser";
import { mediaTypeOf, readBody } from "./http-body.js";
import { membersOf } from "./json-text.js";
import { compose, errorReply, INTERNAL_ERROR, isRequest, type Packet, revisionOf } from "./message.js";
import { isRefusingStatus, Refusal } from "./replies.js";
import { MAX_SERVER_BYTES, messageIn, SERVER_TOO_LONG } from "./upstream.js";

const RETRY_MS = { least: 50, usual: 1000, most: 3_600_000 };
/** How often in a row a stream may fail to open before its request counts as lost. */
const MAX_FAILURES = 5;

export type Headers = Readonly<Record<string, string>>;

/** A server, with the headers of one session. */
export interface Address {
  readonly url: URL;
  readonly headers: Headers;
  readonly signal: AbortSignal;
}

export interface PostHandlers {
  /** Takes the text of one message. It says whether that was the response. */
  receive(text: string): boolean;
  /** The server has begun a session. */
  session?(id: string): void;
  /** The server has closed the connection, and wants to be polled. */
  paused?(): void;
}

/** The server no longer knows the session, so it did not take the request. */
export class SessionLost extends Refusal {}

class TooLong extends Error {}

/** Where a stream goes on, and how long its server wants a client to wait. */
interface Cursor {
  lastEventId?: string;
  retryMs: number;
}

/**
 * Posts a message, and passes on all that comes back for it.
 *
 * @throws NotApplied if the server never took it. Any other error leaves that open.
 */
export async function post(
  to: Address,
  packet: Packet,
  extra: Headers,
  handlers: PostHandlers,
): Promise<void> {
  const response = await open(to, "POST", { "content-type": "application/json", ...extra }, packet.text);
  const { statusCode = 0, headers } = response;
  const session = headers["mcp-session-id"];
  if (statusCode < 300 && typeof session === "string") handlers.session?.(session);
  if (isEventStream(response)) return follow(to, packet, response, handlers);
  if (isRefusingStatus(statusCode)) throw await refusalIn(response, to, packet);

  const body = await textOf(response);
  if (statusCode >= 300) throw new Error(`The server answered HTTP ${statusCode}: ${clip(body, 500)}`);
  if (isRequest(packet.message)) handlers.receive(body);
}

/** Keeps open the stream for what the server says of its own accord, if it offers one. */
export async function listen(
  to: Address,
  receive: (text: string) => void,
  log: (line: string) => void,
): Promise<void> {
  const cursor: Cursor = { retryMs: RETRY_MS.usual };
  // A server may be down for hours, so that is logged once.
  let isDown = false;
  while (!to.signal.aborted) {
    try {
      const response = await resume(to, cursor);
      isDown = false;
      if (isEventStream(response)) await readEvents(response, cursor, receive);
      else {
        response.destroy();
        if (!isPassing(response) && cursor.lastEventId === undefined) return;
        if (!isPassing(response)) cursor.lastEventId = undefined;
      }
    } catch (error) {
      if (error instanceof TooLong) cursor.lastEventId = undefined;
      if (!to.signal.aborted && !isDown) log(`The server's stream of notices was cut: ${errorText(error)}`);
      isDown = true;
    }
    await setTimeout(cursor.retryMs, undefined, { ref: false });
  }
}

/** @throws NotApplied if no connection was made, so that nothing was sent. */
export function open(to: Address, method: string, extra: Headers, body?: string): Promise<IncomingMessage> {
  const headers = { accept: "application/json, text/event-stream", ...to.headers, ...extra };
  const isSecure = to.url.protocol === "https:";
  let isConnected = false;
  return new Promise<IncomingMessage>((resolve, reject) => {
    (isSecure ? secureRequest : plainRequest)(to.url, { method, headers, signal: to.signal }, resolve)
      .on("socket", (socket) => {
        if (!socket.connecting) isConnected = true;
        else socket.once(isSecure ? "secureConnect" : "connect", () => (isConnected = true));
      })
      .on("error", reject)
      .end(body);
  }).catch((error) => {
    const text = `The request to the server failed: ${errorText(error) || Object(error).code}`;
    throw isConnected ? new Error(text) : new NotApplied(text);
  });
}

/** Reads a request's stream up to its response. Where its events have ids, it goes on after each closed connection. */
async function follow(to: Address, asked: Packet, first: IncomingMessage, handlers: PostHandlers) {
  const cursor: Cursor = { retryMs: RETRY_MS.usual };
  let isAnswered = false;
  for (let response = first; ; response = await reopen(to, cursor)) {
    const cut = await readEvents(response, cursor, (text) => {
      isAnswered = handlers.receive(text) || isAnswered;
      // A resumed stream may stay open after its response.
      if (isAnswered && response !== first) response.destroy();
    }).catch((error) => error);
    if (isAnswered || !isRequest(asked.message)) return;
    if (cut instanceof TooLong) throw cut;
    if (!cursor.lastEventId || revisionOf(asked.message) || to.signal.aborted)
      throw new Error(`The server's stream ended without a reply${cut ? `: ${errorText(cut)}` : "."}`);
    if (!cut) handlers.paused?.();
  }
}

/** The server has the request by now, so no failure here means that the tool did not run. */
async function reopen(to: Address, cursor: Cursor): Promise<IncomingMessage> {
  for (let failures = 0; failures < MAX_FAILURES; failures++) {
    await setTimeout(cursor.retryMs * 2 ** failures, undefined, { signal: to.signal });
    const response = await resume(to, cursor).catch(() => undefined);
    if (response && isEventStream(response)) return response;
    response?.destroy();
    if (response && !isPassing(response))
      throw new Error(`The server's stream could not be resumed: it answered HTTP ${response.statusCode}.`);
  }
  throw new Error(`The server's stream could not be resumed in ${MAX_FAILURES} tries.`);
}

function resume(to: Address, { lastEventId }: Cursor): Promise<IncomingMessage> {
  return open(to, "GET", lastEventId ? { "last-event-id": lastEventId } : {});
}

async function readEvents(stream: IncomingMessage, cursor: Cursor, onData: (data: string) => void) {
  const parser = createParser({
    maxBufferSize: MAX_SERVER_BYTES,
    onEvent({ id, event = "message", data }) {
      cursor.lastEventId = id ?? cursor.lastEventId;
      if (event === "message") onData(data);
    },
    onRetry(ms) {
      cursor.retryMs = Math.min(Math.max(ms, RETRY_MS.least), RETRY_MS.most);
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw new TooLong(SERVER_TOO_LONG);
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of stream) parser.feed(decoder.decode(chunk, { stream: true }));
}

async function refusalIn(response: IncomingMessage, to: Address, { message }: Packet): Promise<Refusal> {
  const { statusCode, headers } = response;
  const id = message.id ?? null;
  // The status has said that nothing ran, so a body that is cut changes nothing.
  const body = (await textOf(response).catch(errorText)).trim();
  if (statusCode === 404 && to.headers["mcp-session-id"]) {
    const lost = "The server had ended its session, so this did not run. Make the call again, in a new one.";
    return new SessionLost(errorReply(id, INTERNAL_ERROR, lost));
  }
  const { code, message: said } = messageIn(body)?.error ?? {};
  if (Number.isInteger(code) && typeof said === "string")
    return new Refusal(compose({ id, error: membersOf({ text: body.replace(/[\r\n]/g, " ") }).error }));
  const advice =
    statusCode === 401
      ? " The proxy needs a valid token in SPRAG_SERVER_TOKEN."
      : headers["retry-after"] && ` Retry-After: ${clip(headers["retry-after"], 100)}.`;
  const text = `This did not run.${advice ?? ""} The server answered HTTP ${statusCode}: ${clip(body, 500)}`;
  return new Refusal(errorReply(id, INTERNAL_ERROR, text));
}

async function textOf(response: IncomingMessage): Promise<string> {
  const body = await readBody(response, MAX_SERVER_BYTES);
  if (Buffer.isBuffer(body)) return body.toString();
  response.destroy();
  throw new TooLong(SERVER_TOO_LONG);
}

const isEventStream = (response: IncomingMessage) =>
  response.statusCode === 200 && mediaTypeOf(response) === "text/event-stream";

/** A refusal to open a stream that may be over at the next try. With 409, the server still holds the last connection. */
const isPassing = ({ statusCode = 0 }: IncomingMessage) => [409, 429, 502, 503, 504].includes(statusCode);
