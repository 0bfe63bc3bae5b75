import Database from "better-sqlite3";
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
