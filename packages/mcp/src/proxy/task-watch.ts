import { setTimeout } from "node:timers/promises";
import { errorText, isObject } from "@sprag/core";
import { membersOf } from "./json-text.js";
import type { Link } from "./link.js";
import {
  compose,
  envelopeOf,
  errorReply,
  type Fields,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  type Packet,
  type Request,
} from "./message.js";
import { Refusal } from "./replies.js";

const POLL_MS = { least: 50, usual: 1000, most: 60_000 };
/** How long a server may fail to say anything of a task before its end counts as unknown. */
const SILENCE_MS = 300_000;

/** A task that a server has begun in place of a result. */
export interface Task {
  readonly id: string;
  /** It is a task of revision 2025-11-25, whose result takes `tasks/result`. The extension's is in `tasks/get`. */
  readonly isLegacy: boolean;
  readonly state: Fields;
}

export function taskIn({ message: { result } }: Packet, { params }: Request): Task | undefined {
  const isLegacy = result?.resultType !== "task";
  // A tool's own result may have a field of this name.
  if (isLegacy && params?.task === undefined && result?.content !== undefined) return undefined;
  const state = isLegacy ? result?.task : result;
  return isObject(state) && typeof state.taskId === "string"
    ? { id: state.taskId, isLegacy, state }
    : undefined;
}

export const hasEnded = ({ status }: Fields) =>
  status === "completed" || status === "failed" || status === "cancelled";

/** Polls a task to its end. The proxy does so itself, since a client need never ask again. */
export class TaskWatch {
  #pause = new AbortController();
  #state: Fields;

  constructor(
    readonly task: Task,
    private readonly request: Request,
    private readonly link: Link,
    private readonly stop: AbortSignal,
  ) {
    this.#state = task.state;
  }

  /** Cuts the next pause short, because the client has heard that the task has ended. */
  readonly wake = (): void => this.#pause.abort();

  /** The response that the call would have had with no task. It rejects where nobody can tell how the tool ended. */
  async response(): Promise<Packet> {
    this.stop.addEventListener("abort", this.wake);
    let response: Packet;
    do {
      if (!hasEnded(this.#state)) await this.#sleep();
      response = await this.#ask("tasks/get");
      if (!isObject(response.message.result))
        throw new Error("The server no longer knows the task, so its end cannot be told.");
      this.#state = response.message.result;
    } while (!hasEnded(this.#state));

    const { status, statusMessage } = this.#state;
    if (status === "cancelled") throw new Error("The task was cancelled, but its work may have gone on.");
    if (this.task.isLegacy) response = await this.#ask("tasks/result");
    else {
      const { result, error } = membersOf(membersOf(response).result);
      response = compose(status === "failed" ? { error } : { result });
    }
    const { result, error } = response.message;
    if (status === "completed" && error) throw new Error("The task completed, but its result cannot be had.");
    if (status === "completed" || error || result?.isError === true) return response;
    return errorReply(
      null,
      INTERNAL_ERROR,
      typeof statusMessage === "string" ? statusMessage : "The task failed.",
    );
  }

  /** Asks until the server answers. The task is running by now, so a refused request never means that it did not. */
  async #ask(method: string): Promise<Packet> {
    for (const deadline = performance.now() + SILENCE_MS; ; await this.#sleep()) {
      if (this.stop.aborted) throw new Error("The connection ended while the task was running.");
      const answer = await this.link
        .ownRequest(method, { taskId: this.task.id, ...envelopeOf(this.request) })
        .catch((error: Error) => error);
      const response = answer instanceof Refusal ? answer.response : answer;
      const error = response instanceof Error ? response : response.message.error;
      // "Invalid params" is how a server says that it has no such task. An error from `tasks/result` is the tool's.
      const isFinal =
        method === "tasks/result" ? !(answer instanceof Error) : Object(error).code === INVALID_PARAMS;
      if (!error || isFinal) return response as Packet;
      if (performance.now() > deadline)
        throw new Error(`The server has stopped answering about the task: ${errorText(error.message)}`);
    }
  }

  async #sleep(): Promise<void> {
    const wanted = this.#state.pollIntervalMs ?? this.#state.pollInterval;
    const ms =
      typeof wanted === "number" ? Math.min(Math.max(wanted, POLL_MS.least), POLL_MS.most) : POLL_MS.usual;
    // It rejects only when it is woken.
    if (!this.stop.aborted) await setTimeout(ms, undefined, { signal: this.#pause.signal }).catch(() => {});
    this.#pause = new AbortController();
  }
}
