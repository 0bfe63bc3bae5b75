import { closeSync, openSync, writeSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { json, sprag } from "../cli/command.js";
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
