export { WEBHOOK_EVENTS, type WebhookEvent } from "./events.js";
export { type Delivery, type Notifier, type NotifierOptions, notifier } from "./notifier.js";
export type { WebhookData, WebhookPayload } from "./payload.js";
