import {
  A_FLAG,
  A_FUNCTION,
  A_NAME,
  A_POSITIVE,
  A_SIGNAL,
  type ApprovalRequest,
  type AttemptRecord,
  checkOptions,
  errorText,
  isObject,
  type Outcome,
  SpragError,
  stillLasts,
} from "@sprag/core";
import { attempts, deadlines, requests, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { type AttemptWithReceipt, outcomeOf, withReceipt } from "../call/settle.js";
import { RESUMABLE, type Resumable, type StoredCall, storedCall } from "../call/stored-call.js";
import type { Engine } from "../engine/engine.js";
import { MissionQueues } from "./mission-queues.js";

export interface RunApprovedOptions {
  /** Governed tools, an adapter's too, as a list or by name. A request of any other tool is left for another worker. */
  readonly tools: readonly object[] | Readonly<Record<string, object>>;
  /** It is `"default"` unless set. */
  readonly scope?: string;
  /** Covers every scope. */
  readonly allScopes?: boolean;
  /** Gives today's facts, in place of those that the request was made with. */
  facts?(request: ApprovalRequest): object | undefined | PromiseLike<object | undefined>;
  /** Told of each outcome. If this process dies first, or it throws, it is told of that outcome again. */
  onOutcome?(outcome: Outcome, request: ApprovalRequest): unknown;
  /** Keeps it going until this aborts. A call that is under way is finished first. */
  readonly signal?: AbortSignal;
  /** With `signal`: how often it looks for new approvals. It is 250 ms unless set. */
  readonly pollMs?: number;
}

const MISSIONS_AT_ONCE = 8;
const FIRST_RETRY_MS = 5000;
/** A worker that runs for months gives back only its latest outcomes. */
const MAX_KEPT = 1000;

export function checkRunApproved(firewall: object, options: RunApprovedOptions): Resumable[] {
  const A_TOOLS = [
    "a list or an object of governed tools",
    (value: unknown) => Array.isArray(value) || isObject(value),
  ] as const;
  const fields = {
    scope: A_NAME,
    allScopes: A_FLAG,
    facts: A_FUNCTION,
    onOutcome: A_FUNCTION,
    signal: A_SIGNAL,
    pollMs: A_POSITIVE,
  };
  checkOptions("firewall.runApproved", options, { tools: A_TOOLS, ...fields }, ["tools"]);
  // An agent's set of tools may well have some that are not governed.
  const tools = Object.values(options.tools).flatMap((tool): Resumable[] => Object(tool)[RESUMABLE] ?? []);
  if (tools.length > 0 && tools.every((tool) => tool.firewall === firewall)) return tools;
  const problem = tools.length === 0 ? "has no governed tool" : "has a tool of another firewall";
  throw new SpragError(
    "invalid_argument",
    `runApproved ${problem}. Pass what governed or governTool gave for this one.`,
  );
}

/**
 * Makes the approved calls that nobody has made. Workers need no lease on a request, since the claim lets only one of
 * them make it. A request stays due until its last outcome has been told.
 */
export class ApprovedCalls {
  readonly #outcomes: Outcome[] = [];
  /** What the host was last told of each call that is still due, so that it is not told the same at every try. */
  readonly #told = new Map<string, string>();
  /** The digests of requests that turned out to be for none of these tools. */
  readonly #foreign = new Set<string>();
  readonly #queues = new MissionQueues<ApprovalRequest>(MISSIONS_AT_ONCE, (request) => this.#take(request));
  /** The ids of the requests that are queued or under way. */
  readonly #queued = new Set<string>();
  /** What has been thrown since the last warning. */
  readonly #errors: unknown[] = [];
  #warned = "";

  constructor(
    private readonly engine: Engine,
    private readonly tools: readonly Resumable[],
    private readonly only: string | undefined,
    private readonly options: RunApprovedOptions,
  ) {}

  async run(): Promise<Outcome[]> {
    const { signal, pollMs = 250 } = this.options;
    if (!signal) {
      await this.#queueDue(Number.MAX_SAFE_INTEGER);
      await this.#queues.idle();
      if (this.#errors.length > 0) throw this.#errors[0];
      return this.#outcomes;
    }
    try {
      // It does not wait for the calls under way, so that a slow tool holds up only its own mission.
      for (; !signal.aborted; await this.engine.runtime.sleep(pollMs, signal)) {
        if (this.#queues.hasRoom)
          await this.#queueDue().catch((error) => {
            if (!(error instanceof SpragError) || error.code !== "store_unavailable") throw error;
            this.#errors.push(error);
          });
        this.#warn();
      }
    } finally {
      await this.#queues.idle();
      this.#warn();
    }
    return this.#outcomes;
  }

  #warn(): void {
    const text = [...new Set(this.#errors.splice(0).map(errorText))].join(" ");
    if (text && text !== this.#warned)
      process.emitWarning(`runApproved will try again: ${text}`, "SpragWarning");
    this.#warned = text;
  }

  /** Queues each call that is due `by` then, a mission's in the order of their approval. */
  async #queueDue(by?: number): Promise<void> {
    const { engine, only } = this;
    // It is copied first, because a call that ends during the reads may still be read as due.
    const queued = new Set(this.#queued);
    const scopes =
      only === undefined
        ? await engine.read(WHOLE_LEDGER, (tx) => deadlines.scopesWithDue(tx, ["call"], by))
        : [only];
    const due: ApprovalRequest[][] = [];
    for (const scope of scopes) due.push(await this.#dueIn(scope, by, queued));
    for (const request of due.flat()) {
      this.#queued.add(request.id);
      this.#queues.add(JSON.stringify([request.scope, request.mission]), request);
    }
  }

  async #take(request: ApprovalRequest): Promise<void> {
    const { signal } = this.options;
    if (signal?.aborted) return;
    await this.#try(request).catch((error) =>
      this.#putOff(request).then(
        () => this.#errors.push(error),
        (another) => this.#errors.push(error, another),
      ),
    );
    this.#queued.delete(request.id);
    if (signal) this.#outcomes.splice(0, this.#outcomes.length - MAX_KEPT);
  }

  #dueIn(scope: string, by: number | undefined, queued: ReadonlySet<string>): Promise<ApprovalRequest[]> {
    return this.engine.read(scope, async (tx) => {
      const owners = await this.engine.owners.recordsIn(tx);
      const found = await Promise.all(
        (await deadlines.due(tx, "call", by))
          .filter(({ requestId }) => !queued.has(requestId))
          .map(({ requestId }) => owners.request(requestId)),
      );
      return found
        .filter((request) => request !== undefined)
        .filter(
          ({ effect, server, tool, digest }) =>
            !effect.secret &&
            !this.#foreign.has(digest) &&
            this.tools.some((own) => own.server === server && (own.tool ?? effect.type) === tool),
        )
        .sort(
          (left, right) =>
            (left.answer?.at ?? 0) - (right.answer?.at ?? 0) || left.requestedAt - right.requestedAt,
        );
    });
  }

  async #try({ id, scope }: ApprovalRequest): Promise<void> {
    const { engine } = this;
    const { request, made, isDue, now } = await engine.read(scope, async (tx) => {
      const request = await (await engine.owners.recordsIn(tx)).request(id);
      const attempt =
        request?.status === "spent" && request.attemptId
          ? await attempts.get(tx, request.attemptId)
          : undefined;
      const made = attempt && !attempt.claim.erased ? await withReceipt(tx, attempt) : undefined;
      const isOurs = made ? !this.#isAnothersToTell(tx, made.attempt) : request?.status === "approved";
      const isDue = isOurs && (await deadlines.get(tx, id, "call")) !== undefined;
      return { request, made, isDue, now: tx.now };
    });
    if (!request || !isDue) return;
    const { status } = made?.attempt ?? {};
    const hasEnded = made && status !== "running" && status !== "unknown";
    const outcome = hasEnded
      ? await outcomeOf(engine, { ...made, replayed: true })
      : await this.#make(request, made);
    if (!outcome || outcome.status === "in_progress") return;
    if (!made && "replayed" in outcome && outcome.replayed) {
      // Either another worker came first and will tell its own host, or an unknown attempt stands in the way.
      const latest = await engine.read(scope, (tx) => requests.get(tx, id));
      return latest?.status === "approved" ? this.#putOff(request) : undefined;
    }

    const gist = JSON.stringify([
      outcome.status,
      "reasons" in outcome && outcome.reasons.map(({ code, name }) => [code, name]),
    ]);
    if (this.#told.get(id) !== gist) {
      this.#outcomes.push(outcome);
      await this.options.onOutcome?.(outcome, request);
    }
    if (this.#mayYetRun(request, outcome, now)) {
      if (this.#told.size === MAX_KEPT) this.#told.clear();
      this.#told.set(id, gist);
      return this.#putOff(request, outcome.status === "blocked" ? outcome.reasons[0]?.retryAt : undefined);
    }
    this.#told.delete(id);
    // A request that asks again may have been approved again by now.
    if (outcome.status !== "pending" || outcome.request.id !== id)
      await engine.write(scope, (tx) => deadlines.clear(tx, id, "call"));
  }

  /** The worker that claimed a call has a lease's time, after its end, to tell its host. */
  #isAnothersToTell(tx: Transaction, attempt: AttemptRecord): boolean {
    const { settlement, claim, status } = attempt;
    if (status === "running") return attempts.isLive(tx, attempt);
    const isOwn = this.#told.has(
      attempt.claim.authority.kind === "answer" ? attempt.claim.authority.requestId : "",
    );
    return (
      !isOwn &&
      settlement?.reply !== undefined &&
      stillLasts(tx.now, settlement.at, claim.leaseMs ?? this.engine.leaseMs)
    );
  }

  /** It gives nothing if the approval has ended on the way. `made` is the attempt that has spent it, if any has. */
  async #make(request: ApprovalRequest, made: AttemptWithReceipt | undefined): Promise<Outcome | undefined> {
    const facts = await this.options.facts?.(request);
    const found: StoredCall[] = [];
    for (const tool of new Set(this.tools)) {
      const stored = await storedCall(tool, request, { facts });
      if (stored) found.push(stored);
    }
    // Tools with no name of their own go by their effect's type, which several may share.
    const fitting = found.filter(({ call }) => call.effect?.fingerprint === request.effect.fingerprint);
    if (fitting.length > 1) {
      const message = `Several tools go by the name ${request.tool}, so it is not known which made request ${request.id}. Give each its own \`tool\` in its spec.`;
      throw new SpragError("invalid_argument", message);
    }
    const stored = fitting[0] ?? found[0];
    if (stored) {
      return stored.run(stored.call, { requestId: request.id, unattended: true }).catch((error) => {
        if (!(error instanceof SpragError) || error.code !== "request_closed") throw error;
        return made?.attempt.status === "unknown"
          ? outcomeOf(this.engine, { ...made, replayed: true })
          : undefined;
      });
    }
    if (this.#foreign.size === MAX_KEPT) this.#foreign.clear();
    this.#foreign.add(request.digest);
    return undefined;
  }

  /** A block may clear while the approval lasts, and an idempotent effect may be sent again. */
  #mayYetRun({ effect, answer }: ApprovalRequest, outcome: Outcome, now: number): boolean {
    const forMs = this.engine.registry.get(effect.type)?.idempotent?.forMs ?? 0;
    return (
      outcome.status === "blocked" ||
      (outcome.status === "unknown" && stillLasts(now, answer?.at ?? 0, forMs))
    );
  }

  /** Each wait is half as long as the call has been approved, so tries grow rarer. */
  #putOff({ id, scope, answer }: ApprovalRequest, until?: number): Promise<void> {
    return this.engine.write(scope, (tx) => {
      const waitMs = Math.max(FIRST_RETRY_MS, Math.floor((tx.now - (answer?.at ?? tx.now)) / 2));
      return deadlines.move(tx, id, "call", until ?? tx.now + waitMs);
    });
  }
}
