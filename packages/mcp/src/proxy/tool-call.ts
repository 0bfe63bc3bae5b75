import { type JsonObject, NotApplied, type Outcome } from "@sprag/core";
import type { Gate, Tools } from "./gate.js";
import type { Link } from "./link.js";
import {
  ENVELOPE,
  type Fields,
  type Id,
  isId,
  metaOf,
  type Packet,
  PROGRESS,
  packetOf,
  type Request,
} from "./message.js";
import { isComplete, isPlainError, notGoverned, replyTo, ServerError, Unfinished } from "./results.js";

const PROGRESS_MS = 1000;
const READ_MS = 30_000;
const INPUT_MS = 600_000;

/** What a governed call needs of the connection that it came by. */
export interface Surroundings {
  readonly gate: Gate;
  readonly link: Link;
  readonly waitMs: number;
  /** Answers a request, unless it was cancelled. */
  reply(request: Request, packet: Packet): void;
  notify(packet: Packet, related: Id): void;
  log(line: string): void;
}

/**
 * One governed `tools/call`. Where the server asks for input (`input_required`) it spans several requests, so
 * that one approval and one attempt serve them all.
 */
export class ToolCall implements Tools {
  /** The request that is to be answered. */
  request: Request;
  /** While the client is asked for input: the `requestState` that it must come back with. */
  paused: { readonly state: string; resume(request: Request): void; abandon(): void } | undefined;
  readonly #stop = new AbortController();
  #serverError: ServerError | undefined;

  constructor(
    readonly tool: string,
    readonly args: Fields,
    request: Request,
    private readonly around: Surroundings,
  ) {
    this.request = request;
  }

  /** Never rejects: whatever goes wrong is the reply. */
  async perform(): Promise<void> {
    const reply = await this.#decide().then(
      (outcome) => this.#replyFor(outcome),
      (error) => notGoverned(this.request, this.tool, error, this.around.log),
    );
    this.around.reply(this.request, reply);
  }

  /** Ends a wait for an owner or for input. A call that the server has been sent goes on. */
  stopWaiting(): void {
    this.#stop.abort();
    this.paused?.abandon();
  }

  async run(args: Fields): Promise<Fields> {
    if (this.#stop.signal.aborted) throw new NotApplied("The call was stopped before it was sent.");
    let result = await this.#send(args);
    while (result.resultType === "input_required") {
      await this.#askClient(result);
      result = await this.#send(args, result.requestState).catch((error) => {
        throw error instanceof NotApplied ? new Unfinished(error.message) : error;
      });
    }
    return result;
  }

  async read(name: string, args: JsonObject): Promise<Fields> {
    const { link } = this.around;
    const envelope = Object.entries(metaOf(this.request.params)).filter(([key]) => key.startsWith(ENVELOPE));
    const id = `sprag-${crypto.randomUUID()}`;
    const late = () => link.cancel(id, new Error(`${name} did not answer within ${READ_MS / 1000} seconds.`));
    const timer = setTimeout(late, READ_MS);
    try {
      const meta = envelope.length > 0 && { _meta: Object.fromEntries(envelope) };
      const result = await link.call(id, { name, arguments: args, ...meta });
      if (!isComplete(result)) throw new Error(`${name} asked for input or began a task, and gave no state.`);
      return result;
    } finally {
      clearTimeout(timer);
    }
  }

  #send(args: Fields, requestState?: unknown): Promise<Fields> {
    const { id, params } = this.request;
    const given = params?.arguments === undefined ? undefined : args;
    return this.around.link.call(id, { ...params, arguments: given, requestState }).catch((error) => {
      if (error instanceof ServerError) this.#serverError = error;
      throw error;
    });
  }

  async #decide(): Promise<Outcome> {
    const { gate, waitMs, log } = this.around;
    const { signal } = this.#stop;
    const outcome = await gate.govern(this.tool, this.args, this, { signal });
    if (outcome.status !== "pending") return outcome;
    const message = `An owner must answer request ${outcome.request.id}.`;
    log(`${this.tool} waits. ${message} See it with: sprag pending`);
    if (waitMs === 0 || signal.aborted) return outcome;

    const quiet = this.#reportWaiting(message);
    const tools: Tools = {
      read: (tool, args) => this.read(tool, args),
      run: (args) => {
        quiet();
        return this.run(args);
      },
    };
    return gate.govern(this.tool, this.args, tools, { signal, waitMs }).finally(quiet);
  }

  /** Sends progress until the function that it gives is called. */
  #reportWaiting(message: string): () => void {
    const { id, params } = this.request;
    const { progressToken } = metaOf(params);
    if (!isId(progressToken)) return () => {};
    let count = 0;
    const report = () => {
      // Progress must rise, and stays below 1 to leave room for the server's own.
      const progress = 1 - 1 / ++count;
      this.around.notify(
        packetOf({ jsonrpc: "2.0", method: PROGRESS, params: { progressToken, progress, message } }),
        id,
      );
    };
    report();
    const timer = setInterval(report, PROGRESS_MS);
    return () => clearInterval(timer);
  }

  #askClient(result: Fields): Promise<void> {
    const state = `sprag-${crypto.randomUUID()}`;
    return new Promise((resolve, reject) => {
      const abandon = () => {
        leave();
        reject(new Unfinished("The input that the tool asked for never came."));
      };
      const timer = setTimeout(abandon, INPUT_MS);
      const leave = () => {
        clearTimeout(timer);
        this.paused = undefined;
      };
      const resume = (request: Request) => {
        leave();
        this.request = request;
        resolve();
      };
      if (this.#stop.signal.aborted) return abandon();
      this.paused = { state, resume, abandon };
      const { id } = this.request;
      this.around.reply(
        this.request,
        packetOf({ jsonrpc: "2.0", id, result: { ...result, requestState: state } }),
      );
    });
  }

  #replyFor(outcome: Outcome): Packet {
    const { request } = this;
    return packetOf(
      this.#serverError && isPlainError(outcome)
        ? { jsonrpc: "2.0", id: request.id, error: this.#serverError.error }
        : replyTo(request, outcome),
    );
  }
}
