import { errorText } from "@sprag/core";
import { InputSchemas, mirroredHeaders } from "./headers.js";
import { CANCELLED, type Id, INITIALIZED, isRequest, type Packet, revisionOf } from "./message.js";
import { type Headers, post, SessionLost } from "./remote-post.js";
import { RemoteSession } from "./remote-session.js";
import { type Connect, receiveText, type Upstream, type UpstreamEvents } from "./upstream.js";

/** A server that speaks Streamable HTTP. Redirects are not followed, and a client's own token is never passed on. */
export function remoteServer(url: URL, token?: string, headers: Headers = {}): Connect {
  const schemas = new InputSchemas();
  const credentials: Headers = token ? { ...headers, authorization: `Bearer ${token}` } : headers;
  return (events) => new Remote(url, credentials, schemas, events);
}

class Remote implements Upstream {
  readonly #exchanges = new Map<Id, { readonly stop: AbortController; readonly stateless: boolean }>();
  readonly #closed = new AbortController();
  readonly #session: RemoteSession;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    url: URL,
    credentials: Headers,
    private readonly schemas: InputSchemas,
    private readonly events: UpstreamEvents,
  ) {
    this.#session = new RemoteSession(url, credentials, events, this.#closed.signal);
  }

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
      .then(() => this.#post(packet, stop.signal))
      .catch((error) => {
        // A tool may mean something else in a new session, so its caller decides whether to call it again.
        if (!(error instanceof SessionLost) || message.method === "tools/call") throw error;
        return this.#post(packet, stop.signal);
      })
      .then(
        () => new Error("The server's answer held no reply."),
        (error: Error) => {
          if (id === undefined) this.events.log(`A message did not reach the server. ${errorText(error)}`);
          return error;
        },
      )
      .then((loss) => {
        cancelled?.stop.abort();
        if (id === undefined || this.#exchanges.get(id)?.stop !== stop) return;
        this.#exchanges.delete(id);
        this.events.lose(loss, id);
      });
    // Separate posts may overtake one another, and none may overtake the end of the handshake.
    if (message.method === INITIALIZED) this.#turn = done.then(() => this.#session.listen());
  }

  close(): void {
    void this.#session
      .end()
      .catch((error) => this.events.log(`The server's session could not be ended: ${errorText(error)}`))
      .then(() => {
        if (this.#closed.signal.aborted) return;
        this.#closed.abort();
        this.events.end({ text: "The connection to the server was closed.", code: 0 });
        for (const { stop } of this.#exchanges.values()) stop.abort();
      });
  }

  async #post(packet: Packet, signal: AbortSignal): Promise<void> {
    const { message: asked } = packet;
    const id = isRequest(asked) ? asked.id : undefined;
    // A notice or an answer is about the session that it was meant for.
    if (id === undefined && this.#session.isLost) return;
    let isAnswered = false;
    const receive = (received: Packet) => {
      const { method, result } = received.message;
      if (id !== undefined && method === undefined && received.message.id === id) {
        isAnswered = true;
        this.#exchanges.delete(id);
        if (result) this.#session.note(asked, result);
        this.schemas.note(asked, result);
      }
      this.events.receive(received, id);
    };
    const to = await this.#session.address(signal);
    try {
      const headers = { ...mirroredHeaders(asked), ...this.schemas.headersFor(asked) };
      await post(to, packet, headers, {
        session: (session) => asked.method === "initialize" && this.#session.begin(session),
        paused: () => id !== undefined && this.events.pause(id),
        receive: (text) => {
          receiveText({ ...this.events, receive }, text);
          return isAnswered;
        },
      });
    } catch (error) {
      if (error instanceof SessionLost) this.#session.lose(to);
      throw error;
    }
  }
}
