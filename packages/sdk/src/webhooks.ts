/**
 * Post a signed webhook for each request that waits for an owner.
 *
 * @module sprag/webhooks
 */
export {
  type Delivery,
  type Notifier,
  type NotifierOptions,
  notifier,
  type WebhookPayload,
} from "@sprag/webhooks";
