import { isObject } from "@sprag/core";
import { itemsOf, membersOf } from "./json-text.js";
import {
  amended,
  compose,
  ENVELOPE,
  errorReply,
  type Fields,
  INVALID_PARAMS,
  ownId,
  type Packet,
  type Request,
  revisionOf,
} from "./message.js";
import { hasEnded, type TaskWatch } from "./task-watch.js";

/** Past either limit, the oldest of the tasks that have ended is forgotten. */
const MAX_KEPT = { tasks: 1000, characters: 64 * 1024 * 1024 };

interface Entry {
  readonly isLegacy: boolean;
  /** The governed reply, once the attempt is settled. */
  readonly settled: Promise<Packet>;
  reply?: Packet;
  wake?(): void;
  /** The state of a task that the proxy has made up, for a call that never reached the server. */
  readonly own?: Fields;
}

/** The tasks of governed calls. A client hears of one's end only once it is settled, and gets the governed reply. */
export class Tasks {
  /** Whether the server's handshake said that it runs a tool as a task when a client asks. */
  areOffered = false;
  readonly #entries = new Map<unknown, Entry>();

  /** It gives the function to call with the governed reply. */
  track({ task, wake }: TaskWatch): (reply: Packet) => void {
    let resolve: (reply: Packet) => void;
    const settled = new Promise<Packet>((given) => (resolve = given));
    const entry: Entry = { isLegacy: task.isLegacy, wake, settled };
    this.#entries.set(task.id, entry);
    return (reply) => {
      Object.assign(entry, { reply, wake: undefined });
      resolve(reply);
      this.#trim();
    };
  }

  /** A client that asked for a task can read nothing else, so a block, a wait or a replay becomes one that has completed. */
  asAsked(request: Request, reply: Packet): Packet {
    if (
      !this.areOffered ||
      request.params?.task === undefined ||
      revisionOf(request) ||
      !reply.message.result
    )
      return reply;
    const now = new Date().toISOString();
    const own = { taskId: ownId(), status: "completed", createdAt: now, lastUpdatedAt: now, ttl: null };
    this.#entries.set(own.taskId, { isLegacy: true, own, reply, settled: Promise.resolve(reply) });
    this.#trim();
    return compose({ id: request.id, result: { task: { ...own, status: "working" } } });
  }

  /** The reply to a request about a task, where the server need not be asked. */
  answer(request: Request): Packet | undefined {
    const { id, method, params } = request;
    const { own, reply, isLegacy } = this.#entries.get(params?.taskId) ?? {};
    if (method === "tasks/result" && isLegacy && reply) return resultFor(request, reply);
    if (method === "tasks/get" && own) return compose({ id, result: own });
    if (method === "tasks/cancel" && own) return errorReply(id, INVALID_PARAMS, "The task has completed.");
    return undefined;
  }

  /** The server's response to a client's request, as the client is to see it. */
  review(request: Request, response: Packet): Packet | Promise<Packet> {
    const { method, params } = request;
    if (method === "tasks/list") return this.#withOwn(response);
    const entry = this.#entries.get(params?.taskId);
    if (entry && method === "tasks/get") return reviewState(entry, response, "result");
    const isResult = method === "tasks/result" && entry?.isLegacy;
    if (isResult || method === "tasks/cancel") entry?.wake?.();
    return isResult ? entry.settled.then((reply) => resultFor(request, reply)) : response;
  }

  /** The same for a server's notice. */
  reviewNotice(notice: Packet): Packet | Promise<Packet> {
    const { method, params } = notice.message;
    const entry = method?.startsWith("notifications/tasks") && this.#entries.get(params?.taskId);
    return entry ? reviewState(entry, notice, "params") : notice;
  }

  #withOwn(page: Packet): Packet {
    const { result } = page.message;
    const own = [...this.#entries.values()].flatMap((entry) => (entry.own ? [entry.own] : []));
    if (own.length === 0 || !Array.isArray(result?.tasks) || result.nextCursor) return page;
    return amended(page, "result", { tasks: [...itemsOf(membersOf(membersOf(page).result).tasks), ...own] });
  }

  #trim(): void {
    let [tasks, characters] = [0, 0];
    for (const [id, { reply }] of [...this.#entries].reverse()) {
      if (!reply) continue;
      if (++tasks > MAX_KEPT.tasks || characters > MAX_KEPT.characters) this.#entries.delete(id);
      characters += reply.text.length;
    }
  }
}

function reviewState(entry: Entry, packet: Packet, part: "result" | "params"): Packet | Promise<Packet> {
  const state = packet.message[part];
  if (!isObject(state) || !hasEnded(state)) return packet;
  entry.wake?.();
  return entry.settled.then((reply) => {
    if (entry.isLegacy || state.status === "cancelled") return packet;
    const { result, error } = membersOf(reply);
    return amended(packet, part, { status: error ? "failed" : "completed", result, error });
  });
}

function resultFor({ id, params }: Request, reply: Packet): Packet {
  const { result, error } = membersOf(reply);
  if (error) return compose({ id, error });
  const members = membersOf(result);
  const _meta = { ...membersOf(members._meta), [`${ENVELOPE}related-task`]: { taskId: params?.taskId } };
  return compose({ id, result: { ...members, _meta } });
}
