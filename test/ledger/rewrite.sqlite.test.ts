import { setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import { governed } from "sprag";
import { begin } from "sprag/host";
import { expect, onTestFinished, test } from "vitest";
import { bytesOf, openDepot, parcelOf, why } from "../firewall/erasure-desk.js";

test("a rewrite outwaits a reader of the old file, and calls go on meanwhile", async () => {
  const { send, ana, ledger } = await openDepot();
  await send(parcelOf("Quimbles"), { mission: "gone" });
  const reader = new Database(ledger.store);
  onTestFinished(() => void reader.close());
  reader.exec("begin; select count(*) from events");
  const probe = new Database(ledger.store);
  onTestFinished(() => void probe.close());
  const version = () => probe.pragma("schema_version", { simple: true });
  const before = version();

  const erasing = ana.erase({ mission: "gone" }, why);
  // A rewrite raises the schema's version as it commits. Only the log is then left to empty.
  await expect.poll(version, { timeout: 20_000 }).toBeGreaterThan(before);
  for (const cents of [1, 2, 3]) expect((await send(parcelOf("Other", { cents }))).status).toBe("verified");
  expect(bytesOf(ledger.store)).toContain("Quimbles");
  reader.exec("commit");
  await erasing;
  expect(bytesOf(ledger.store)).not.toContain("Quimbles");
});

/** Starts an erasure whose rewrite keeps every writer out until `end` is called, as that of a large ledger does. */
async function pausedBy({ send, ana, ledger }) {
  await send(parcelOf("Quimbles"), { mission: "gone" });
  const lock = new Database(ledger.store);
  onTestFinished(() => void lock.close());
  const onProgress = ({ stage }) => void (stage === "file" && lock.exec("begin immediate"));
  const erasing = ana.erase({ mission: "gone" }, { ...why, onProgress });
  await expect.poll(() => lock.inTransaction, { timeout: 20_000 }).toBe(true);
  return { erasing, end: () => void lock.exec("commit") };
}

test("a running tool keeps its attempt through a rewrite that outlasts its lease", async () => {
  const desk = await openDepot();
  const { firewall, ship, clock, worker } = desk;
  let finish: () => void;
  const slow = governed(firewall, { tool: "slow", effect: ship }, async (params) => {
    await new Promise<void>((resolve) => (finish = resolve));
    desk.depot.shipped.push(params);
  });
  const calling = slow(parcelOf("Other"));
  await expect.poll(() => finish).toBeDefined();
  const other = await worker({ busyWaitMs: 20 });

  const { erasing, end } = await pausedBy(desk);
  clock.advance(60_000);
  expect(await other.ana.unresolved()).toEqual([]);
  expect(await other.firewall.reconcile()).toEqual([]);
  expect((await other.send(parcelOf("Other"))).status).toBe("in_progress");
  finish();
  end();
  expect(await calling).toMatchObject({ status: "verified" });
  await erasing;
});

test("a lease that nobody renews lapses after a rewrite, once the writers that waited have had their time", async () => {
  const desk = await openDepot();
  const { firewall, ship, clock } = desk;
  const args = parcelOf("Other");
  await begin(firewall, { tool: "ship", effect: ship(args), args }, { leaseMs: 1000 });

  const { erasing, end } = await pausedBy(desk);
  clock.advance(60_000);
  await setTimeout(600);
  const endedAt = performance.now();
  end();
  await erasing;
  expect(performance.now() - endedAt).toBeGreaterThan(550);
  expect(await desk.ana.unresolved()).toMatchObject([{ lost: true }]);
});
