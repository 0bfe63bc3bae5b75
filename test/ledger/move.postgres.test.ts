import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { abandonMove, moveLedger } from "@sprag/ledger";
import { owner, verifyChain } from "sprag";
import { describe, expect, test } from "vitest";
import { UPGRADED } from "../../packages/ledger/src/transaction.js";
import { failure, json, sprag } from "../cli/command.js";
import { faultsIn, openDepot, parcelOf, serve, why } from "../firewall/erasure-desk.js";
import { keys as ownerKeys, owners } from "../firewall/signed-shop.js";
import { unpackHost } from "../formats/samples.js";
import { codes, openShop } from "../support/shop.js";
import { all, contentsOf, freshStore, open, scratchFolder, sqlOn } from "../support/stores.js";
import { openBusyShop, trade } from "./busy-shop.js";
import { startRelay } from "./relay.js";

async function onSqlite(openDesk = openShop) {
  const file = join(scratchFolder(), "sprag.db");
  const desk = await openDesk({ store: file, signingKey: undefined });
  const migrate = (to, ...flags) => sprag("migrate", "--from", file, "--to", to, ...flags);
  return { ...desk, file, migrate, url: (await freshStore()).store };
}

/** Rows in one order, with numbers as text. */
async function comparable(store) {
  const asText = (row) =>
    JSON.stringify(row, (_, value) => (typeof value === "number" ? String(value) : value));
  return Object.fromEntries(
    Object.entries(await contentsOf(store)).map(([name, rows]) => [name, rows.map(asText).sort()]),
  );
}

test("every table moves", async () => {
  const [file, { store: url }] = [join(unpackHost("0.1.0"), "sprag.db"), await freshStore()];
  // Opening a firewall upgrades the sample, and fills the tables that its version lacked.
  const firewall = await open({ store: file });
  await firewall.saw("user", "Pay Ana Lopez.");
  await firewall.close();
  const rows = await comparable(file);
  expect(Object.keys(rows).filter((table) => rows[table].length === 0)).toEqual([
    "blocked_calls",
    "erasure_keys",
    "erasures",
    "search_words",
    "unconsumed",
    "unindexed",
  ]);
  expect((await sprag("migrate", "--from", file, "--to", url)).code).toBe(0);
  // The mark of an upgrade stops the old workers that have the file open. The copy has never had any.
  const ledger = rows.ledger.map((row) => JSON.stringify({ ...JSON.parse(row), moved: null }));
  expect(await comparable(url)).toEqual({ ...rows, ledger });
});

test("erasures move, those from before its owners signed too, and still hold", async () => {
  const file = join(scratchFolder(), "sprag.db");
  const desk = await openDepot({ store: file });
  const { context } = await serve(desk, "Quimbles");
  await desk.ana.erase({ mission: context.mission }, why);
  const signed = await desk.worker({ owners });
  await signed.send(parcelOf("Zarathustra"));
  await owner(signed.firewall, "ana", { key: ownerKeys.ana }).erase({ mission: "default" }, why);
  const url = desk.ledger.store;
  expect((await sprag("migrate", "--from", file, "--to", url)).code).toBe(0);
  expect(await faultsIn(url)).toEqual([]);
  const { send } = await desk.worker({ store: url, owners });
  expect(codes(await send(parcelOf("Quimbles", { cents: 9000 }), context))).toEqual(["denied"]);
  expect(codes(await send(parcelOf("Zarathustra")))).toEqual(["repeat"]);
});

test("a ledger moves whole, goes on where it was, and its file stops taking calls", async () => {
  const desk = await onSqlite(openBusyShop);
  const { file, url, firewall, shop } = desk;
  const { unknown } = await trade(desk);
  for (let index = 0; index < 10; index++) await firewall.note("long ".repeat(13_000));
  const [rows, receipts, keys] = [
    await comparable(file),
    await all(firewall.receipts()),
    await firewall.publicKeys(),
  ];

  const { code, stdout } = await desk.migrate(url);
  expect(code).toBe(0);
  expect(stdout).toContain(`${file}.key`);
  expect(stdout).not.toContain(new URL(url).password);
  expect(await comparable(url)).toEqual(rows);

  const { calls } = shop;
  const moved = { code: "wrong_ledger", message: expect.stringContaining("moved to postgres://127.0.0.1") };
  await expect(desk.refundOrder({ orderId: "Z", cents: 1 })).rejects.toMatchObject(moved);
  await expect(open({ store: file })).rejects.toMatchObject(moved);

  const signingKey = JSON.parse(readFileSync(`${file}.key`, "utf8"));
  const {
    refundOrder,
    ana,
    firewall: after,
  } = await desk.worker({ store: url, signingKey, ledgerId: firewall.ledgerId });
  expect(await all(after.receipts())).toEqual(receipts);
  expect(await refundOrder({ orderId: "A1", cents: 100 }, { key: "A-first" })).toMatchObject({
    replayed: true,
  });
  expect(codes(await refundOrder({ orderId: "A3", cents: 6000 }))).toEqual(["denied"]);
  expect(await refundOrder({ orderId: "A8", cents: 100 })).toMatchObject({
    status: "unknown",
    attemptId: unknown,
  });
  expect(shop.calls).toBe(calls);
  await ana.resolve(unknown, { applied: false });
  expect((await refundOrder({ orderId: "Z", cents: 1 })).status).toBe("verified");
  expect(await verifyChain(after.receipts(), { keys })).toMatchObject({ count: receipts.length + 2 });
  expect(await json("doctor", "--store", url)).toMatchObject({ sound: true, unresolved: [] });

  expect((await desk.migrate(url)).stdout).toContain("is already in");
  expect(await desk.migrate((await freshStore()).store)).toEqual(failure(3, "was moved to"));
});

test("a target that is not empty is refused, and both stores stay as they are", async () => {
  const { file, url, migrate } = await onSqlite();
  await open({ store: url });
  const before = [await contentsOf(file), await contentsOf(url)];
  expect(await migrate(url)).toEqual(failure(3, "already holds a ledger"));
  expect(await migrate(`${file}.2`)).toEqual(failure(2, "postgres://"));
  expect([await contentsOf(file), await contentsOf(url)]).toEqual(before);
});

test("a copy that fails at its last table leaves the target empty and the file in use", async () => {
  const { file, url, migrate, refundOrder } = await onSqlite();
  await refundOrder({ orderId: "A1", cents: 1 });
  await sqlOn(file, "insert into obligations values ('o', 's', 'accepted', null, 'not a number', '{}')");
  expect(await migrate(url)).toEqual(failure(3, "not a number"));
  expect(await contentsOf(url)).toEqual({});
  expect((await refundOrder({ orderId: "A2", cents: 1 })).status).toBe("verified");
});

test.each(["request", "reply"])(
  "when the commit's %s is lost the file stays shut, and a second run finishes",
  async (lost) => {
    const { url, migrate, refundOrder, worker, ledger } = await onSqlite();
    await refundOrder({ orderId: "A1", cents: 1 });
    const relay = await startRelay(url);
    relay.cutAfter('set "moved" = $1', lost);
    expect(await migrate(relay.url)).toEqual(failure(3, "Run the same command again"));
    await expect(refundOrder({ orderId: "A2", cents: 1 })).rejects.toMatchObject({ code: "wrong_ledger" });

    expect((await migrate(relay.url)).stdout).toContain(
      lost === "reply" ? "is already in" : "Moved the ledger",
    );
    const after = await worker({ store: url, signingKey: ledger.signingKey });
    expect(await after.refundOrder({ orderId: "A1", cents: 1 })).toMatchObject({ replayed: true });
  },
);

describe("--abandon", () => {
  const markOn = async (file) => (await contentsOf(file)).ledger[0].moved;

  /** A move that has lost the `request` or the `reply` of its commit. */
  async function interrupted(lost) {
    const desk = await onSqlite();
    await desk.refundOrder({ orderId: "A1", cents: 1 });
    const relay = await startRelay(desk.url);
    relay.cutAfter('set "moved" = $1', lost);
    expect(await desk.migrate(relay.url)).toEqual(failure(3, "--abandon"));
    return { ...desk, relay, abandon: (...flags) => desk.migrate(relay.url, "--abandon", ...flags) };
  }

  test.each(["nothing", "another ledger"])(
    "opens the file again, to all but the workers of format 1, where the target holds %s",
    async (held) => {
      const { file, url, abandon, refundOrder } = await interrupted("request");
      if (held !== "nothing") await open({ store: url });
      const target = await contentsOf(url);
      expect(await abandon()).toMatchObject({
        code: 0,
        stdout: expect.stringContaining("takes calls again"),
      });
      expect([await markOn(file), await contentsOf(url)]).toEqual([UPGRADED, target]);
      expect((await refundOrder({ orderId: "A2", cents: 1 })).status).toBe("verified");
      expect(await abandon()).toEqual(failure(1, "no move to abandon"));
    },
  );

  test("is refused where the copy was committed", async () => {
    const { file, abandon } = await interrupted("reply");
    const mark = await markOn(file);
    expect(await abandon()).toEqual(failure(3, "has the ledger"));
    expect(await markOn(file)).toBe(mark);
  });

  test("is refused for another target, and for one that does not answer", async () => {
    const { file, migrate, relay, abandon } = await interrupted("request");
    const mark = await markOn(file);
    expect(await migrate((await freshStore()).store, "--abandon")).toEqual(failure(3, "was moved to"));
    relay.silent = true;
    expect(await abandon("--timeout", "1")).toEqual(failure(3, "store_unavailable"));
    expect(await markOn(file)).toBe(mark);
  });

  test("is refused after a finished move, even if the target has been emptied since", async () => {
    const { url, migrate } = await onSqlite();
    await migrate(url);
    await sqlOn(url, `drop schema ${new URL(url).searchParams.get("sprag_schema")} cascade`);
    expect(await migrate(url, "--abandon")).toEqual(failure(3, "was finished"));
  });

  test("waits for a move that is under way, and is then refused", async () => {
    const { file, url } = await onSqlite(openBusyShop);
    const moving = moveLedger(file, url, 60_000);
    while ((await markOn(file)) === null) await setImmediate();
    await expect(abandonMove(file, url, 60_000)).rejects.toMatchObject({ code: "wrong_ledger" });
    await moving;
    await expect(open({ store: file })).rejects.toMatchObject({ code: "wrong_ledger" });
  });
});
