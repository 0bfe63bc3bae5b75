export { type Delivery, type Notifier, type NotifierOptions, notifier } from "./notifier.js";
export type { WebhookPayload } from "./payload.js";
