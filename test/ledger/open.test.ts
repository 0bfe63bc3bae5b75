import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { history } from "@sprag/ledger";
import { openLedger } from "sprag/ledger";
import { describe, expect, onTestFinished, test } from "vitest";
import { openShop } from "../support/shop.js";
import { all, contentsOf, freshStore, open, postgresUrl, scratchFolder, sqlOn } from "../support/stores.js";
import { workerStarter } from "./workers.js";

const startWorker = workerStarter();

const schemaOf = (store) => new URL(store).searchParams.get("sprag_schema");
const snapshot = (store) => (postgresUrl ? contentsOf(store) : readFileSync(store, "latin1"));

async function expectRefusedUntouched(store, code) {
  const before = await snapshot(store);
  await expect(open({ store, policy: { version: 7 } })).rejects.toMatchObject({ code });
  expect(await snapshot(store)).toEqual(before);
  expect(existsSync(`${store}.key`)).toBe(false);
}

describe("a store is refused and left as it is", () => {
  test.skipIf(postgresUrl)("when it is a text file", async () => {
    const { store } = await freshStore();
    writeFileSync(store, "Dear diary,\n".repeat(100));
    await expectRefusedUntouched(store, "not_a_ledger");
  });

  test("when it is another application's", async () => {
    const { store } = await freshStore();
    if (postgresUrl) await sqlOn(store, `create schema ${schemaOf(store)}`);
    await sqlOn(store, "create table events (name text)");
    await sqlOn(store, "insert into events values ('launch')");
    await expectRefusedUntouched(store, "not_a_ledger");
  });

  test("when a newer Sprag wrote it", async () => {
    const { store } = await freshStore();
    await (await openLedger(store)).close();
    await sqlOn(store, "insert into sprag_migration values ('999-future')");
    await expectRefusedUntouched(store, "ledger_too_new");
  });

  test("when it is missing and may not be created", async () => {
    const { store } = await freshStore();
    await expect(openLedger(store, { create: false })).rejects.toMatchObject({
      code: postgresUrl ? "not_a_ledger" : "store_unavailable",
    });
    if (postgresUrl) expect(await sqlOn(store, "select current_schema() as name")).toEqual([{ name: null }]);
    else expect(existsSync(store)).toBe(false);
  });
});

test
  .skipIf(postgresUrl)
  .each([
    ["mysql://ana:hunter2@db/shop", {}, "not supported"],
    [" postgres://ana:hunter2@db/shop", {}, "not supported"],
    ["host=db password=hunter2", {}, "not supported"],
    ["postgres://ana:12/hunter2@127.0.0.1/shop", {}, "percent-encode"],
    ["postgres://ana:1#hunter2@127.0.0.1/shop", {}, "percent-encode"],
    ["postgres://ana:hunter2@127.0.0.1:port/shop", {}, "percent-encode"],
    ["postgres://ana:hunter2@127.0.0.1/shop?sslrootcert=no-such.pem", {}, "no-such.pem"],
    ["postgres://127.0.0.1/shop?sprag_schema=a", { schema: "b" }, "differ"],
    ...["", "pg_temp", "$user", "é".repeat(32), "a\0b", 7].map((schema) => [
      "postgres://127.0.0.1/shop",
      { schema },
      "schema must be",
    ]),
    ["postgres://127.0.0.1/shop", { timeoutMs: 0 }, "timeoutMs must be"],
    [":memory:", { schema: "a" }, "for PostgreSQL"],
    [":memory:", { craete: false }, '"craete" is not an option'],
  ])(
  "%j with %j is refused before any connection, and no password is shown",
  async (store, options, message) => {
    const error = await openLedger(store, options).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "invalid_argument", message: expect.stringContaining(message) });
    expect(error.message).not.toContain("hunter2");
    expect(error.cause).toBeUndefined();
  },
);

test.skipIf(postgresUrl)("a file in a folder that does not exist is refused", async () => {
  await expect(open({ store: join(scratchFolder(), "no", "sprag.db") })).rejects.toMatchObject({
    code: "store_unavailable",
    message: expect.stringContaining("folder exists"),
  });
});

test("a store that takes no writes throws before the tool runs, and works again when it does", async () => {
  const { store, signingKey } = await freshStore();
  const ledger = await openLedger(store);
  onTestFinished(() => ledger.close());
  const { refundOrder, shop } = await openShop({ store: ledger, signingKey });
  // File modes do not bind root. On PostgreSQL the write that fails is one that travels with the commit.
  const setWritable = (writable) =>
    postgresUrl
      ? sqlOn(
          store,
          `alter table targets ${writable ? "drop constraint no" : "add constraint no check (false)"}`,
        )
      : ledger.dialect.query(`pragma query_only = ${!writable}`);

  await setWritable(false);
  await expect(refundOrder({ orderId: "A1", cents: 900 })).rejects.toMatchObject({
    code: "store_unavailable",
  });
  expect(shop.calls).toBe(0);
  expect(await sqlOn(store, "select * from events")).toEqual([]);
  await setWritable(true);
  expect((await refundOrder({ orderId: "A1", cents: 900 })).status).toBe("verified");
});

test("six processes that start at once make one ledger", async () => {
  const { store } = await freshStore();
  const workers = await Promise.all(Array.from({ length: 6 }, () => startWorker({ store })));
  const ids = await Promise.all(workers.map(({ go }) => go()));
  const firewall = await open({ store });
  expect(ids).toEqual(Array(6).fill(firewall.ledgerId));
  expect((await all(firewall.history())).map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6]);
});

test("two handles in one process take turns, and history has no gap", async () => {
  const { store } = await freshStore();
  const handles = await Promise.all([open({ store }), open({ store })]);
  await Promise.all(Array.from({ length: 60 }, (_, index) => handles[index % 2].note(`n${index}`)));
  const events = await all(handles[0].history());
  expect(events.map(({ seq }) => seq)).toEqual(Array.from({ length: 60 }, (_, index) => index + 1));
  expect(new Set(events.map(({ text }) => text)).size).toBe(60);
});

test("work that throws leaves nothing behind, and each scope that has history is listed once", async () => {
  const ledger = await openLedger((await freshStore()).store);
  onTestFinished(() => ledger.close());
  const note = (tx) => tx.append("m", { type: "noted", text: "x" });
  expect(await ledger.read("", history.scopes)).toEqual([]);
  for (const scope of ["b", "a", "b", "B"]) await ledger.write(scope, note);
  const failing = ledger.write("c", async (tx) => {
    await note(tx);
    expect(await history.scopes(tx)).toContain("c");
    throw new Error("Changed my mind.");
  });
  await expect(failing).rejects.toThrow("Changed my mind.");
  expect(await ledger.read("", history.scopes)).toEqual(["B", "a", "b"]);
});

test("history and receipts refuse to be changed or deleted", async () => {
  const { refundOrder, ledger } = await openShop();
  await refundOrder({ orderId: "A1", cents: 900 });
  const before = await contentsOf(ledger.store);
  for (const text of [
    "update events set body = '{}'",
    "delete from events",
    "update receipts set payload = '{}'",
    "update receipts set signature = null",
    "delete from receipts",
    ...(postgresUrl ? ["truncate events", "truncate receipts"] : []),
  ]) {
    await expect(sqlOn(ledger.store, text)).rejects.toThrow("append-only");
  }
  expect(await contentsOf(ledger.store)).toEqual(before);
});
