import { fork } from "node:child_process";
import { once } from "node:events";
import { exportBundle } from "sprag";
import { verifyConsistency, verifyEvidence } from "sprag/receipts";
import { expect, onTestFinished, test } from "vitest";
import { bytesOf, faultsIn, openDepot, parcelOf, rowsWith } from "../firewall/erasure-desk.js";
import { bundled } from "../support/bundle.js";
import { codes, deny } from "../support/shop.js";
import { all, postgresUrl } from "../support/stores.js";

const program = bundled("test/ledger/workers/prune.ts");
const [OLD, NEW] = [1700, 100];

test("kill -9 at any stage of a prune loses nothing else, and the next run finishes it", async () => {
  const limits = [{ name: "each", effect: "parcel.ship", per: "target", max: 9, window: "30d" }];
  const { send, ana, firewall, ledger, depot } = await openDepot({
    policy: { limits },
    now: undefined,
  });
  const call = (name, index) =>
    send(parcelOf(`${name}${index}`), { mission: `m${index % 7}`, key: `${name}${index}` });
  const fill = (name, length) => Promise.all(Array.from({ length }, (_, index) => call(name, index)));
  const refused = parcelOf("Quimbles", { cents: 9000 });
  await deny(ana, await send(refused));
  await fill("Quimbles", OLD);
  const before = Date.now() + 1;
  await expect.poll(Date.now).toBeGreaterThan(before);
  await fill("Zarathustra", NEW);
  const [kept, older] = [await rowsWith(ledger.store, "Zarathustra"), await firewall.checkpoint()];
  const keys = await firewall.publicKeys();

  /** Kills it `ms` after the first progress that `isDue`, so that it dies in or between transactions. */
  async function prune(isDue, ms = 0) {
    const child = fork(program("prune"), [JSON.stringify({ ...ledger, before })], { execArgv: [] });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.on("message", (progress) => isDue(progress) && setTimeout(() => child.kill("SIGKILL"), ms));
    const [code, signal] = await once(child, "close");
    return signal ?? code;
  }
  const hasTaken = ({ taken }) => taken.attempts > 0;
  const kills = [
    ...[0, 7, 15].map((ms) => [hasTaken, ms]),
    [({ stage }) => stage === "indexes", 10],
    ...(postgresUrl ? [] : [[({ stage }) => stage === "file", 10]]),
  ];
  for (const [index, [isDue, ms]] of kills.entries()) {
    expect(await prune(isDue, ms)).toBe("SIGKILL");
    expect(await faultsIn(ledger.store)).toEqual([expect.stringContaining("an erasure has not finished")]);
    expect(await rowsWith(ledger.store, "Zarathustra")).toEqual(kept);
    expect((await call("Live", index)).status).toBe("verified");
    expect(codes(await send(refused))).toEqual(["denied"]);
  }
  expect(await prune(() => false)).toBe(0);

  expect(await faultsIn(ledger.store)).toEqual([]);
  expect(await rowsWith(ledger.store, "Zarathustra")).toEqual(kept);
  // Only the blocks that this test made after the prune's time still name that customer.
  expect(bytesOf(ledger.store)).not.toMatch(/Quimbles\d/);
  const newer = await firewall.checkpoint();
  await verifyConsistency(older, newer, { keys, proof: await firewall.proveConsistency(older, newer) });
  const bundle = (await all(exportBundle(firewall))).join("");
  expect(await verifyEvidence(bundle, { keys })).toMatchObject({ count: NEW + kills.length, erased: OLD });
  expect(new Set((await fill("Quimbles", OLD)).map(({ status }) => status))).toEqual(new Set(["pending"]));
  expect(depot.shipped).toHaveLength(OLD + NEW + kills.length);
}, 240_000);
