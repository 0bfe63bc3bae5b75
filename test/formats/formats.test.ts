import { readdirSync, readFileSync, readlinkSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { exportBundle } from "sprag";
import { verifyConsistency, verifyEvidence } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { json } from "../cli/command.js";
import { bytesOf } from "../firewall/erasure-desk.js";
import { approve, codes } from "../support/shop.js";
import { contentsOf, postgresUrl, sqlOn } from "../support/stores.js";
import { readJson, searchIn, WRITTEN_AT } from "./program.js";
import { reopenHost, restoreHost, sample, unpackHost, VERSIONS } from "./samples.js";

describe.each(VERSIONS)("what version %s stored", (version) => {
  const keys = readJson(sample(version, "keys.jwks"));

  async function reopen() {
    const program = await reopenHost(version);
    return { ...program, call: (order, cents, context) => program.refundOrder({ order, cents }, context) };
  }

  test("every table has a row, but for the one that only an upgrade fills", async () => {
    const tables = await contentsOf((await restoreHost(version)).store);
    expect(Object.keys(tables)).toContain("events");
    expect(Object.keys(tables).filter((name) => name !== "unindexed" && tables[name].length === 0)).toEqual(
      [],
    );
  });

  test("a bundle verifies, with its owner's answers", async () => {
    const owners = { ana: { ...readJson(unpackHost(version), "ana.key"), d: undefined } };
    expect(
      await verifyEvidence(readFileSync(sample(version, "bundle.jsonl")), { keys, owners }),
    ).toMatchObject({
      kind: "bundle",
      statuses: { verified: 5, failed: 2, unknown: 1, mismatch: 1 },
    });
  });

  test("a ledger opens whole, and goes on where it was", async () => {
    const { firewall, call, bookRoom, ana, refunded, store } = await reopen();
    expect(await call("done", 100, { key: "first" })).toMatchObject({
      replayed: true,
      result: { id: "re_done" },
    });
    expect(await call("lost", 10)).toMatchObject({ status: "unknown", replayed: true });
    expect(codes(await call("denied", 6000))).toEqual(["denied"]);
    expect(codes(await call("any", 1, { mission: "over" }))).toEqual(["closed"]);
    const during = { start: "2027-01-05T10:00Z", end: "2027-01-05T12:00Z" };
    expect(codes(await bookRoom({ during, pin: "1234" }))).toEqual(["denied"]);
    expect((await call("any", 30_000)).reasons).toMatchObject([
      { name: "daily", remaining: 40_000 - 11_131 },
    ]);
    expect((await call("lifted", 6000)).status).toBe("pending");
    expect((await firewall.portfolio()).obligations).toMatchObject([{ id: "J1" }]);
    expect([...refunded]).toEqual([]);

    await approve(ana, { request: (await ana.pending()).find(({ args }) => args.order === "pending") });
    await call("pending", 6000);
    await call("approved", 6000);
    await call("granted again", 5001);
    expect((await call("granted too often", 5001)).status).toBe("pending");
    expect([...refunded.keys()]).toEqual(["pending", "approved", "granted again"]);

    await call("new", 1, { scope: "long" });
    const then = readFileSync(sample(version, "checkpoint.jws"), "utf8");
    const now = await firewall.checkpoint({ scope: "long" });
    const proof = await firewall.proveConsistency(then, now);
    expect((await verifyConsistency(then, now, { keys, proof })).size).toBe(257);
    expect((await verifyEvidence(exportBundle(firewall), { keys })).statuses.verified).toBe(8);
    expect(await json("doctor", "--store", store)).toMatchObject({ sound: true });
  });

  test("a ledger is pruned of all that has ended, and its guarantees hold", async () => {
    const { firewall, call, bookRoom, ana, refunded, store } = await reopen();
    const values = /re_done|order\/(done|denied|lifted|ignored)|"first"|2027-01-05T|AGENTS\.md/;
    const then = await firewall.checkpoint();
    expect(bytesOf(store)).toMatch(values);
    const { taken, left } = await ana.prune({ before: WRITTEN_AT + 1 });
    expect(taken).toMatchObject({ runs: 1, denials: 3 });
    expect([...new Set(left.map(({ kind }) => kind))].sort()).toEqual([
      "attempt",
      "deferredCall",
      "obligation",
      "request",
      "run",
    ]);
    expect(bytesOf(store).match(values)?.[0]).toBeUndefined();

    expect(codes(await call("done", 100, { key: "first" }))).toEqual(["repeat"]);
    expect(await call("lost", 10)).toMatchObject({ status: "unknown", replayed: true });
    expect(codes(await call("denied", 6000))).toEqual(["denied"]);
    expect((await call("lifted", 6000)).status).toBe("pending");
    const during = { start: "2027-01-05T10:00Z", end: "2027-01-05T12:00Z" };
    expect(codes(await bookRoom({ during, pin: "1234" }))).toContain("near_miss");
    expect((await call("any", 30_000)).reasons).toMatchObject([{ remaining: 40_000 - 11_131 }]);
    expect([...refunded]).toEqual([]);
    const now = await firewall.checkpoint();
    await verifyConsistency(then, now, { keys, proof: await firewall.proveConsistency(then, now) });
    expect(await verifyEvidence(exportBundle(firewall), { keys })).toMatchObject({ count: 1, erased: 8 });
    expect(await json("doctor", "--store", store)).toMatchObject({ sound: true });
  });

  test("the console's search finds what the ledger held", async () => {
    const { firewall } = await reopen();
    expect(await searchIn(firewall, "DONE")).toMatchObject([{ kind: "mission" }]);
    expect(await searchIn(firewall, "pend")).toMatchObject([{ kind: "request" }, { kind: "mission" }]);
  });

  test.skipIf(postgresUrl)("a backup leaves a ledger in its own format", async () => {
    const folder = unpackHost(version);
    const [file, copy] = [join(folder, "sprag.db"), join(folder, "copy.db")];
    const before = await sqlOn(file, "select name from sprag_migration");
    await json("backup", copy, "--store", file);
    for (const store of [file, copy])
      expect(await sqlOn(store, "select name from sprag_migration")).toEqual(before);
  });

  test("a run folder has its files, its quarantined run and its waiting call", async () => {
    const { runs, ana, refunded } = await reopen();
    const { version: number, paths } = await runs.canonical();
    const file = (name) => join(paths.workspace, name);
    expect([
      number,
      statSync(file("build.sh")).mode & 0o777,
      readlinkSync(file("link")),
      readdirSync(file("empty")),
    ]).toEqual([1, 0o755, "build.sh", []]);
    expect(readJson(paths.memory)).toEqual({ seen: 1 });
    const db = new Database(paths.db, { readonly: true });
    expect(db.prepare("select cents from prices").all()).toEqual([{ cents: 900 }]);
    db.close();

    await approve(ana, { request: (await ana.pending()).find(({ args }) => args.order === "deferred") });
    await runs.resume();
    expect([...refunded]).toEqual([["deferred", 7000]]);

    const [quarantined] = (await runs.list()).runs;
    const repair = await runs.repair(quarantined.id, (candidate) =>
      rmSync(join(candidate.paths.workspace, "AGENTS.md")),
    );
    expect(repair).toMatchObject({ disposition: "promoted", version: 2 });
    expect(readFileSync(join((await runs.canonical()).paths.workspace, "notes.md"), "utf8")).toBe("Kept.");
  });
});
