// Refunds every order, 32 at once over 8 scopes, and prints how each ended. The shop is a file of the orders paid.
import { appendFileSync, readFileSync } from "node:fs";
import { defineEffect, governed, openFirewall } from "sprag";
import { z } from "zod";

const { shop, orders, dieAfter, now, ...ledger } = JSON.parse(process.argv[2]);
const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.number() }),
  target: ({ order }) => `order/${order}`,
  read: ({ order }) =>
    readFileSync(shop, "utf8")
      .split("\n")
      .filter((line) => line === String(order)).length,
  expect: (_, before) => before + 1,
});
const firewall = await openFirewall({
  ...ledger,
  effects: [refund],
  policy: { default: "allow" },
  now: () => now,
});
let paid = 0;
const refundOrder = governed(firewall, { tool: "refund", effect: refund }, ({ order }) => {
  appendFileSync(shop, `${order}\n`);
  // Inside a tool, or a few turns later, when shared commits are under way.
  if (++paid === dieAfter) die(dieAfter % 4);
});

function die(turns) {
  if (turns === 0) process.kill(process.pid, "SIGKILL");
  else setImmediate(die, turns - 1);
}

let next = 0;
const statuses = [];
async function work() {
  for (let order = next++; order < orders; order = next++)
    statuses[order] = (await refundOrder({ order }, { scope: `s${order % 8}`, key: `k${order}` })).status;
}
await Promise.all(Array.from({ length: 32 }, work));
await firewall.close();
console.log(JSON.stringify(statuses));
