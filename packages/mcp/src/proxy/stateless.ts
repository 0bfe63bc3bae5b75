import type { ServerResponse } from "node:http";
import { InputSchemas, mirroredHeaders, wrongHeader } from "./headers.js";
import { KEEP_ALIVE_MS, openEvents, sendJson, writeEvent } from "./http-reply.js";
import { type JsonText, membersOf } from "./json-text.js";
import {
  cancellation,
  compose,
  ENVELOPE,
  errorReply,
  type Fields,
  HEADER_MISMATCH,
  type Id,
  INVALID_REQUEST,
  isRequest,
  METHOD_NOT_FOUND,
  MISSING_CAPABILITY,
  metaOf,
  PARSE_ERROR,
  type Packet,
  PROGRESS,
  packetOf,
  type Request,
  UNSUPPORTED_VERSION,
} from "./message.js";
import { Relay, type RelayOptions } from "./relay.js";

const SUBSCRIPTION = `${ENVELOPE}subscriptionId`;

/** The errors that have an HTTP status of their own. */
const STATUSES = new Map<unknown, number>([
  [PARSE_ERROR, 400],
  [INVALID_REQUEST, 400],
  [METHOD_NOT_FOUND, 404],
  [HEADER_MISMATCH, 400],
  [MISSING_CAPABILITY, 400],
  [UNSUPPORTED_VERSION, 400],
]);

/**
 * The HTTP clients of revision 2026-07-28, which have no sessions and share one server. Their ids and progress
 * tokens may collide, so the server is given a serial number in place of both.
 */
export class StatelessClients {
  readonly relay: Relay;
  readonly #exchanges = new Map<unknown, { readonly request: Request; readonly response: ServerResponse }>();
  readonly #schemas = new InputSchemas();
  #serial = 0;

  constructor(options: RelayOptions) {
    this.relay = new Relay(options, (packet, related) => this.#deliver(packet, related));
  }

  post({ message: request }: Packet, response: ServerResponse): void {
    // A notification could only be about another client's serial numbers. Closing the stream is what cancels.
    if (!isRequest(request)) {
      response.writeHead(202).end();
      return;
    }
    // A gateway in front may have judged the request by its headers.
    const expected = { ...mirroredHeaders(request), ...this.#schemas.headersFor(request) };
    const wrong = wrongHeader(expected, response.req.headers);
    if (wrong) {
      const message = `The header ${wrong} is missing or differs from the body, so nothing was forwarded.`;
      sendJson(response, 400, errorReply(request.id, HEADER_MISMATCH, message));
      return;
    }
    const id = ++this.#serial;
    const _meta = metaOf(request.params);
    const params =
      "progressToken" in _meta
        ? { ...request.params, _meta: { ..._meta, progressToken: id } }
        : request.params;
    const packet = packetOf({ ...request, id, params });
    this.#exchanges.set(id, { request, response });
    // The status depends on the reply, so the stream opens only when it must.
    const timer = setTimeout(openEvents, KEEP_ALIVE_MS, response).unref();
    response.on("close", () => {
      clearTimeout(timer);
      if (this.#exchanges.delete(id)) this.relay.fromClient(cancellation(id));
    });
    const refusal = this.relay.fromClient(packet);
    if (refusal) this.#deliver(refusal, id);
  }

  /** A log message over stdio names no request. It has an owner only while one request is in flight. */
  #onlyRequest(): unknown {
    const working = [...this.#exchanges].filter(
      ([, { request }]) => request.method !== "subscriptions/listen",
    );
    return working.length === 1 ? working[0]?.[0] : undefined;
  }

  #deliver(packet: Packet, related: Id | undefined): void {
    const { method, params, result, error } = packet.message;
    const serial =
      related ??
      metaOf(params)[SUBSCRIPTION] ??
      params?.progressToken ??
      params?.requestId ??
      this.#onlyRequest();
    const exchange = this.#exchanges.get(serial);
    if (!exchange) return;
    const { request, response } = exchange;
    const members = membersOf(packet);
    if (method !== undefined) {
      const own = {
        ...subscribedAs(request.id, members.params),
        ...(method === PROGRESS && { progressToken: metaOf(request.params).progressToken }),
        ...(params?.requestId === serial && { requestId: request.id }),
      };
      writeEvent(response, compose({ ...members, params: own }).text);
      return;
    }
    this.#exchanges.delete(serial);
    this.#schemas.note(request, result);
    const own = SUBSCRIPTION in metaOf(result) ? subscribedAs(request.id, members.result) : members.result;
    const reply = compose({ ...members, id: request.id, result: own });
    if (!response.headersSent) sendJson(response, STATUSES.get(error?.code) ?? 200, reply);
    else {
      writeEvent(response, reply.text);
      response.end();
    }
  }
}

/** The members of `params` or a `result`, with the client's own id for the subscription that they name. */
function subscribedAs(id: Id, json: JsonText | undefined): Fields {
  const members = membersOf(json);
  const meta = membersOf(members._meta);
  return SUBSCRIPTION in meta ? { ...members, _meta: { ...meta, [SUBSCRIPTION]: id } } : members;
}
