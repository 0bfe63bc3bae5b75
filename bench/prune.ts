// Prunes nine tenths of a SQLite ledger in a process of its own, while this one goes on making calls in the same scope.
// Usage: node --expose-gc --import tsx bench/prune.ts [calls]. A million take 9 GB of disk while the file is rewritten.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import { type Desk, openDesk, sprag } from "./desk.js";
import type { PruneProgress, PruneReport } from "./prune-worker.js";
import { heading, microsACall, scratchFolder } from "./rounds.js";

const CALLS = Number(process.argv[2] ?? 1_000_000);
const OLD_CALLS = Math.round(CALLS * 0.9);
const SIZED_CALLS = Math.min(CALLS, 10_000);
const CALLS_A_MISSION = 4;
const ALONE_MS = Math.min(30_000, CALLS / 10);
const PROGRESS_MS = 60_000;

const folder = scratchFolder();
const open = (name: string) => openDesk({ store: join(folder, name) }, { limited: true });

let made = 0;
/** Each call has a key and a target of its own, in no order, and draws on one limit. */
function callOn(desk: Desk): Promise<void> {
  const order = randomUUID().slice(-17);
  return desk.verified(order, {
    mission: `m${Math.floor(made++ / CALLS_A_MISSION)}`,
    key: `refund-${order}`,
  });
}

/** Real calls, in shared commits. It gives a time that lies after all of them. */
async function fill(desk: Desk, calls: number): Promise<number> {
  await microsACall(() => callOn(desk), calls, 256);
  await setTimeout(2);
  return Date.now();
}

/** Makes one call after another until `isOver`. */
async function callUntil(desk: Desk, isOver: () => boolean) {
  const start = performance.now();
  let [calls, longestMs] = [0, 0];
  for (; !isOver(); calls++) {
    const began = performance.now();
    await callOn(desk);
    longestMs = Math.max(longestMs, performance.now() - began);
    await setImmediate();
  }
  return { calls, longestMs, ms: performance.now() - start };
}

function callAlone(desk: Desk): ReturnType<typeof callUntil> {
  const end = performance.now() + ALONE_MS;
  return callUntil(desk, () => performance.now() > end);
}

let progress: PruneProgress | undefined;
setInterval(() => {
  const pruning = progress
    ? `the prune has read ${progress.percent}% of history, and is at its ${progress.stage}`
    : "no prune yet";
  console.error(`${Math.round(process.uptime() / 60)} min: ${made} calls made, and ${pruning}.`);
}, PROGRESS_MS).unref();

const desk = await open("large.db");
const before = await fill(desk, OLD_CALLS);
await fill(desk, CALLS - OLD_CALLS);
const earlier = await callAlone(desk);

let report: PruneReport | undefined;
const pruner = fork(new URL("prune-worker.ts", import.meta.url), [join(folder, "large.db"), String(before)]);
pruner.on("exit", (code) => code === 0 || process.exit(1));
await once(pruner, "message");
pruner.on("message", (message: PruneProgress | PruneReport) => {
  if ("stage" in message) progress = message;
  else report = message;
});
const erasing = await callUntil(desk, () => progress !== undefined && progress.stage !== "history");
const sweeping = await callUntil(desk, () => progress?.stage === "file");
const rewriting = await callUntil(desk, () => report !== undefined);
const later = await callAlone(desk);
await desk.firewall.close();
if (report?.attempts !== OLD_CALLS) throw new Error(`It pruned ${report?.attempts} of ${OLD_CALLS} calls.`);

const stages = [erasing, sweeping, rewriting];
const whole = {
  calls: stages.reduce((sum, { calls }) => sum + calls, 0),
  ms: stages.reduce((sum, { ms }) => sum + ms, 0),
  longestMs: Math.max(...stages.map(({ longestMs }) => longestMs)),
};
const row = ({ calls, ms, longestMs }: typeof whole) => ({
  seconds: Number((ms / 1000).toFixed(1)),
  "calls a second": Math.round((calls / ms) * 1000),
  "× before": Number((calls / ms / (earlier.calls / earlier.ms)).toFixed(2)),
  "longest call, ms": Math.round(longestMs),
});
heading(`One call at a time, beside a prune of ${OLD_CALLS} of ${CALLS} calls.`);
console.table({
  before: row(earlier),
  "while it erases history": row(erasing),
  "while it clears the indexes": row(sweeping),
  "while it rewrites the file": row(rewriting),
  "the whole prune": row(whole),
  after: row(later),
});
heading("The pruning process's memory after a collection.");
console.table(report.memory);

// A ledger of its own gives the sizes, since the large one also has the calls that were made meanwhile.
const sized = await open("small.db");
const end = await fill(sized, SIZED_CALLS);
const bytesACall = () => Math.round(statSync(join(folder, "small.db")).size / SIZED_CALLS);
new Database(join(folder, "small.db")).exec("vacuum; pragma wal_checkpoint(truncate)").close();
const stored = bytesACall();
await sprag.owner(sized.firewall, "ana").prune({ before: end });
console.log(`\nA call takes ${stored} bytes in a compacted file, and ${bytesACall()} once it is pruned.`);
await sized.firewall.close();
