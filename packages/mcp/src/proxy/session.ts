import type { ServerResponse } from "node:http";
import { type EventStream, EventStreams } from "./event-streams.js";
import { sendJson } from "./http-reply.js";
import {
  CANCELLED,
  errorReply,
  type Id,
  INVALID_REQUEST,
  isId,
  isRequest,
  metaOf,
  type Packet,
  PROGRESS,
} from "./message.js";
import { Relay, type RelayOptions } from "./relay.js";

const IDLE_MS = 30 * 60_000;

/** An HTTP client that began with `initialize`. It has a server of its own. */
export class Session {
  readonly relay: Relay;
  readonly #streams = new EventStreams();
  /** The requests that have no reply yet, each with its progress token. */
  readonly #requests = new Map<unknown, { readonly stream: EventStream; readonly token: unknown }>();
  readonly #notices = this.#streams.create(false);
  readonly #idle: NodeJS.Timeout;

  constructor(options: RelayOptions) {
    this.relay = new Relay(
      options,
      (packet, related) => this.#deliver(packet, related),
      (id) => this.#pause(id),
    );
    this.#idle = setTimeout(() => (this.isIdle ? this.relay.close() : this.#idle.refresh()), IDLE_MS).unref();
    void this.relay.ended.then(() => {
      clearTimeout(this.#idle);
      this.#streams.end(this.#notices);
    });
  }

  get isIdle(): boolean {
    return !this.relay.isBusy && !this.#connected();
  }

  post(packet: Packet, response: ServerResponse): void {
    const { message } = packet;
    this.#idle.refresh();
    if (!isRequest(message)) {
      this.relay.fromClient(packet);
      if (message.method === CANCELLED) this.#forget(message.params?.requestId);
      response.writeHead(202).end();
      return;
    }
    const { id } = message;
    const stream = this.#streams.create(canResume(response));
    // A reused id must not take over the stream of the request that has it.
    const isNew = !this.#requests.has(id);
    if (isNew) this.#requests.set(id, { stream, token: metaOf(message.params).progressToken });
    const refusal = this.relay.fromClient(packet);
    if (!refusal) {
      this.#streams.connect(stream, response);
      return;
    }
    if (isNew) this.#requests.delete(id);
    this.#streams.end(stream);
    sendJson(response, 400, refusal);
  }

  /** Opens the stream for the server's own notices, or resumes any stream. */
  listen(response: ServerResponse): void {
    this.#idle.refresh();
    const lastEventId = response.req.headers["last-event-id"];
    if (typeof lastEventId !== "string") {
      this.#notices.isResumable = canResume(response);
      this.#streams.connect(this.#notices, response);
    } else if (!this.#streams.resume(lastEventId, response))
      sendJson(
        response,
        400,
        errorReply(null, INVALID_REQUEST, "The stream of this Last-Event-ID is no longer kept."),
      );
  }

  #deliver(packet: Packet, related: Id | undefined): void {
    const { method, params } = packet.message;
    const own = this.#requests.get(related)?.stream;
    if (method === undefined) {
      this.#requests.delete(related);
      if (own) this.#streams.send(own, packet);
      return;
    }
    const token = method === PROGRESS ? params?.progressToken : undefined;
    const meant =
      own ??
      (isId(token) ? [...this.#requests.values()].find((one) => one.token === token)?.stream : undefined);
    const stream = meant?.connection || meant?.isResumable ? meant : this.#connected();
    this.#streams.send(stream ?? this.#notices, packet);
  }

  /** The server does not want a long connection, as behind a gateway with a time limit. The client's follows suit. */
  #pause(id: Id): void {
    const stream = this.#requests.get(id)?.stream;
    if (stream?.isResumable) this.#streams.disconnect(stream);
  }

  #forget(id: unknown): void {
    const stream = this.#requests.get(id)?.stream;
    this.#requests.delete(id);
    if (stream) this.#streams.end(stream);
  }

  #connected(): EventStream | undefined {
    if (this.#notices.connection) return this.#notices;
    return [...this.#requests.values()].find(({ stream }) => stream.connection)?.stream;
  }
}

/** Revisions are dates, so they compare as text. */
const canResume = ({ req }: ServerResponse) =>
  String(req.headers["mcp-protocol-version"] ?? "") >= "2025-11-25";
