import { isDeepStrictEqual } from "node:util";
import { ClientLink, type ToClient } from "./client-link.js";
import type { Gate } from "./gate.js";
import { itemsOf, membersOf } from "./json-text.js";
import { Link } from "./link.js";
import {
  amended,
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
import { ReadResults } from "./read-results.js";
import { Refusal } from "./replies.js";
import { RESOURCE_READ } from "./resources.js";
import { notGoverned, replyTo, withheld } from "./results.js";
import { Tasks } from "./tasks.js";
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

/** Stands between one client and one server. Tool calls and reads of resources go through the gate, and all else straight on. */
export class Relay {
  /** Resolves once the server has gone and every governed call is settled. */
  readonly ended: Promise<End>;
  readonly #client: ClientLink;
  readonly #link: Link;
  readonly #tasks = new Tasks();
  readonly #results: ReadResults;
  readonly #around: Surroundings;
  readonly #calls = new Map<ToolCall, Promise<void>>();
  readonly #reads = new Set<Promise<void>>();

  /** `pause` is told when the server closes a request's connection, and wants to be polled for the rest. */
  constructor(
    private readonly options: RelayOptions,
    toClient: ToClient,
    pause: (id: Id) => void = () => {},
  ) {
    this.#results = new ReadResults(options.gate);
    this.#client = new ClientLink(toClient);
    this.#link = new Link(options.connect, {
      receive: (packet, related) =>
        whenReady(this.#tasks.reviewNotice(packet), (ready) => toClient(ready, related)),
      pause,
      log: options.log,
    });
    this.#around = { ...options, link: this.#link, client: this.#client, tasks: this.#tasks };
    this.ended = this.#link.ended.then(async (end) => {
      await this.#settleCalls();
      return end;
    });
  }

  /** Whether a governed call is under way, which it can be with no request open. */
  get isBusy(): boolean {
    return this.#calls.size > 0;
  }

  /** Takes a message that `inspect` has accepted. It returns the error for a request that it cannot take. */
  fromClient(packet: Packet): Packet | undefined {
    const { message } = packet;
    if (!isRequest(message)) {
      const id = message.method === CANCELLED ? message.params?.requestId : undefined;
      if (isId(id) && this.#client.find(id)) this.#cancel(id, message.params);
      else if (!this.#client.takeAnswer(message)) this.#link.tell(packet);
      return undefined;
    }
    const { id, method } = message;
    if (this.#client.find(id) || this.#link.isUsed(id))
      return errorReply(
        id,
        INVALID_REQUEST,
        "This id is still in use, so nothing was forwarded. Give each request its own.",
      );
    if (Math.max(this.#client.openCount, method === "tools/call" ? this.#calls.size : 0) >= MAX_IN_FLIGHT)
      return errorReply(
        id,
        INTERNAL_ERROR,
        `${MAX_IN_FLIGHT} requests are in flight. Wait for their replies.`,
      );
    this.#client.open(message);
    const answer = this.#tasks.answer(message);
    if (answer) this.#client.reply(message, answer);
    else if (method === "tools/call") this.#callTool(message, packet);
    else if (method === RESOURCE_READ) this.#read(message, method, this.#readResource(message));
    else this.#forward(message, packet);
    return undefined;
  }

  /** Resolves once every request has its reply. */
  drained(): Promise<void> {
    return this.#client.drained();
  }

  /** Ends the server. A call that it has not answered by then is settled as one whose reply was lost. */
  close(): Promise<End> {
    for (const call of this.#calls.keys()) call.stopWaiting();
    this.#link.close();
    return this.ended;
  }

  async #settleCalls(): Promise<void> {
    while (this.#calls.size + this.#reads.size > 0) {
      for (const call of this.#calls.keys()) call.stopWaiting();
      await Promise.all([...this.#calls.values(), ...this.#reads]);
    }
  }

  #callTool(request: Request, packet: Packet): void {
    const { gate } = this.options;
    const { name, arguments: given = {}, requestState } = request.params as Fields;
    const [tool, args] = [name as string, given as Fields];
    const paused =
      requestState === undefined ? undefined : this.#find((call) => call.paused?.state === requestState);

    if (!paused && gate.isRead(tool)) {
      this.#read(request, tool, this.#readTool(request, packet, tool, args));
    } else if (requestState === undefined) {
      const call = new ToolCall(tool, args, request, this.#around);
      const settled = this.#makeWayFor(call)
        .then(() => call.perform())
        .then(() => void this.#calls.delete(call));
      this.#calls.set(call, settled);
    } else if (paused?.tool === tool && isDeepStrictEqual(paused.args, args)) {
      paused.paused?.resume(request);
    } else {
      const message =
        "This requestState has expired, or belongs to another call. Make the call again without it.";
      this.#client.reply(request, errorReply(request.id, INVALID_PARAMS, message));
    }
  }

  /** A client need never come back with the input that it was asked for, so such a call ends when it is in the way. */
  #makeWayFor(call: ToolCall): Promise<unknown> {
    const inTheWay = [...this.#calls].filter(
      ([other]) => other.paused && this.options.gate.overlap(other, call),
    );
    for (const [other] of inTheWay) other.paused?.abandon();
    return Promise.all(inTheWay.map(([, settled]) => settled));
  }

  #read(request: Request, name: string, work: Promise<void>): void {
    const done: Promise<void> = work
      .catch((error) => this.#client.reply(request, notGoverned(request, name, error, this.options.log)))
      .then(() => void this.#reads.delete(done));
    this.#reads.add(done);
  }

  async #readTool(request: Request, packet: Packet, tool: string, args: Fields): Promise<void> {
    const decided = await this.options.gate.read(tool, args);
    if (!("forward" in decided))
      return this.#client.reply(request, this.#tasks.asAsked(request, replyTo(request, decided)));
    // It may have been cancelled meanwhile.
    if (this.#client.find(request.id) !== request) return;
    const checked = () => packetOf({ ...request, params: { ...request.params, arguments: decided.forward } });
    this.#forward(request, decided.forward === args ? packet : checked());
  }

  async #readResource(request: Request): Promise<void> {
    const { id, method, params } = request;
    let response: Packet | undefined;
    const refusal = await this.options.gate.readResource(params?.uri as string, async (uri) => {
      if (this.#client.find(id) !== request) return false;
      response = await this.#link
        .request(id, method, { ...params, uri })
        .catch((error) => failure(id, error));
      return response.message.result !== undefined;
    });
    if (response) await this.#results.record(request, response);
    const reply = refusal ? withheld(request, refusal) : response;
    if (reply) this.#client.reply(request, reply);
  }

  #forward(request: Request, packet: Packet): void {
    const reply = (response: Packet) => this.#client.reply(request, response);
    this.#link.ask(request.id, packet, {
      reply: (response) => {
        const passOn = () => whenReady(this.#review(request, response), reply);
        const recording = this.#results.record(request, response);
        if (recording)
          this.#read(request, String(request.params?.name ?? request.method), recording.then(passOn));
        else passOn();
      },
      fail: (error) => reply(failure(request.id, error)),
    });
  }

  /** The response to a request that went straight on, as the client is to see it. */
  #review(request: Request, response: Packet): Packet | Promise<Packet> {
    const { result } = response.message;
    if (request.method === "initialize" && result) {
      this.#client.capabilities = request.params?.capabilities;
      this.#tasks.areOffered = Boolean(Object(result.capabilities).tasks?.requests?.tools?.call);
    }
    if (request.method !== "tools/list" || !Array.isArray(result?.tools))
      return this.#tasks.review(request, response);
    const names: unknown[] = result.tools.map((tool) => Object(tool).name);
    const denied = this.options.gate.survey(names.filter((name) => typeof name === "string"));
    if (denied.size === 0) return response;
    const tools = itemsOf(membersOf(membersOf(response).result).tools);
    return amended(response, "result", {
      tools: tools.filter((_, index) => !denied.has(names[index] as string)),
    });
  }

  #cancel(id: Id, params: Fields | undefined): void {
    const request = this.#client.find(id);
    this.#client.forget(id);
    this.#find((call) => call.request === request)?.stopWaiting();
    this.#link.cancel(id, new Error("The client cancelled the call."), params);
  }

  #find(test: (call: ToolCall) => boolean): ToolCall | undefined {
    return [...this.#calls.keys()].find(test);
  }
}

const failure = (id: Id, error: Error) =>
  error instanceof Refusal ? error.response : errorReply(id, INTERNAL_ERROR, error.message);

/** A message that need not wait goes on at once, so that it keeps its place among the others. */
function whenReady(packet: Packet | Promise<Packet>, send: (packet: Packet) => void): void {
  if (packet instanceof Promise) void packet.then(send);
  else send(packet);
}
