// Stays in `runApproved` until it is killed. The shop is a server of the test's, which is told of each step.
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { defineEffect, governed, openFirewall } from "sprag";
import { z } from "zod";

const { port, idempotent, ...ledger } = JSON.parse(process.argv[2]);

async function ask(step, body) {
  const sent = request({ host: "127.0.0.1", port, method: "POST", agent: false });
  const [response] = await once(sent.end(JSON.stringify({ pid: process.pid, step, ...body })), "response");
  return json(response);
}

const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.number() }),
  target: ({ order }) => `order/${order}`,
  read: ({ order }) => ask("read", { order }),
  expect: (_, before) => before + 1,
  ...(idempotent && { idempotent: { forMs: 3_600_000 } }),
});
const firewall = await openFirewall({ ...ledger, effects: [refund], policy: {}, leaseMs: 2000 });
const tool = governed(firewall, { tool: "refund", effect: refund }, ({ order }, { idempotencyKey }) =>
  ask("send", { order, idempotencyKey }),
);
process.on("disconnect", () => process.exit());
await firewall.runApproved({
  tools: [tool],
  allScopes: true,
  pollMs: 50,
  signal: new AbortController().signal,
  onOutcome: ({ status }, { args }) => ask("tell", { order: args.order, status }),
});
