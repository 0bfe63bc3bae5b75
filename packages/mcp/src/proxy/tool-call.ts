import { isObject, type JsonObject, NotApplied, type Outcome } from "@sprag/core";
import type { ClientLink } from "./client-link.js";
import type { Gate, Tools } from "./gate.js";
import type { Link } from "./link.js";
import {
  amended,
  CAPABILITIES,
  compose,
  envelopeOf,
  type Fields,
  isId,
  metaOf,
  ownId,
  type Packet,
  PROGRESS,
  packetOf,
  type Request,
  revisionOf,
} from "./message.js";
import { PROMPT_KEY, type Prompt } from "./prompt.js";
import { isComplete, isRefusal, Refusal, resultOf, Unfinished } from "./replies.js";
import { type Heard, notGoverned, replyTo } from "./results.js";
import { TaskWatch, taskIn } from "./task-watch.js";
import type { Tasks } from "./tasks.js";

const PROGRESS_MS = 1000;
/** How long a client's user has for one question. */
const INPUT_MS = 600_000;

/** What a governed call needs of the connection that it came by. */
export interface Surroundings {
  readonly gate: Gate;
  readonly link: Link;
  readonly client: ClientLink;
  readonly tasks: Tasks;
  readonly waitMs: number;
  log(line: string): void;
}

/**
 * One governed `tools/call`. Where the server asks for input (`input_required`) or begins a task, it outlasts its
 * first request, so that one approval and one attempt serve all of it.
 */
export class ToolCall implements Tools {
  /** The request that is to be answered. */
  request: Request;
  /** While the client is asked for input: the `requestState` that it must come back with. */
  paused: { readonly state: string; resume(request: Request): void; abandon(): void } | undefined;
  readonly canPrompt: boolean;
  readonly #first: Request;
  readonly #stop = new AbortController();
  #heard: Heard | undefined;
  #endTask: ((reply: Packet) => void) | undefined;
  #endProgress = () => {};

  constructor(
    readonly tool: string,
    readonly args: Fields,
    request: Request,
    private readonly around: Surroundings,
  ) {
    this.request = this.#first = request;
    this.canPrompt = around.client.showsForms(request);
  }

  /** Never rejects: whatever goes wrong is the reply. */
  async perform(): Promise<void> {
    const { client, tasks, log } = this.around;
    const reply = await this.#decide()
      .then((outcome) => replyTo(this.request, outcome, this.#heard))
      .catch((error) => notGoverned(this.request, this.tool, error, log));
    if (this.#endTask) this.#endTask(reply);
    else client.reply(this.request, this.#heard ? reply : tasks.asAsked(this.request, reply));
  }

  /** Ends a wait for an owner, for input or for a task. A request that the server has been sent goes on. */
  stopWaiting(): void {
    this.#stop.abort();
    this.paused?.abandon();
  }

  async prompt(question: Prompt): Promise<unknown> {
    this.#endProgress();
    this.#checkNotStopped();
    if (revisionOf(this.request)) {
      const result = { resultType: "input_required", inputRequests: { [PROMPT_KEY]: question } };
      const isBack = await this.#pause(compose({ id: this.request.id, result }));
      return isBack ? Object(this.request.params?.inputResponses)[PROMPT_KEY] : undefined;
    }
    const late = setTimeout(() => this.stopWaiting(), INPUT_MS);
    const answer = await this.around.client.ask(question, this.request.id, this.#stop.signal);
    clearTimeout(late);
    return answer?.result;
  }

  async run(args: Fields): Promise<Fields> {
    this.#endProgress();
    this.#checkNotStopped();
    const { client, link, tasks } = this.around;
    let response = await this.#sendRounds(args);
    const task = taskIn(response, this.request);
    if (task) {
      const watch = new TaskWatch(task, this.request, link, this.#stop.signal);
      this.#endTask = tasks.track(watch);
      client.reply(this.request, response);
      response = await watch.response();
    }
    // The response is kept first, since an error makes the next line throw.
    this.#heard = { response };
    const result = resultOf(response);
    this.#heard = { response, result };
    return result;
  }

  async read(name: string, args: JsonObject): Promise<Fields> {
    const { _meta } = envelopeOf(this.request);
    // With no extension declared, a server answers at once if it can, and begins no task.
    const withoutTasks = isObject(_meta) && {
      _meta: { ..._meta, [CAPABILITIES]: { ...Object(_meta[CAPABILITIES]), extensions: undefined } },
    };
    const result = resultOf(
      await this.around.link.ownRequest("tools/call", { name, arguments: args, ...withoutTasks }),
    );
    if (!isComplete(result)) throw new Error(`${name} asked for input or began a task, and gave no state.`);
    return result;
  }

  #checkNotStopped(): void {
    if (this.#stop.signal.aborted) throw new NotApplied("The call was stopped before it was sent.");
  }

  /** Sends the call, and again with the client's answers for as long as the server asks for input. */
  async #sendRounds(args: Fields): Promise<Packet> {
    // The answer to the proxy's own prompt is not for the server.
    let response = await this.#send(
      args,
      { requestState: undefined, inputResponses: this.#first.params?.inputResponses },
      false,
    );
    for (let round = 1; response.message.result?.resultType === "input_required"; round++) {
      try {
        if (!(await this.#pause(response)))
          throw new NotApplied("The input that the tool asked for never came.");
        response = await this.#send(args, { requestState: response.message.result.requestState }, true);
      } catch (error) {
        // A server may not count on a client coming back, so it does nothing until it has had an answer.
        if (round === 1 || !(error instanceof NotApplied)) throw error;
        this.#heard = undefined;
        throw new Unfinished(`The tool stopped between two rounds of input. ${error.message}`);
      }
    }
    return response;
  }

  async #send(args: Fields, more: Fields, hasStarted: boolean): Promise<Packet> {
    const { link } = this.around;
    const { id, params } = this.request;
    const given = params?.arguments === undefined ? undefined : args;
    const { serverRequests } = link;
    try {
      const response = await link.request(id, "tools/call", { ...params, arguments: given, ...more });
      // A tool that has asked the client something may be passing on the client's own error.
      if (isRefusal(response, hasStarted || link.serverRequests > serverRequests))
        throw new Refusal(response);
      return response;
    } catch (error) {
      if (error instanceof Refusal) this.#heard = { response: error.response };
      throw error;
    }
  }

  async #decide(): Promise<Outcome> {
    const { gate, waitMs, log } = this.around;
    const { signal } = this.#stop;
    const outcome = await gate.govern(this.tool, this.args, this, { signal });
    if (outcome.status !== "pending") return outcome;
    const message = `An owner must answer request ${outcome.request.id}.`;
    log(`${this.tool} waits. ${message} See it with: sprag pending`);
    if (waitMs === 0 || signal.aborted) return outcome;

    this.#reportWaiting(message);
    return gate.govern(this.tool, this.args, this, { signal, waitMs }).finally(this.#endProgress);
  }

  #reportWaiting(message: string): void {
    const { id, params } = this.request;
    const { progressToken } = metaOf(params);
    if (!isId(progressToken)) return;
    let count = 0;
    const report = () => {
      // Progress must rise, and stays below 1 to leave room for the server's own.
      const progress = 1 - 1 / ++count;
      this.around.client.notify(
        packetOf({ jsonrpc: "2.0", method: PROGRESS, params: { progressToken, progress, message } }),
        id,
      );
    };
    report();
    const timer = setInterval(report, PROGRESS_MS);
    this.#endProgress = () => clearInterval(timer);
  }

  /** Answers the request with a result that asks for input, and says whether the client came back. */
  #pause(response: Packet): Promise<boolean> {
    if (this.#stop.signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const leave = (request?: Request) => {
        clearTimeout(timer);
        this.paused = undefined;
        this.request = request ?? this.request;
        resolve(request !== undefined);
      };
      const timer = setTimeout(leave, INPUT_MS);
      this.paused = { state: ownId(), resume: leave, abandon: () => leave() };
      this.around.client.reply(
        this.request,
        amended(response, "result", { requestState: this.paused.state }),
      );
    });
  }
}
