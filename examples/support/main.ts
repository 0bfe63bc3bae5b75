// A day of support chats. This script plays the customers and the staff; desk.ts, chat.ts and worker.ts are the parts to copy.
import assert from "node:assert/strict";
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Duration, owner, SpragError } from "sprag";
import { manualClock } from "sprag/testing";
import { workFolder } from "../work-folder.js";
import { openChat } from "./chat.js";
import { setTimeIn } from "./clock.js";
import { openDesk } from "./desk.js";

const folder = workFolder();
// The day is yesterday, so that a process on the real clock finds the same things overdue.
const clock = manualClock(Date.now() - 86_400_000);
function wait(time: Duration): void {
  clock.advance(time);
  setTimeIn(folder, clock.now());
}
wait(0);

const desk = await openDesk(folder);
const { firewall, shop } = desk;
const worker = fork(new URL("worker.ts", import.meta.url), [folder]);
worker.once("exit", (code) => assert.equal(code, 0, "The worker has failed."));

const show = (who: string, what: unknown): void => console.log(`   ${who.padEnd(10)} ${what}`);

async function say(chat: ReturnType<typeof openChat>, who: string, text: string): Promise<void> {
  show(who, text);
  show("agent", await chat.say(text));
}

async function refused(who: string, answer: Promise<unknown>): Promise<void> {
  const error = await answer.catch((thrown: unknown) => thrown);
  assert(error instanceof SpragError && error.code === "not_an_approver");
  show(who, `tries to approve it: ${error.code}`);
}

console.log("1. The customer confirms a new address. Nobody else can.");
const carl = openChat(desk, "chat-1", "carl");
await say(carl, "carl", "I have moved to 12 Elm St.");
for (const reason of ["In Portland.", "The one in Oregon."]) {
  show("carl", `No. ${reason}`);
  show("agent", await carl.answer("carl", { approved: false, reason }));
}
for (const other of ["dana", "lena"]) await refused(other, carl.answer(other, { approved: true }));
show("carl", "Yes.");
show("agent", await carl.answer("carl", { approved: true }));

console.log("2. A $900 refund waits for finance, and the chat goes on.");
await say(carl, "carl", "The sofa is torn. I want my $900 back.");
wait("10m");
await say(carl, "carl", "Any news?");
const [request] = await owner(firewall, "ana").pending({ mine: true });
assert(request);
const { id, digest } = request;
await refused("carl", owner(firewall, "carl").approve(id, { digest }));

console.log("3. Nobody answers, so it escalates. The lead amends it.");
const lena = owner(firewall, "lena");
assert.deepEqual(await lena.pending({ mine: true }), []);
wait("20m");
for (const { description } of await lena.pending({ mine: true }))
  show("lena", `after 30 minutes, is asked: ${description}`);
assert.deepEqual(shop.tally().refund, []);
const told = once(worker, "message");
const amended = await lena.amend(id, {
  digest,
  params: { cents: 40_000 },
  reason: "Only the cover is torn.",
});
show("lena", `makes it: ${amended.description}`);

console.log("4. A worker in another process makes the refund, and tells the chat.");
show("agent", (await told)[0]);

console.log("5. Another request expires, and a charge is left with no booking.");
const dana = openChat(desk, "chat-2", "dana");
await say(dana, "dana", "The desk is scratched. I want $300 back.");
await say(dana, "dana", "And deliver the shelf on Sunday, please.");
wait("4h");
console.log("   Four hours later:\n\n$ sprag status");
const command = fileURLToPath(new URL("../../packages/cli/src/bin.ts", import.meta.url));
const status = [...process.execArgv, command, "status", "--store", join(folder, "sprag.db")];
assert.equal(spawnSync(process.execPath, status, { stdio: "inherit" }).status, 1);

worker.disconnect();
await once(worker, "exit");
await firewall.close();

console.log("\nIn the shop's own database:");
const tally = shop.tally();
for (const [kind, values] of Object.entries(tally)) show(kind, JSON.stringify(values));
assert.deepEqual(tally, {
  address: ["12 Elm St, Portland, Oregon"],
  refund: [40_000],
  charge: [6000],
  booking: [],
});
