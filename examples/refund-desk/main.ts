// A day at a refund desk. This script plays the agent and the owner; desk.ts is the part to copy.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Outcome, owner, verifyReceipt } from "sprag";
import { workFolder } from "../work-folder.js";
import { openDesk } from "./desk.js";
import { startShop } from "./shop.js";

const folder = workFolder();
const store = join(folder, "sprag.db");
const shop = await startShop(join(folder, "shop.db"));
const { firewall, refund, refundOrder, issueCredit, legacyRefund } = await openDesk(store, shop.url);
const ana = owner(firewall, "ana");

const dollars = (cents: number): string => `$${cents / 100}`;
const show = (what: string, result: string): void => console.log(`   ${what.padEnd(26)} ${result}`);

function summary(outcome: Outcome): string {
  if (outcome.status === "blocked") return `blocked: ${outcome.reasons[0]?.message}`;
  if (outcome.status !== "mismatch") return outcome.status;
  const { path, expected, observed } = outcome.differences?.[0] ?? {};
  return `mismatch: ${path} is ${observed}, not ${expected}`;
}

console.log("1. A small refund runs, and a read of the shop confirms it.");
const small = await refundOrder({ orderId: "A1", cents: 900 }, { mission: "ticket-1" });
show("refund_order A1 $9", summary(small));

console.log("2. A large one waits for an owner.");
const large = await refundOrder({ orderId: "B2", cents: 24_000 }, { mission: "ticket-2" });
show("refund_order B2 $240", summary(large));
assert(large.status === "pending");
await ana.approve(large.request.id, { digest: large.request.digest });
show("Ana approves", summary(await refundOrder.resume(large.request.id)));

console.log("3. A no holds through another tool, with other argument names and units.");
const disputed = await refundOrder({ orderId: "C3", cents: 48_000 }, { mission: "ticket-3" });
show("refund_order C3 $480", `${summary(disputed)}, and Ana denies it`);
assert(disputed.status === "pending");
await ana.deny(disputed.request.id, { digest: disputed.request.digest, reason: "In dispute." });
const reworded = await issueCredit({ reference: "C3", dollars: 480 }, { mission: "ticket-3" });
show("issue_credit C3 $480", summary(reworded));

console.log("4. A worker is killed after the shop paid, and before it heard so.");
const job = {
  store,
  shopUrl: shop.url,
  args: { orderId: "D4", cents: 3000 },
  context: { mission: "ticket-4" },
};
const worker = fork(new URL("worker.ts", import.meta.url), [JSON.stringify(job)]);
const death = once(worker, "exit");
shop.beforeReply = () => {
  worker.kill("SIGKILL");
  return death;
};
const [, signal] = await death;
shop.beforeReply = undefined;
assert.equal(signal, "SIGKILL");
show("refund_order D4 $30", `the process died of ${signal}`);
// The dead worker holds the order until its lease ends. Sprag then reads the shop, and sends nothing.
let retry: Outcome;
do retry = await refundOrder(job.args, job.context);
while (retry.status === "in_progress");
show("the retry", `${summary(retry)}${"replayed" in retry && retry.replayed ? ", and not sent again" : ""}`);

console.log("5. A tool reports success, but did nothing.");
const hollow = await legacyRefund({ orderId: "E5", cents: 1500 }, { mission: "ticket-5" });
show("legacy_refund E5 $15", summary(hollow));

console.log("6. Anyone with the public keys can check a receipt offline.");
assert(small.status === "verified");
const { status, effect, mission } = await verifyReceipt(small.receipt, {
  keys: await firewall.publicKeys(),
  effect: refund({ order: "A1", cents: 900 }),
});
show("the receipt for A1", `genuine: ${effect.type}, ${status}, ${mission}`);

console.log("\nRefunds in the shop's own database:");
const tally = shop.tally().map(({ order, refunds, cents }) => `${order}: ${refunds} (${dollars(cents)})`);
console.log(`   ${tally.join("   ")}`);

await firewall.close();
await shop.close();
