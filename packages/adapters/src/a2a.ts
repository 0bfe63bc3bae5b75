import { randomUUID } from "node:crypto";
import { Artifact, Message, Part, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  type ExecutionEventBus,
  RequestContext,
  ServerCallContext,
} from "@a2a-js/sdk/server";
import {
  type ApprovalRequest,
  type Classification,
  captureJson,
  copyParsed,
  isObject,
  isSuccess,
  type Outcome,
  SpragError,
  type ToolResult,
  toToolResult,
  usableBlock,
} from "@sprag/core";
import {
  type Call,
  type CallOptions,
  type Firewall,
  type Owner,
  RESUMABLE,
  type Reply,
  type Resumable,
  requestFor,
} from "@sprag/firewall";
import { type Answer, passAnswer } from "./answers.js";
import {
  callIn,
  callOf,
  checkFrameworkSpec,
  type FrameworkSpec,
  hasSecrets,
  identityOf,
  originOf,
  resultOf,
  runTool,
} from "./spec.js";

/** An executor for the SDK's request handler. Each task is one governed call. */
export interface GovernedExecutor extends AgentExecutor {
  /**
   * The owner's request that a task waits on, if it waits. It has the digest, so it is not for the client.
   * For an `answer` that denies, it is also found after another wording of the effect has taken it over.
   */
  requestFor(
    request: RequestContext,
    answer?: Pick<Answer, "approved">,
  ): Promise<ApprovalRequest | undefined>;
}

/** A task's call is kept in its metadata, which outlives the process and which no client can write. */
const CALL = "sprag/call";

function dataIn({ parts }: Message): unknown[] {
  return parts.flatMap(({ content }) => (content?.$case === "data" ? [content.value] : []));
}

/** Only after a block may a message bring new arguments. Any other resumes the call that an owner was shown. */
function argsOf({ task, userMessage }: RequestContext): unknown {
  const kept: { args: unknown; blocked?: boolean } | undefined = task?.metadata?.[CALL];
  if (kept && !kept.blocked) return kept.args;
  return dataIn(userMessage).find((data) => !isAnswer(data)) ?? kept?.args ?? null;
}

function isAnswer(data: unknown): data is Answer & { request_id: unknown } {
  return isObject(data) && "request_id" in data && "approved" in data;
}

/** A tool that hands its work to another agent returns that agent's task, whose state says how it went. */
function classifyTask({ result }: Reply): Classification | undefined {
  if (!isObject(result) || typeof result.contextId !== "string" || !isObject(result.status)) return undefined;
  const { state } = result.status;
  switch (typeof state === "number" ? TaskState[state] : state) {
    case "TASK_STATE_FAILED":
    case "TASK_STATE_CANCELED":
    // An agent may reject a task after it has begun.
    case "TASK_STATE_REJECTED":
      return "ended";
    case "TASK_STATE_UNSPECIFIED":
    case "TASK_STATE_SUBMITTED":
    case "TASK_STATE_WORKING":
    case "TASK_STATE_INPUT_REQUIRED":
    case "TASK_STATE_AUTH_REQUIRED":
      return "error";
    default:
      return undefined;
  }
}

/** The key under which a result that is a list of parts is stored, in the protocol's JSON. */
const PARTS = "sprag/parts";

function isParts(value: unknown): value is Part[] {
  return (
    Array.isArray(value) &&
    value.length > 0 &&
    value.every((part) => Object(part).content?.$case !== undefined)
  );
}

function store(result: unknown): unknown {
  return isParts(result) ? { [PARTS]: result.map((part) => Part.toJSON(part)) } : result;
}

/** What the client is told, and the tool's own parts if its result is a list of them. */
function replyOf(outcome: Outcome): { told: ToolResult; own: unknown[] } {
  const told = toToolResult(outcome);
  const own: unknown = Object(Object(outcome).result)[PARTS];
  const { result: _parts, ...rest } = told;
  return Array.isArray(own) ? { told: rest, own: own.map(usableBlock) } : { told, own: [] };
}

function stateAfter(told: ToolResult, canceled: boolean): TaskState {
  if (isSuccess(told)) return TaskState.TASK_STATE_COMPLETED;
  switch (told.status) {
    case "unverified":
    case "mismatch":
    case "failed":
      return TaskState.TASK_STATE_FAILED;
    case "blocked":
    case "pending":
      return canceled ? TaskState.TASK_STATE_CANCELED : TaskState.TASK_STATE_INPUT_REQUIRED;
    default:
      // The effect may still land, so every final state would be a guess.
      return TaskState.TASK_STATE_INPUT_REQUIRED;
  }
}

/** The SDK fails a task for good when its executor throws, and a new task would be a new operation. */
function stillOpen(error: unknown): Outcome {
  if (!(error instanceof SpragError && error.mayHaveApplied)) throw error;
  process.emitWarning(error.message, "SpragWarning");
  return { status: "in_progress", attemptId: error.attemptId };
}

const statusOf = (state: TaskState, message?: Message) => ({
  state,
  message,
  timestamp: new Date().toISOString(),
});

/**
 * Makes an A2A executor of a function, behind the firewall. Its arguments are a message's first data part. A block or a
 * wait moves the task to `input-required`, with the fields of `toToolResult` as a data part. The next message to the
 * task asks the ledger again.
 *
 * @example
 * const executor = governTool(firewall, (args: RefundArgs) => shop.refund(args), { effect: refund });
 * const handler = new DefaultRequestHandler(card, taskStore, executor);
 *
 * @throws SpragError `invalid_argument`
 */
export function governTool<Args, Result, Params = unknown>(
  firewall: Firewall,
  tool: (args: Args, request: RequestContext) => Result,
  spec: FrameworkSpec<
    Args,
    RequestContext,
    NoInfer<Awaited<Result>>,
    Params,
    Partial<Omit<RequestContext, "userMessage">>
  >,
): GovernedExecutor {
  checkFrameworkSpec(spec);
  if (typeof tool !== "function")
    throw new SpragError("invalid_argument", "governTool needs the function that carries a task out.");
  const callFor = (host: RequestContext, signal?: AbortSignal) =>
    callOf(firewall, spec, { args: argsOf(host), host, callId: host.taskId, place: "a2a", signal });
  // The SDK keeps a task's bus for as long as the task runs or waits in this process.
  const tasks = new WeakMap<ExecutionEventBus, { contextId: string; running: Set<AbortController> }>();
  const make = (
    call: Call<unknown>,
    request: RequestContext,
    onValue?: (value: unknown) => void,
    options?: CallOptions,
  ) => {
    const start = async () => resultOf(await tool(copyParsed(call.args as Args), request), onValue);
    return runTool(firewall, call, start, { classify: classifyTask, store }, options);
  };
  const resumable: Resumable = {
    ...identityOf(firewall, spec),
    build: (args, context, request) => ({
      call: callIn(firewall, spec, { args }, context),
      async run(call, options) {
        const { id: taskId } = originOf(request);
        const message = { messageId: request.id, role: "ROLE_USER", taskId, parts: [{ data: args }] };
        const bare = new RequestContext(
          SendMessageRequest.fromJSON({ message }),
          taskId,
          "",
          new ServerCallContext(),
        );
        return make(call, Object.assign(bare, await spec.frameworkContext?.(request)), undefined, options);
      },
    }),
  };

  const executor: GovernedExecutor = {
    requestFor: (request, answer) => requestFor(firewall, callFor(request), answer),

    async execute(request, bus) {
      const { taskId, contextId } = request;
      const args = argsOf(request);
      const status = statusOf(TaskState.TASK_STATE_WORKING);
      const metadata = { ...request.task?.metadata, [CALL]: { args } };
      bus.publish(
        AgentEvent.task({
          id: taskId,
          contextId,
          artifacts: [],
          history: [],
          ...request.task,
          status,
          metadata,
        }),
      );

      const cancel = new AbortController();
      const call = callFor(request, cancel.signal);
      const running = (tasks.get(bus)?.running ?? new Set()).add(cancel);
      tasks.set(bus, { contextId, running });
      const say = (parts: unknown[]) =>
        Message.fromJSON({ messageId: randomUUID(), role: "ROLE_AGENT", taskId, contextId, parts });
      function report(value: unknown): void {
        // Nothing has scrubbed what a tool yields.
        if (hasSecrets(call)) return;
        const parts = isParts(value)
          ? value.map((part) => Part.toJSON(part))
          : [{ data: captureJson(value) }];
        const status = statusOf(TaskState.TASK_STATE_WORKING, say(parts));
        bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status, metadata: undefined }));
      }
      const outcome = await make(call, request, report)
        .catch(stillOpen)
        .finally(() => running.delete(cancel));

      const { told, own } = replyOf(outcome);
      const state = stateAfter(told, cancel.signal.aborted);
      if ("receipt" in outcome && state === TaskState.TASK_STATE_COMPLETED) {
        const { attemptId: artifactId, receipt } = outcome;
        const artifact = Artifact.fromJSON({
          artifactId,
          parts: [{ data: told }, ...own],
          metadata: { receipt },
        });
        const whole = { append: false, lastChunk: true, metadata: undefined };
        bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, ...whole }));
      }
      const message = say([{ text: told.message }, { data: told }, ...(isSuccess(told) ? [] : own)]);
      bus.publish(
        AgentEvent.statusUpdate({
          taskId,
          contextId,
          status: statusOf(state, message),
          metadata: { [CALL]: { args, blocked: outcome.status === "blocked" } },
        }),
      );
    },

    async cancelTask(taskId, bus) {
      const { contextId = "", running = new Set<AbortController>() } = tasks.get(bus) ?? {};
      // A call that is under way reports its own end.
      for (const call of running) call.abort();
      if (running.size > 0) return;
      const status = statusOf(TaskState.TASK_STATE_CANCELED);
      bus.publish(AgentEvent.statusUpdate({ taskId, contextId, status, metadata: undefined }));
    },
  };
  return Object.assign(executor, { [RESUMABLE]: resumable });
}

/**
 * Records a data part `{ request_id, approved, reason?, decline? }` of the incoming message as an owner's answer, if it names the
 * request that its task waits on, and says whether it did. Until this is called such a part counts for nothing, so call
 * it only for a sender whom you have authenticated as an owner.
 *
 * @example
 * const { user } = request.context;
 * if (user?.isAuthenticated && owners.has(user.userName)) await recordAnswer(owner(firewall, user.userName), executor, request);
 * await executor.execute(request, bus);
 *
 * @throws SpragError `invalid_argument` unless `approved` is a boolean, or what the owner's answer throws.
 */
export async function recordAnswer(
  owner: Owner,
  executor: GovernedExecutor,
  request: RequestContext,
): Promise<boolean> {
  const answer = dataIn(request.userMessage).find(isAnswer);
  const waiting = answer && (await executor.requestFor(request, answer));
  if (!waiting || waiting.id !== answer.request_id) return false;
  // Approving again would throw once the approval has expired, and so fail a task that only has to ask anew.
  if (waiting.status === "approved" && answer.approved === true) return true;
  const reason = typeof answer.reason === "string" ? answer.reason : undefined;
  await passAnswer(owner, waiting, { approved: answer.approved, reason, decline: answer.decline });
  return true;
}
