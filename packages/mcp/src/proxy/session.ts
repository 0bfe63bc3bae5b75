import type { ServerResponse } from "node:http";
import { openEvents, sendEvent, sendJson } from "./http-reply.js";
import { CANCELLED, type Id, isId, isRequest, metaOf, type Packet, PROGRESS } from "./message.js";
import { Relay, type RelayOptions } from "./relay.js";

const IDLE_MS = 30 * 60_000;
const MAX_HELD = 100;

/** An HTTP client that began with `initialize`. It has a server of its own. */
export class Session {
  readonly relay: Relay;
  readonly #streams = new Map<Id, { readonly response: ServerResponse; readonly token: unknown }>();
  #notices: ServerResponse | undefined;
  /** What the server said while the client had no stream open. */
  readonly #held: Packet[] = [];
  readonly #idle: NodeJS.Timeout;

  constructor(options: RelayOptions) {
    this.relay = new Relay(options, (packet, related) => this.#deliver(packet, related));
    this.#idle = setTimeout(() => (this.isIdle ? this.relay.close() : this.#idle.refresh()), IDLE_MS).unref();
    void this.relay.ended.then(() => {
      clearTimeout(this.#idle);
      this.#notices?.end();
    });
  }

  get isIdle(): boolean {
    return !this.#notices && this.#streams.size === 0;
  }

  post(packet: Packet, response: ServerResponse): void {
    const { message } = packet;
    this.#idle.refresh();
    if (!isRequest(message)) {
      this.relay.fromClient(packet);
      if (message.method === CANCELLED) this.#streams.get(message.params?.requestId as Id)?.response.end();
      response.writeHead(202).end();
      return;
    }
    const { id } = message;
    // A reused id must not take over the stream of the request that has it.
    if (this.#streams.get(id)?.response.writableEnded ?? true)
      this.#streams.set(id, { response, token: metaOf(message.params).progressToken });
    response.on("close", () => {
      if (this.#streams.get(id)?.response === response) this.#streams.delete(id);
    });
    const refusal = this.relay.fromClient(packet);
    if (refusal) sendJson(response, 400, refusal);
    else openEvents(response);
  }

  listen(response: ServerResponse): void {
    this.#notices?.end();
    this.#notices = response;
    response.on("close", () => {
      if (this.#notices === response) this.#notices = undefined;
    });
    openEvents(response);
    for (const packet of this.#held.splice(0)) sendEvent(response, packet);
  }

  #deliver(packet: Packet, related: Id | undefined): void {
    const { method, params } = packet.message;
    const own = related === undefined ? undefined : this.#streams.get(related)?.response;
    if (method === undefined) {
      if (own) sendEvent(own, packet);
      return;
    }
    const open = [...this.#streams.values()].filter(({ response }) => !response.writableEnded);
    const token = method === PROGRESS ? params?.progressToken : undefined;
    const byToken = isId(token) ? open.find((stream) => stream.token === token)?.response : undefined;
    const response = (own?.writableEnded ? undefined : own) ?? byToken ?? this.#notices ?? open[0]?.response;
    if (response) sendEvent(response, packet);
    else if (this.#held.push(packet) > MAX_HELD) this.#held.shift();
  }
}
