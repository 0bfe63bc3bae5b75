import type {
  ApprovalRequest,
  Claim,
  HistoryEvent,
  JsonObject,
  SettledStatus,
  Settlement,
} from "@sprag/core";
import type { WebhookEvent } from "./events.js";

interface Place {
  readonly ledgerId: string;
  readonly scope: string;
  readonly mission: string;
  /** It was erased before it could be told. It has no `request`, `attempt`, `reason` or `params`. */
  readonly erased?: true;
}

interface AboutRequest extends Place {
  readonly requestId: string;
  /** The request as it stands now. Left out when it is over 64 KiB as JSON. It holds an agent's words: show them only as text. */
  readonly request?: ApprovalRequest;
}

interface Answer {
  readonly answer: "approved" | "denied" | "declined" | "amended";
  /** With `approved`, the owner who completed the quorum. */
  readonly owner: string;
  /** With `denied` and `declined`. */
  readonly reason?: string;
  /** With `amended`: the params that were changed, and the request for the changed effect. */
  readonly params?: JsonObject;
  readonly amendedRequestId?: string;
}

interface AboutAttempt extends Place {
  readonly attemptId: string;
  readonly status: SettledStatus;
  /** The request whose approval it ran on, if any. */
  readonly requestId?: string;
  /** Left out when it is over 64 KiB as JSON. It holds an agent's and a tool's words: show them only as text. */
  readonly attempt?: Pick<Claim, "tool" | "server" | "effect" | "description"> &
    Pick<Settlement, "result" | "error" | "differences" | "resolvedBy">;
}

/** The `data` of each type of webhook. */
export interface WebhookData {
  "request.pending": AboutRequest;
  "request.answered": AboutRequest & Answer;
  /** `to` may now approve it too. */
  "request.escalated": AboutRequest & { readonly to: readonly string[] };
  /** `lapsed` was approved, and nobody made the call in time. */
  "request.expired": AboutRequest & { readonly status: "expired" | "lapsed" };
  "attempt.settled": AboutAttempt;
}

/** The JSON body of a webhook. Give it the notifier's `events`, as in `WebhookPayload<WebhookEvent>`, and check `type`. */
export type WebhookPayload<Type extends WebhookEvent = "request.pending"> = {
  [One in Type]: {
    readonly type: One;
    /** When it was recorded, in ISO 8601. */
    readonly timestamp: string;
    readonly data: WebhookData[One];
  };
}[Type];

/** Under the limits of common servers, so that an agent cannot silence a message by making it long. */
const MAX_PART_BYTES = 64 * 1024;

const ifItFits = <Part>(part: Part): Part | undefined =>
  Buffer.byteLength(JSON.stringify(part ?? null)) <= MAX_PART_BYTES ? part : undefined;

const timestampOf = (ms: number) => new Date(ms).toISOString();

export function pendingPayload(ledgerId: string, request: ApprovalRequest): WebhookPayload {
  const { id: requestId, scope, mission, requestedAt } = request;
  return {
    type: "request.pending",
    timestamp: timestampOf(requestedAt),
    data: { ledgerId, scope, mission, requestId, request: ifItFits(request) },
  };
}

/** What an event says has become of a request. */
export function requestPayload(
  ledgerId: string,
  event: HistoryEvent,
  requestId: string,
  request: ApprovalRequest | undefined,
): WebhookPayload<WebhookEvent> | undefined {
  const { scope, mission = "" } = event;
  const timestamp = timestampOf(event.at);
  const erased = event.erased ?? request?.erased;
  const about = {
    ledgerId,
    scope,
    mission,
    requestId,
    ...(erased ? { erased } : { request: ifItFits(request) }),
  };
  if (event.type === "escalated")
    return { type: "request.escalated", timestamp, data: { ...about, to: event.to } };
  if (event.type === "expired" || event.type === "lapsed")
    return { type: "request.expired", timestamp, data: { ...about, status: event.type } };
  const answer = answerIn(event);
  if (!answer) return undefined;
  const { reason, params, ...names } = answer;
  return { type: "request.answered", timestamp, data: { ...about, ...(erased ? names : answer) } };
}

function answerIn(event: HistoryEvent): Answer | undefined {
  switch (event.type) {
    case "approved":
      return { answer: "approved", owner: event.owner };
    case "denied":
      return { answer: "denied", owner: event.denial.owner, reason: event.denial.reason };
    case "declined":
      return { answer: "declined", owner: event.owner, reason: event.reason };
    case "amended": {
      const { owner, params, amendedRequestId } = event;
      return { answer: "amended", owner, params: ifItFits(params), amendedRequestId };
    }
    default:
      return undefined;
  }
}

export function settledPayload(
  ledgerId: string,
  { at, attemptId, status, result, error, differences, resolvedBy }: Settlement & { readonly at: number },
  { scope, mission, authority, tool, server, effect, description, erased }: Claim,
): WebhookPayload<"attempt.settled"> {
  const requestId = authority.kind === "answer" ? authority.requestId : undefined;
  const attempt = ifItFits({ tool, server, effect, description, result, error, differences, resolvedBy });
  return {
    type: "attempt.settled",
    timestamp: timestampOf(at),
    data: { ledgerId, scope, mission, attemptId, status, requestId, ...(erased ? { erased } : { attempt }) },
  };
}
