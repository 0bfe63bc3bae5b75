import type { Gate } from "./gate.js";
import type { Fields, Packet, Request } from "./message.js";
import { isComplete, resultOf } from "./replies.js";
import { RESOURCE_READ } from "./resources.js";
import { taskIn } from "./task-watch.js";

/** Past this, the oldest task is forgotten, and its result vouches for nothing. */
const MAX_TASKS = 1000;

type Read = readonly [tool: string, args: unknown];

/** Records the results of passed tools and of resources as sources. Each has counted as seen since it was let through. */
export class ReadResults {
  /** The reads that the server runs as tasks, by the task's id. */
  readonly #tasks = new Map<unknown, Read>();

  constructor(private readonly gate: Gate) {}

  /** The client must not get the response until this has resolved. It gives nothing where there is nothing to record. */
  record(request: Request, response: Packet): Promise<void> | undefined {
    const read = this.gate.recordsSources && response.message.result ? this.#readOf(request) : undefined;
    if (!read) return undefined;
    const task = request.method === "tools/call" && taskIn(response, request);
    if (task) {
      this.#tasks.set(task.id, read);
      if (this.#tasks.size > MAX_TASKS) this.#tasks.delete(this.#tasks.keys().next().value);
      return undefined;
    }
    return this.#record(read, request, response);
  }

  async #record([tool, args]: Read, { method }: Request, response: Packet): Promise<void> {
    const whole = resultOf(response);
    const result = (method === "tasks/get" ? whole.status === "completed" && whole.result : whole) as Fields;
    if (result && isComplete(result)) await this.gate.finishRead(tool, args, result);
  }

  #readOf({ method, params = {} }: Request): Read | undefined {
    if (method === "tools/call") return [params.name as string, [params.arguments, params.inputResponses]];
    if (method === RESOURCE_READ) return [method, params.uri];
    return method === "tasks/result" || method === "tasks/get" ? this.#tasks.get(params.taskId) : undefined;
  }
}
