import { existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import { evaluate, governed } from "sprag";
import { begin, finish } from "sprag/host";
import { expect, onTestFinished, test } from "vitest";
import { sprag } from "../cli/command.js";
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
  let release: () => void;
  const slow = governed(firewall, { tool: "slow", effect: ship }, async (params) => {
    await new Promise<void>((resolve) => (release = resolve));
    desk.depot.shipped.push(params);
  });
  const calling = slow(parcelOf("Other"));
  await expect.poll(() => release).toBeDefined();
  const other = await worker({ busyWaitMs: 20 });

  const { erasing, end } = await pausedBy(desk);
  clock.advance(60_000);
  expect(await other.ana.unresolved()).toEqual([]);
  expect(await other.firewall.reconcile()).toEqual([]);
  expect((await other.send(parcelOf("Other"))).status).toBe("in_progress");
  release();
  end();
  expect(await calling).toMatchObject({ status: "verified" });
  await erasing;
});

test("a lease that nobody renews lapses after a rewrite, once the writers that waited have had their time", async () => {
  const desk = await openDepot({ now: Date.now });
  const { firewall, ship, ledger } = desk;
  const lostByDoctor = async () =>
    JSON.parse((await sprag("doctor", "--store", ledger.store, "--json")).stdout).unresolved;
  const args = parcelOf("Other");
  await begin(firewall, { tool: "ship", effect: ship(args), args }, { leaseMs: 500 });

  const { erasing, end } = await pausedBy(desk);
  await setTimeout(600);
  expect(await lostByDoctor()).toEqual([]);
  const endedAt = performance.now();
  end();
  await erasing;
  expect(performance.now() - endedAt).toBeGreaterThan(550);
  expect(await desk.ana.unresolved()).toMatchObject([{ lost: true }]);
  expect(await lostByDoctor()).toMatchObject([{ status: "running" }]);
});

test("a breaker lets no second trial through while the first waits for a rewrite", async () => {
  const breakers = [{ name: "van", effect: "parcel.ship", failures: 1, coolDown: "1s" }];
  const desk = await openDepot({ policy: { breakers } });
  const { firewall, ship, clock } = desk;
  const callFor = (name) => ({ tool: "ship", effect: ship(parcelOf(name)), args: parcelOf(name) });
  await desk.send(parcelOf("Quimbles"), { mission: "gone" });
  const failing = await begin(firewall, callFor("Failing"));
  await finish(firewall, failing.handoff, { error: new Error("The van has broken down.") });
  clock.advance(2000);
  expect((await begin(firewall, callFor("Trial"), { leaseMs: 1000 })).status).toBe("claimed");

  const { erasing, end } = await pausedBy(desk);
  clock.advance(60_000);
  const verdict = await evaluate(firewall, callFor("Second"));
  end();
  await erasing;
  expect(verdict.reasons).toMatchObject([{ code: "breaker" }]);
});

test("a call on a free target runs after a rewrite, however long it has waited", async () => {
  const desk = await openDepot({ busyWaitMs: 20 });
  // After so many new targets, a worker claims the next without looking at it first.
  for (let count = 0; count < 50; count++) await desk.send(parcelOf(`New${count}`));

  const { erasing, end } = await pausedBy({ ...desk, ...(await desk.worker()) });
  const calling = desk.send(parcelOf("New0", { cents: 200 }));
  await setTimeout(1100);
  end();
  expect((await calling).status).toBe("verified");
  await erasing;
});

test("a rewrite that ends leaves another's announcement in place", async () => {
  const desk = await openDepot();
  const { erasing, end } = await pausedBy(desk);
  const beat = `${desk.ledger.store}-rewrite`;
  const other = setInterval(() => writeFileSync(beat, "another"), 20);
  await setTimeout(200);
  end();
  await erasing.finally(() => clearInterval(other));
  expect(existsSync(beat)).toBe(true);
});
