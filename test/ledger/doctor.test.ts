import { closeSync, openSync, writeSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { json, sprag } from "../cli/command.js";
import { keys, large, openSignedShop, owners, publicOf } from "../firewall/signed-shop.js";
import { approve, DAY, deny, openShop } from "../support/shop.js";
import { contentsOf, postgresUrl, sqlOn } from "../support/stores.js";
import { openBusyShop, tamper, trade } from "./busy-shop.js";

async function traded() {
  const desk = await openBusyShop();
  return { ...desk, ...(await trade(desk)), store: desk.ledger.store };
}

async function faultsIn(store) {
  const { code, stdout } = await sprag("doctor", "--store", store, "--json");
  expect(code).toBe(1);
  return Object.fromEntries(JSON.parse(stdout).checks.map(({ name, faults }) => [name, faults.join("\n")]));
}

test("a sound ledger passes unchanged, with an unsigned receipt too, and what is unresolved is listed", async () => {
  const { store, unknown, firewall } = await traded();
  await tamper(store, "update receipts set kid = null, signature = null where number = 2");
  const before = await contentsOf(store);
  expect(await json("doctor", "--store", store)).toMatchObject({
    sound: true,
    ledgerId: firewall.ledgerId,
    unresolved: [{ scope: "default", mission: "default", id: unknown, status: "unknown" }],
  });
  const { stdout } = await sprag("doctor", "--store", store);
  expect(stdout).toContain("is sound.");
  expect(stdout).toContain(unknown);
  expect(await contentsOf(store)).toEqual(before);
});

describe("damage is caught", () => {
  const receipt = (number) => `scope = 'default' and mission = 'default' and number = ${number}`;
  const event = (type) => `scope = 'default' and body like '{"type":"${type}"%'`;

  // Each row is a statement, the check that must fail, and what it must say. Rows of one test do not mask each other.
  test.each([
    [
      "when rows are lost",
      [
        [`delete from events where ${event("granted")}`, "history", /has the event \d+ where \d+ should be/],
        [`delete from receipts where ${receipt(2)}`, "settlements", /has no receipt/],
        [`delete from receipts where ${receipt(2)}`, "chains", /receipt 3 .* does not follow/],
        ["delete from signing_keys", "chains", /not among the trusted keys/],
        ["delete from attempts where status = 'failed'", "attempts", /is not among the attempts/],
        ["delete from targets where name = 't:order/A8'", "holds", /does not hold t:order\/A8/],
        ["delete from limit_totals", "totals", /has entries and no total/],
        ["delete from denials", "denials", /is not among the denials/],
        ["delete from denials", "denials", /which does not stand/],
      ],
    ],
    [
      "when rows are changed",
      [
        [`update events set body = '{' where ${event("granted")}`, "history", /cannot be read/],
        [
          `update receipts set payload = replace(payload, '"verified"', '"failed"') where ${receipt(1)}`,
          "settlements",
          /and its receipt disagree/,
        ],
        [`update receipts set seq = 1 where ${receipt(3)}`, "settlements", /receipt at 1 has no settlement/],
        [
          `update receipts set hash = 'x' where ${receipt(4)}`,
          "chains",
          /receipt 4 .* does not match its hash/,
        ],
        [`update receipts set mission = 'other' where ${receipt(6)}`, "chains", /belongs elsewhere/],
        [
          `update receipts set signature = (select signature from receipts where ${receipt(1)}) where ${receipt(2)}`,
          "chains",
          /receipt 2 .* does not verify/,
        ],
        [
          "update attempts set status = 'failed' where status = 'unknown'",
          "attempts",
          /is failed, and history does not/,
        ],
        ["update attempts set claim_seq = 0 where claim_seq = 1", "attempts", /has no claim in history/],
        [`update targets set open = '["att_x"]' where name = 't:order/A1'`, "holds", /held by att_x/],
        [
          "update limit_totals set total = total - 1",
          "totals",
          /has the total 99, and its entries add up to 100/,
        ],
        ["delete from denial_keys", "denials", /no call would find it/],
      ],
    ],
  ])("%s", async (_, damage) => {
    const { store } = await traded();
    await tamper(store, ...damage.map(([statement]) => statement));
    const faults = await faultsIn(store);
    for (const [, check, message] of damage) expect(faults[check]).toMatch(message);
    expect([faults.storage, faults.guards]).toEqual(["", ""]);
  });

  test("when a trigger or a table is gone", async () => {
    const { store } = (await openBusyShop()).ledger;
    await sqlOn(
      store,
      postgresUrl ? "alter table events disable trigger events_stay" : "drop trigger events_stay",
    );
    expect((await faultsIn(store)).guards).toMatch(/events_stay/);
    await sqlOn(store, "drop table breakers");
    expect(await faultsIn(store)).toEqual({ storage: "The table breakers is missing." });
  });

  test("in the storage itself", async () => {
    const { store, firewall } = await traded();
    await firewall.close();
    if (postgresUrl) {
      await sqlOn(
        store,
        "update pg_index set indisvalid = false where indexrelid = 'denials_by_id'::regclass",
      );
    } else {
      const [{ end }] = await sqlOn(
        store,
        "select rootpage * page_size as end from sqlite_master, pragma_page_size where name = 'denials_by_id'",
      );
      const file = openSync(store, "r+");
      writeSync(file, "####", end - 8);
      closeSync(file);
    }
    expect((await faultsIn(store)).storage).toMatch(/denials_by_id/);
  });
});

describe("owners' signatures", () => {
  /** Ana does one of everything, and is then voted out. */
  async function signedLedger() {
    const desk = await openSignedShop();
    const { ana, bob, refundOrder, shop, clock } = desk;
    await approve(ana, await refundOrder(large));
    await refundOrder(large);
    await ana.lift((await deny(ana, await refundOrder({ ...large, orderId: "A2" }))).id);
    const grant = await ana.grant({ effect: "payment.refund", maxUses: 2, until: clock.now() + DAY });
    await refundOrder({ ...large, orderId: "A3" });
    await ana.revoke(grant.id);
    await ana.setCapacity({ agent: { capacity: 10 } });
    shop.behave = () => "nothing was done";
    await ana.review((await refundOrder({ orderId: "A4", cents: 1 })).attemptId, { note: "Seen." });
    shop.behave = () => Promise.reject(new Error("502"));
    await ana.resolve((await refundOrder({ orderId: "A5", cents: 1 })).attemptId, { applied: false });
    await ana.closeMission("done");
    await refundOrder({ ...large, orderId: "A6" });
    for (const voter of [ana, bob]) await voter.setOwners({ bob: owners.bob, eve: publicOf(keys.eve) });
    return { ...desk, store: desk.ledger.store };
  }
  const change = (type, from, to) =>
    `update events set body = replace(body, '${from}', '${to}') where body like '{"type":"${type}"%'`;

  test("pass for former owners, and each one that was changed is named", async () => {
    const { store } = await signedLedger();
    expect((await json("doctor", "--store", store)).sound).toBe(true);
    await tamper(
      store,
      change("approved", '"owner":"ana"', '"owner":"bob"'),
      change("denied", '"signed":"e', '"signed":"f'),
      change("lifted", '"signed"', '"note"'),
      change("granted", '"maxUses":2', '"maxUses":9'),
      change("revoked", '"grantId":"', '"grantId":"x'),
      change("capacity_set", '"capacity":10', '"capacity":99'),
      change("reviewed", "Seen.", "Fine."),
      change("resolved", '"attemptId":"', '"attemptId":"x'),
      change("claimed", '"answers"', '"note"'),
      "update events set mission = 'other' where mission = 'done'",
      "update owner_sets set body = body || 'x' where seq = 3",
      "update requests set status = 'approved' where status = 'pending'",
    );
    const { owners: faults } = await faultsIn(store);
    const types =
      "approved denied lifted granted revoked capacity_set reviewed resolved settled claimed mission_closed";
    for (const type of types.split(" ")) expect(faults).toContain(`(${type})`);
    for (const fault of [/vote at 3/, /is approved, and history does not/, /grant .* is not the one/])
      expect(faults).toMatch(fault);
  });

  test("are not asked of what came before the owners were pinned", async () => {
    const { ana, refundOrder, ledger, worker } = await openShop();
    await approve(ana, await refundOrder(large));
    await refundOrder(large);
    const pinned = await worker({ owners });
    await pinned.refundOrder({ orderId: "A2", cents: 1 });
    expect(await json("doctor", "--store", ledger.store)).toMatchObject({ sound: true });
    const forged = JSON.stringify({ type: "lifted", denialId: "den_1", owner: "ana" });
    await sqlOn(
      ledger.store,
      `insert into events select 'default', max(seq) + 1, 0, 'default', '${forged}', null from events`,
    );
    expect((await faultsIn(ledger.store)).owners).toMatch(/\(lifted\)\. It is not signed/);
  });
});
