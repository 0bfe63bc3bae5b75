import type { ApprovalRequest } from "@sprag/core";

/** The JSON body of a webhook. Later versions may add types, so check `type`. */
export interface WebhookPayload {
  readonly type: "request.pending";
  /** When the owner was asked, in ISO 8601. */
  readonly timestamp: string;
  readonly data: {
    readonly ledgerId: string;
    readonly scope: string;
    readonly mission: string;
    readonly requestId: string;
    /** Left out when it is over 64 KiB as JSON. It holds an agent's words: show them only as text. */
    readonly request?: ApprovalRequest;
  };
}

/** Under the limits of common servers, so that an agent cannot silence its request by making it long. */
const MAX_REQUEST_BYTES = 64 * 1024;

export function payloadOf(ledgerId: string, request: ApprovalRequest): WebhookPayload {
  const { id: requestId, scope, mission, requestedAt } = request;
  const fits = Buffer.byteLength(JSON.stringify(request)) <= MAX_REQUEST_BYTES;
  return {
    type: "request.pending",
    timestamp: new Date(requestedAt).toISOString(),
    data: { ledgerId, scope, mission, requestId, ...(fits && { request }) },
  };
}
