// Work that waits for one scope has its first reads made together, and a call on a new target skips its look.

import fc from "fast-check";
import { sql } from "kysely";
import { openLedger } from "sprag/ledger";
import { verifyChain } from "sprag/receipts";
import { expect, onTestFinished, test } from "vitest";
import { statement } from "../../packages/ledger/src/statement.js";
import { table } from "../../packages/ledger/src/table.js";
import { gate, openShop } from "../support/shop.js";
import { all, freshStore, postgresUrl } from "../support/stores.js";
import { startRelay } from "./relay.js";

const rows = table("cursors");
const WRITES = [
  (tx, consumer, seq) => rows.put(tx, { consumer, seq }),
  (tx, consumer, seq) => rows.insertIfAbsent(tx, { consumer, seq }),
  (tx, consumer, seq) => rows.update(tx, { consumer }, { seq }),
  (tx, consumer) => rows.remove(tx, { consumer }),
  (tx, _, seq) => rows.remove(tx, { seq }),
  (tx, _, seq) => renumber(tx, { seq, next: (seq + 1) % 3 }),
];
const renumber = rows.updating(["seq"], (query, p) => query.set({ seq: p.next }));
const bySeq = rows.selecting(["seq"], (query) => query.select("consumer").orderBy("consumer"));
const asText = statement((db, p) =>
  db.selectNoFrom(sql`(select count(*) from cursors where scope = ${p.scope})`.as("count")),
);
const read = (session, consumer, seq) =>
  Promise.all([
    rows.get(session, { consumer }).then((row) => row?.seq),
    bySeq(session, { seq }),
    asText(session, {}),
  ]);

test("jobs that wait together read what they would one at a time", async () => {
  const ledger = await openLedger((await freshStore()).store);
  onTestFinished(() => ledger.close());
  const job = fc.tuple(
    fc.constantFrom("a", "b"),
    fc.nat(2),
    fc.constantFrom(...WRITES),
    fc.constantFrom("a", "b"),
    fc.nat(2),
  );
  const run =
    (scope) =>
    ([consumer, seq, write, written, to]) =>
      ledger.write(
        scope,
        async (tx, found) => {
          await write(tx, written, to);
          return [found, await tx.append(undefined, { type: "noted", text: "" })];
        },
        undefined,
        (session) => read(session, consumer, seq),
      );
  let scopes = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(job, { minLength: 8, maxLength: 16 }), async (jobs) => {
      const [alone, together] = [run(`s${scopes++}`), run(`s${scopes++}`)];
      const expected = [];
      for (const one of jobs) expected.push(await alone(one));
      expect(await Promise.all(jobs.map(together))).toEqual(expected);
    }),
    { seed: 23, numRuns: 15 },
  );
});

const newOrders = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => ({ orderId: `N${from + index}`, cents: 1 }));

test.runIf(postgresUrl)(
  "32 calls at once in one mission take a few round trips, and leave a whole chain",
  async () => {
    const { store } = await freshStore();
    const relay = await startRelay(store);
    const { refundOrder, firewall } = await openShop({ store: relay.url });
    await Promise.all(newOrders(32).map((args) => refundOrder(args)));
    const before = relay.messages;
    await Promise.all(newOrders(32, 32).map((args) => refundOrder(args)));
    expect(relay.messages - before).toBeLessThan(20);
    expect(
      await verifyChain(await all(firewall.receipts()), { keys: await firewall.publicKeys() }),
    ).toMatchObject({ count: 64 });
  },
);

test("32 calls at once on one limit stop exactly at it, with no round trip each", async () => {
  const { store } = await freshStore();
  const relay = postgresUrl && (await startRelay(store));
  const policy = { default: "allow", limits: [{ name: "daily", effect: "*", max: 60, window: "1d" }] };
  const { refundOrder } = await openShop({ store: relay ? relay.url : store, policy });
  const ran = async (orders) =>
    (await Promise.all(orders.map((args) => refundOrder(args)))).filter(({ status }) => status === "verified")
      .length;
  expect(await ran(newOrders(16))).toBe(16);
  const before = relay?.messages;
  expect(await ran(newOrders(32, 16))).toBe(32);
  if (relay) expect(relay.messages - before).toBeLessThan(20);
  expect(await ran(newOrders(32, 48))).toBe(12);
});

test("a worker that expects new targets still replays, and never acts on a read that another attempt has overtaken", async () => {
  const { refundOrder, worker, shop } = await openShop();
  const warmUp = async (from) => {
    for (const args of newOrders(8, from)) await refundOrder(args);
  };
  const other = await worker();
  await other.refundOrder({ orderId: "A1", cents: 5 });
  await warmUp(0);
  expect(await refundOrder({ orderId: "A1", cents: 5 })).toMatchObject({
    status: "verified",
    replayed: true,
  });

  await warmUp(8);
  const [hasRead, goOn] = [gate(), gate()];
  shop.onRead = () => {
    shop.onRead = () => {};
    hasRead.open();
    return goOn.promise;
  };
  const overtaken = refundOrder({ orderId: "B2", cents: 5 });
  await hasRead.promise;
  await other.refundOrder({ orderId: "B2", cents: 7 });
  goOn.open();
  expect([(await overtaken).status, shop.order("B2").refundedCents]).toEqual(["verified", 12]);
});
