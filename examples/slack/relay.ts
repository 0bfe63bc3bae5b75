import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { WebhookEvent, WebhookPayload } from "sprag/webhooks";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { messageFor, updateFor } from "./message.js";

/** The part that you deploy: it checks Sprag's webhook, and posts it to a Slack incoming webhook. */
export function relay(secret: string, slackUrl: string): Hono {
  const webhook = new Webhook(secret);
  // Delivery is at least once. Keep these ids in a store if a second message after a restart would matter.
  const posted = new Set<string | undefined>();

  return new Hono()
    .post("/", bodyLimit({ maxSize: 256 * 1024 }), async ({ req }) => {
      const payload = webhook.verify(await req.text(), req.header()) as WebhookPayload<WebhookEvent>;
      const message = payload.type === "request.pending" ? messageFor(payload.data) : updateFor(payload);
      const id = req.header("webhook-id");
      if (!message || posted.has(id)) return new Response(null, { status: 204 });
      const { ok } = await fetch(slackUrl, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(message),
        signal: AbortSignal.timeout(10_000),
      });
      // Success is reported only once Slack has the message, so that Sprag's retries cover Slack's outages too.
      if (ok) posted.add(id);
      return new Response(null, { status: ok ? 204 : 502 });
    })
    .onError((error) => {
      if (error instanceof WebhookVerificationError) return new Response(null, { status: 401 });
      console.error(error);
      return new Response(null, { status: 500 });
    });
}
