// A worker process. The target is a file with one line for each refund, so that a duplicate cannot hide.
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { defineEffect, governed, openFirewall } from "sprag";
import { begin, finish } from "sprag/host";
import { z } from "zod";

const {
  ledger,
  file,
  calls = [],
  killAt,
  skewMs = 0,
  policy = { default: "allow" },
  hook,
} = JSON.parse(process.argv[2]);
const dieAt = (point) => point === killAt && process.kill(process.pid, "SIGKILL");
let dispatched = false;

const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.string() }),
  target: ({ order }) => `order/${order}`,
  read: ({ order }) => {
    if (dispatched) dieAt("before settlement");
    return {
      refunds: readFileSync(file, "utf8")
        .split("\n")
        .filter((line) => line === `applied ${order}`).length,
    };
  },
  expect: (_, before) => ({ refunds: before.refunds + 1 }),
});

const firewall = await openFirewall({
  ...ledger,
  effects: [refund],
  policy,
  busyWaitMs: 30_000,
  now: () => Date.now() + skewMs,
  onEvent: ({ type }) => dieAt(`after ${type}`),
});

const refundOrder = governed(firewall, { tool: "refund", effect: refund }, ({ order }) => {
  appendFileSync(file, `dispatched ${order}\n`);
  dieAt("in the tool, before it acts");
  appendFileSync(file, `applied ${order}\n`);
  dieAt("in the tool, after it acts");
  dispatched = true;
  return { pid: process.pid };
});

function runHook({ order, handoff }) {
  const call = { effect: refund({ order }), tool: "refund", args: { order } };
  return handoff
    ? finish(firewall, handoff, { result: "done" })
    : begin(firewall, call, { leaseMs: 600_000 });
}

process.send("ready");
await once(process, "message");
const outcomes = hook
  ? [await runHook(hook)]
  : await Promise.all(calls.map((order) => refundOrder({ order })));
await firewall.close();
process.send(outcomes, () => process.disconnect());
