// Memory over many calls, and then a call on the ledger that they leave, beside one on an empty ledger.
// Usage: node --expose-gc --import tsx bench/growth.ts [calls]. A million take 3 GB of disk.
import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { type Desk, openDesk, SMALL_CENTS, sprag } from "./desk.js";
import { heading, interleaved, median, microsACall, ratio, scratchFolder } from "./rounds.js";

const CALLS = Number(process.argv[2] ?? 1_000_000);
const DENIALS = CALLS / 100;
const SAMPLES = 10;
const ROUNDS = { rounds: 15, warmUp: 3 };
const CALLS_A_ROUND = 400;

const folder = scratchFolder();
const open = (name: string) => openDesk({ store: join(folder, name) }, { limited: true });
// Every call is in one mission and one limit's window. Ids in no order are the hardest for an index.
const callOn = (desk: Desk) => () => desk.verified(randomUUID().slice(-17));

function megabytes(): Record<string, number> {
  if (!globalThis.gc) throw new Error("Run this with node --expose-gc.");
  globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  return { "heap MB": Number((heapUsed / 2 ** 20).toFixed(1)), "resident MB": Math.round(rss / 2 ** 20) };
}

const grown = await open("grown.db");
const memory: Record<string, object> = {};
for (let sample = 1; sample <= SAMPLES; sample++) {
  await microsACall(callOn(grown), CALLS / SAMPLES, 128);
  memory[`${(CALLS / SAMPLES) * sample} calls`] = megabytes();
}
heading("Memory after a collection, 128 calls at once.");
console.table(memory);
console.log(`${Math.round(statSync(join(folder, "grown.db")).size / CALLS)} bytes stored a call.`);

const ana = sprag.owner(grown.firewall, "ana");
async function deny(): Promise<void> {
  const asked = await grown.refund(randomUUID(), SMALL_CENTS + 1);
  if (asked.status !== "pending") throw new Error(`A call was ${asked.status}.`);
  await ana.deny(asked.request.id, { digest: asked.request.digest, reason: "Too much." });
}
await microsACall(deny, DENIALS, 8);

/** Each round has a new ledger, so that it is still empty. */
async function onEmpty(): Promise<number> {
  const empty = await open(`${randomUUID()}.db`);
  // A new write-ahead log is slow until it has reached its full size.
  await microsACall(callOn(empty), CALLS_A_ROUND);
  const micros = await microsACall(callOn(empty), CALLS_A_ROUND);
  await empty.firewall.close();
  return micros;
}
const [small = [], large = []] = await interleaved(
  [onEmpty, () => microsACall(callOn(grown), CALLS_A_ROUND)],
  ROUNDS,
);
await grown.firewall.close();

heading(
  `A call on ${CALLS} receipts and ${DENIALS} denials. Medians of ${ROUNDS.rounds} rounds of ${CALLS_A_ROUND}.`,
);
console.table({
  "µs a call": {
    empty: Math.round(median(small)),
    grown: Math.round(median(large)),
    "× empty": ratio(large, small),
  },
});
