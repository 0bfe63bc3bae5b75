import type { ServerResponse } from "node:http";
import { openEvents, sendEvent } from "./http-reply.js";
import {
  cancellation,
  ENVELOPE,
  type Fields,
  type Id,
  isRequest,
  type Message,
  metaOf,
  type Packet,
  PROGRESS,
  packetOf,
  type Request,
} from "./message.js";
import { Relay, type RelayOptions } from "./relay.js";

const SUBSCRIPTION = `${ENVELOPE}subscriptionId`;

/**
 * The HTTP clients of revision 2026-07-28, which have no sessions and share one server. Their ids and progress
 * tokens may collide, so the server is given a serial number in place of both.
 */
export class StatelessClients {
  readonly relay: Relay;
  readonly #exchanges = new Map<unknown, { readonly request: Request; readonly response: ServerResponse }>();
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
    const id = ++this.#serial;
    this.#exchanges.set(id, { request, response });
    response.on("close", () => {
      if (this.#exchanges.delete(id)) this.relay.fromClient(cancellation(id));
    });
    openEvents(response);
    const refusal = this.relay.fromClient(
      packetOf({ ...request, id, params: replacing(request.params, "progressToken", id) }),
    );
    if (refusal) this.#deliver(refusal, id);
  }

  /** A log message over stdio names no request. It has an owner only while one request is in flight. */
  #onlyRequest(): unknown {
    const working = [...this.#exchanges].filter(
      ([, { request }]) => request.method !== "subscriptions/listen",
    );
    return working.length === 1 ? working[0]?.[0] : undefined;
  }

  #deliver({ message }: Packet, related: Id | undefined): void {
    const { method, params, result } = message;
    const serial =
      related ??
      metaOf(params)[SUBSCRIPTION] ??
      params?.progressToken ??
      params?.requestId ??
      this.#onlyRequest();
    const exchange = this.#exchanges.get(serial);
    if (!exchange) return;
    const { request, response } = exchange;
    const own: Message =
      method === undefined
        ? { ...message, id: request.id, result: replacing(result, SUBSCRIPTION, request.id) }
        : {
            ...message,
            params: {
              ...replacing(params, SUBSCRIPTION, request.id),
              ...(method === PROGRESS && { progressToken: metaOf(request.params).progressToken }),
              ...(params?.requestId === serial && { requestId: request.id }),
            },
          };
    if (method === undefined) this.#exchanges.delete(serial);
    sendEvent(response, packetOf(own));
  }
}

/** Changes one key of `_meta`, if it is there. */
function replacing(fields: Fields | undefined, key: string, value: Id): Fields | undefined {
  const meta = metaOf(fields);
  return key in meta ? { ...fields, _meta: { ...meta, [key]: value } } : fields;
}
