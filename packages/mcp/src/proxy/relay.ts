import { isDeepStrictEqual } from "node:util";
import type { Gate } from "./gate.js";
import { Link } from "./link.js";
import {
  CANCELLED,
  errorReply,
  type Fields,
  type Id,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  INVALID_REQUEST,
  isId,
  isRequest,
  type Packet,
  packetOf,
  type Request,
} from "./message.js";
import { notGoverned, replyTo } from "./results.js";
import { type Surroundings, ToolCall } from "./tool-call.js";
import type { Connect, End } from "./upstream.js";

const MAX_IN_FLIGHT = 1000;

export interface RelayOptions {
  readonly gate: Gate;
  readonly connect: Connect;
  /** How long a call waits for an owner before it returns `pending`. */
  readonly waitMs: number;
  log(line: string): void;
}

/** Takes a message for the client. `related` is the request that it belongs to, where that is known. */
export type ToClient = (packet: Packet, related?: Id) => void;

/** Stands between one client and one server. Tool calls go through the gate, and all else straight on. */
export class Relay {
  /** Resolves once the server has gone and every governed call is settled. */
  readonly ended: Promise<End>;
  readonly #link: Link;
  readonly #around: Surroundings;
  /** The client's requests that have no reply yet. */
  readonly #open = new Map<Id, Request>();
  readonly #calls = new Map<ToolCall, Promise<void>>();
  #onIdle: (() => void) | undefined;

  constructor(
    private readonly options: RelayOptions,
    private readonly toClient: ToClient,
  ) {
    this.#link = new Link(options.connect, toClient, options.log);
    this.#around = {
      ...options,
      link: this.#link,
      reply: (request, packet) => this.#reply(request, packet),
      notify: toClient,
    };
    this.ended = this.#link.ended.then(async (end) => {
      await this.#settleCalls();
      return end;
    });
  }

  /** Takes a message that `inspect` has accepted. It returns the error for a request that it cannot take. */
  fromClient(packet: Packet): Packet | undefined {
    const { message } = packet;
    if (!isRequest(message)) {
      const id = message.method === CANCELLED ? message.params?.requestId : undefined;
      if (isId(id) && this.#open.has(id)) this.#cancel(id, message.params);
      else this.#link.tell(packet);
      return undefined;
    }
    const { id } = message;
    if (this.#open.has(id) || this.#link.isUsed(id))
      return errorReply(
        id,
        INVALID_REQUEST,
        "This id is still in use, so nothing was forwarded. Give each request its own.",
      );
    if (Math.max(this.#open.size, this.#calls.size) >= MAX_IN_FLIGHT)
      return errorReply(
        id,
        INTERNAL_ERROR,
        `${MAX_IN_FLIGHT} requests are in flight. Wait for their replies.`,
      );
    this.#open.set(id, message);
    if (message.method === "tools/call") this.#callTool(message, packet);
    else this.#forward(message, packet);
    return undefined;
  }

  /** Resolves once every request has its reply. */
  drained(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#open.size === 0) resolve();
    });
  }

  /** Ends the server. A call that it has not answered by then is settled as one whose reply was lost. */
  close(): Promise<End> {
    for (const call of this.#calls.keys()) call.stopWaiting();
    this.#link.close();
    return this.ended;
  }

  async #settleCalls(): Promise<void> {
    while (this.#calls.size > 0) {
      for (const call of this.#calls.keys()) call.stopWaiting();
      await Promise.all(this.#calls.values());
    }
  }

  #callTool(request: Request, packet: Packet): void {
    const { name, arguments: given = {}, requestState, task } = request.params as Fields;
    const [tool, args] = [name as string, given as Fields];
    const refuse = (message: string) => this.#reply(request, errorReply(request.id, INVALID_PARAMS, message));
    const paused =
      requestState === undefined ? undefined : this.#find((call) => call.paused?.state === requestState);

    if (!paused && this.options.gate.isRead(tool)) {
      void this.#read(request, packet, tool, args);
    } else if (task !== undefined) {
      refuse("A governed tool cannot run as a task. Call it without one.");
    } else if (requestState === undefined) {
      const call = new ToolCall(tool, args, request, this.#around);
      const settled = call.perform().then(() => void this.#calls.delete(call));
      this.#calls.set(call, settled);
    } else if (paused?.tool === tool && isDeepStrictEqual(paused.args, args)) {
      paused.paused?.resume(request);
    } else {
      refuse("This requestState has expired, or belongs to another call. Make the call again without it.");
    }
  }

  async #read(request: Request, packet: Packet, tool: string, args: Fields): Promise<void> {
    try {
      const decided = await this.options.gate.read(tool, args);
      if (!("forward" in decided)) return this.#reply(request, packetOf(replyTo(request, decided)));
      // It may have been cancelled meanwhile.
      if (this.#open.get(request.id) !== request) return;
      const checked = () =>
        packetOf({ ...request, params: { ...request.params, arguments: decided.forward } });
      this.#forward(request, decided.forward === args ? packet : checked());
    } catch (error) {
      this.#reply(request, notGoverned(request, tool, error, this.options.log));
    }
  }

  #forward(request: Request, packet: Packet): void {
    this.#link.ask(request.id, packet, {
      reply: (response) => this.#reply(request, response),
      fail: ({ message }) => this.#reply(request, errorReply(request.id, INTERNAL_ERROR, message)),
    });
  }

  #cancel(id: Id, params: Fields | undefined): void {
    const request = this.#open.get(id);
    this.#release(id);
    this.#find((call) => call.request === request)?.stopWaiting();
    this.#link.cancel(id, new Error("The client cancelled the call."), params);
  }

  #reply(request: Request, packet: Packet): void {
    if (this.#open.get(request.id) !== request) return;
    this.#release(request.id);
    this.toClient(packet, request.id);
  }

  #release(id: Id): void {
    this.#open.delete(id);
    if (this.#open.size === 0) this.#onIdle?.();
  }

  #find(test: (call: ToolCall) => boolean): ToolCall | undefined {
    return [...this.#calls.keys()].find(test);
  }
}
