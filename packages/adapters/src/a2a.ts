import { randomUUID } from "node:crypto";
import { Artifact, Message, TaskState } from "@a2a-js/sdk";
import {
  AgentEvent,
  type AgentExecutor,
  type ExecutionEventBus,
  type RequestContext,
} from "@a2a-js/sdk/server";
import { type ApprovalRequest, isObject, type Outcome, SpragError, toToolResult } from "@sprag/core";
import { type Firewall, type Owner, requestFor } from "@sprag/firewall";
import { type AdapterSpec, type Answer, callOf, checkSpec, passAnswer, runTool } from "./spec.js";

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

function stateAfter(outcome: Outcome, canceled: boolean): TaskState {
  switch (outcome.status) {
    case "verified":
      return TaskState.TASK_STATE_COMPLETED;
    case "unverified":
      return outcome.reply === "ended" ? TaskState.TASK_STATE_FAILED : TaskState.TASK_STATE_COMPLETED;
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
export function governTool<Args, Result>(
  firewall: Firewall,
  tool: (args: Args, request: RequestContext) => Result,
  spec: AdapterSpec<Args, RequestContext, NoInfer<Awaited<Result>>>,
): GovernedExecutor {
  checkSpec(spec);
  if (typeof tool !== "function")
    throw new SpragError("invalid_argument", "governTool needs the function that carries a task out.");
  const callFor = (host: RequestContext, signal?: AbortSignal) =>
    callOf(firewall, spec, { args: argsOf(host), host, callId: host.taskId, place: "a2a", signal });
  // The SDK keeps a task's bus for as long as the task runs or waits in this process.
  const tasks = new WeakMap<ExecutionEventBus, { contextId: string; running: Set<AbortController> }>();

  return {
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
      const outcome = await runTool(firewall, call, () => tool(call.args as Args, request))
        .catch(stillOpen)
        .finally(() => running.delete(cancel));

      const told = toToolResult(outcome);
      const state = stateAfter(outcome, cancel.signal.aborted);
      if ("receipt" in outcome && state === TaskState.TASK_STATE_COMPLETED) {
        const { attemptId: artifactId, receipt } = outcome;
        const artifact = Artifact.fromJSON({ artifactId, parts: [{ data: told }], metadata: { receipt } });
        const whole = { append: false, lastChunk: true, metadata: undefined };
        bus.publish(AgentEvent.artifactUpdate({ taskId, contextId, artifact, ...whole }));
      }
      const parts = [{ text: told.message }, { data: told }];
      const message = Message.fromJSON({
        messageId: randomUUID(),
        role: "ROLE_AGENT",
        taskId,
        contextId,
        parts,
      });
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
}

/**
 * Records a data part `{ request_id, approved, reason? }` of the incoming message as an owner's answer, if it names the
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
  await passAnswer(owner, waiting, { approved: answer.approved, reason });
  return true;
}
