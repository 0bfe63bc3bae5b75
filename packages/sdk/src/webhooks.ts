/**
 * Post a signed webhook for each request that waits for an owner, and for what becomes of it.
 *
 * @module sprag/webhooks
 */
export {
  type Delivery,
  type Notifier,
  type NotifierOptions,
  notifier,
  type WebhookData,
  type WebhookEvent,
  type WebhookPayload,
} from "@sprag/webhooks";
