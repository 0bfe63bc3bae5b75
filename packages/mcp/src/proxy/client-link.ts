import { isObject } from "@sprag/core";
import {
  CAPABILITIES,
  cancellation,
  type Id,
  type Message,
  metaOf,
  ownId,
  type Packet,
  packetOf,
  type Request,
  revisionOf,
} from "./message.js";

/** Takes a message for the client. `related` is the request that it belongs to, where that is known. */
export type ToClient = (packet: Packet, related?: Id) => void;

/** The connection to a client: its requests that have no reply yet, and the proxy's own questions to it. */
export class ClientLink {
  /** What the client said that it can do, in its handshake. */
  capabilities: unknown;
  readonly #open = new Map<Id, Request>();
  readonly #questions = new Map<unknown, (answer: Message | undefined) => void>();
  #onIdle: (() => void) | undefined;

  constructor(readonly notify: ToClient) {}

  get openCount(): number {
    return this.#open.size;
  }

  open(request: Request): void {
    this.#open.set(request.id, request);
  }

  /** The request with this id, unless it has been answered or cancelled. */
  find(id: Id): Request | undefined {
    return this.#open.get(id);
  }

  /** Answers a request, unless it was cancelled. */
  reply(request: Request, packet: Packet): void {
    if (this.find(request.id) !== request) return;
    this.forget(request.id);
    this.notify(packet, request.id);
  }

  forget(id: Id): void {
    this.#open.delete(id);
    if (this.#open.size === 0) this.#onIdle?.();
  }

  /** Resolves once every request has its reply. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#open.size === 0) resolve();
    });
  }

  /** Whether the sender of a request can show its user a form. An empty `elicitation` means that it can. */
  showsForms(request: Request): boolean {
    const { elicitation } = Object(
      revisionOf(request) ? metaOf(request.params)[CAPABILITIES] : this.capabilities,
    );
    return isObject(elicitation) && ("form" in elicitation || !("url" in elicitation));
  }

  /** Makes a request of a client that has a session. It gives no answer if `signal` aborts first. */
  ask(
    question: Pick<Request, "method" | "params">,
    related: Id,
    signal: AbortSignal,
  ): Promise<Message | undefined> {
    return new Promise((resolve) => {
      const id = ownId();
      const withdraw = () => {
        this.notify(cancellation(id), related);
        settle(undefined);
      };
      const settle = (answer: Message | undefined) => {
        this.#questions.delete(id);
        signal.removeEventListener("abort", withdraw);
        resolve(answer);
      };
      this.#questions.set(id, settle);
      signal.addEventListener("abort", withdraw);
      this.notify(packetOf({ jsonrpc: "2.0", id, ...question }), related);
    });
  }

  /** Takes a response if it is to one of the proxy's own questions, and says whether it was. */
  takeAnswer(response: Message): boolean {
    const settle = this.#questions.get(response.id);
    settle?.(response);
    return settle !== undefined;
  }
}
