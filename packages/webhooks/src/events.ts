import type { HistoryEvent } from "@sprag/core";

export const WEBHOOK_EVENTS = [
  "request.pending",
  "request.answered",
  "request.escalated",
  "request.expired",
  "attempt.settled",
] as const;

/** What a notifier can tell of. */
export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];

/** The type of webhook that an event of history makes, and the id of its request or attempt. */
export function topicOf(event: HistoryEvent): { type: WebhookEvent; id: string } | undefined {
  switch (event.type) {
    case "requested":
      return { type: "request.pending", id: event.request.id };
    case "approved":
      return event.missing > 0 ? undefined : { type: "request.answered", id: event.requestId };
    case "denied":
      // An amendment's denial is told by the `amended` event that follows it.
      return event.denial.amendment ? undefined : { type: "request.answered", id: event.denial.requestId };
    case "declined":
    case "amended":
      return { type: "request.answered", id: event.requestId };
    case "escalated":
      return { type: "request.escalated", id: event.requestId };
    case "expired":
    case "lapsed":
      return { type: "request.expired", id: event.requestId };
    case "settled":
      return { type: "attempt.settled", id: event.attemptId };
    default:
      return undefined;
  }
}
