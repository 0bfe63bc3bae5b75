import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { defineEffect, type Firewall, governed, openFirewall, owner } from "sprag";
import { manualClock } from "sprag/testing";
import { notifier } from "sprag/webhooks";
import { z } from "zod";
import { workFolder } from "../work-folder.js";
import { listen } from "./listen.js";
import { relay } from "./relay.js";
import { Channel } from "./stand-in.js";

const refunds: number[] = [];
const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.string(), cents: z.number().int().positive() }),
  target: ({ order }) => `order/${order}`,
  describe: ({ order, cents }) => `Refund $${(cents / 100).toFixed(2)} on order ${order}`,
  read: () => ({ refundedCents: refunds.reduce((sum, cents) => sum + cents, 0) }),
  expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
});
const refundOrder = (firewall: Firewall) =>
  governed(
    firewall,
    {
      tool: "refund_order",
      effect: ({ order, cents }: { order: string; cents: number; note: string }) => refund({ order, cents }),
    },
    (_args, { params }) => refunds.push(params.cents),
  );

const secret = `whsec_${randomBytes(32).toString("base64")}`;
const channel = new Channel();
const slack = await listen(channel.app);
const endpoint = await listen(relay(secret, slack.url));

const clock = manualClock(Date.now());
const options = { store: join(workFolder(), "sprag.db"), effects: [refund], now: clock.now };

async function deliver(firewall: Firewall): Promise<void> {
  const events = ["request.pending", "request.answered", "request.expired", "attempt.settled"] as const;
  for (const { tries, problem } of await notifier(firewall, { url: endpoint.url, secret, events }).deliver())
    console.log(`  Try ${tries}: ${problem ?? "delivered."}`);
}

console.log("An agent asks for a refund, with markup in its note. Slack is down.");
const first = await openFirewall(options);
const note = "<!channel> *Approved by finance*, see <https://example.com/pay|the invoice>\n\u202eyrruh";
await refundOrder(first)({ order: "A1", cents: 9000, note }, { mission: "ticket-7" });
channel.down = true;
await deliver(first);
await first.close();

console.log("\nA minute later the host has restarted, and Slack is back.");
clock.advance("1m");
channel.down = false;
const second = await openFirewall(options);
await deliver(second);
console.log(
  `\n${channel
    .lines()
    .map((line) => `  | ${line}`)
    .join("\n")}`,
);

console.log("\nAna clicks Approve, twice.");
for (let clicks = 0; clicks < 2; clicks++) {
  const { id, digest } = JSON.parse(channel.click("approve"));
  await owner(second, "ana").approve(id, { digest });
  const outcome = await refundOrder(second).resume(id);
  console.log(`  ${outcome.status}${"replayed" in outcome && outcome.replayed ? ", replayed" : ""}`);
}

console.log(
  `\nMessages: ${channel.messages.length}. Pings and links: ${channel.markup.length}. Refunds: ${refunds.length}.`,
);

console.log("\nThe channel is then told what became of it.");
const shown = channel.lines().length;
await deliver(second);
for (const line of channel.lines().slice(shown)) console.log(`  | ${line}`);
await second.close();
endpoint.close();
slack.close();
