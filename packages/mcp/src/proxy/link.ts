import { NotApplied } from "@sprag/core";
import { cancellation, type Fields, type Id, isId, ownId, type Packet, packetOf } from "./message.js";
import type { Connect, End, Upstream, UpstreamEvents } from "./upstream.js";

const MAX_ABANDONED = 10_000;
const OWN_REQUEST_MS = 30_000;

/** Who waits for the reply to one request. */
export interface Waiter {
  reply(packet: Packet): void;
  fail(error: Error): void;
}

/** A connection to a server that matches replies to requests. */
export class Link {
  readonly ended: Promise<End>;
  /** How many requests the server has made of the client. */
  serverRequests = 0;
  readonly #upstream: Upstream;
  readonly #waiters = new Map<Id, Waiter>();
  /** A late reply to one of these must not be taken for the reply to a new request. */
  readonly #abandoned = new Set<Id>();
  #end: End | undefined;

  /** `receive` gets only the server's own requests and notifications. */
  constructor(connect: Connect, { receive, pause, log }: Pick<UpstreamEvents, "receive" | "pause" | "log">) {
    let finish: (end: End) => void;
    this.ended = new Promise((resolve) => {
      finish = resolve;
    });
    this.#upstream = connect({
      log,
      pause,
      receive: (packet, related) => {
        const { id, method } = packet.message;
        if (method !== undefined && id !== undefined) this.serverRequests++;
        if (method !== undefined || !isId(id)) return receive(packet, related);
        this.#abandoned.delete(id);
        this.#take(id)?.reply(packet);
      },
      lose: (error, id) => this.#lose(error, id),
      end: (end) => {
        this.#end = end;
        this.#lose(new Error(end.text));
        finish(end);
      },
    });
  }

  /** Whether the server may still answer under this id. */
  isUsed(id: Id): boolean {
    return this.#waiters.has(id) || this.#abandoned.has(id);
  }

  tell(packet: Packet): void {
    if (!this.#end) this.#upstream.send(packet);
  }

  ask(id: Id, packet: Packet, waiter: Waiter): void {
    if (this.#end) {
      waiter.fail(new NotApplied(this.#end.text));
      return;
    }
    this.#waiters.set(id, waiter);
    this.#upstream.send(packet);
  }

  /** The response to a request. It rejects with why none will come. */
  request(id: Id, method: string, params: Fields | undefined): Promise<Packet> {
    return new Promise((reply, fail) =>
      this.ask(id, packetOf({ jsonrpc: "2.0", id, method, params }), { reply, fail }),
    );
  }

  /** The same for a request of the proxy's own, which no client can cancel, and so has a time limit. */
  ownRequest(method: string, params: Fields): Promise<Packet> {
    const id = ownId();
    const late = `The server did not answer ${method} within ${OWN_REQUEST_MS / 1000} seconds.`;
    const timer = setTimeout(() => this.cancel(id, new Error(late)), OWN_REQUEST_MS);
    return this.request(id, method, params).finally(() => clearTimeout(timer));
  }

  /** Tells the server that a request is no longer wanted, if it has that request. */
  cancel(id: Id, error: Error, params?: Fields): void {
    if (!this.#waiters.has(id)) return;
    this.#lose(error, id);
    this.tell(cancellation(id, params));
  }

  close(): void {
    if (!this.#end) this.#upstream.close();
  }

  #lose(error: Error, only?: Id): void {
    for (const id of only === undefined ? [...this.#waiters.keys()] : [only]) {
      const waiter = this.#take(id);
      if (waiter && !(error instanceof NotApplied)) this.#abandoned.add(id);
      waiter?.fail(error);
    }
    for (const oldest of this.#abandoned) {
      if (this.#abandoned.size <= MAX_ABANDONED) break;
      this.#abandoned.delete(oldest);
    }
  }

  #take(id: Id): Waiter | undefined {
    const waiter = this.#waiters.get(id);
    this.#waiters.delete(id);
    return waiter;
  }
}
