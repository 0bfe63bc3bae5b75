import { expect, test } from "vitest";
import { gate, HOUR, smallRefunds } from "../support/shop.js";
import { all } from "../support/stores.js";
import { openDesk } from "./desk.js";

const MANY = 27;
const numbers = Array.from({ length: MANY }, (_, index) => String(index).padStart(2, "0"));
const effect = "payment.refund";

test("every list comes in pages that hold each item once", async () => {
  const policy = {
    ...smallRefunds,
    limits: [
      { name: "each order", effect, max: 500, per: "target", amount: () => 7 },
      { name: "in all", effect, max: 1000 },
    ],
    breakers: [{ name: "shop", effect, failures: 1, coolDown: "1m", per: "target" }],
  };
  const { pagesOf, ask, ana, refundOrder, shop, firewall, clock } = await openDesk({ policy });
  for (const n of numbers) {
    await ask(`waits${n}`, { mission: `m${n}` });
    const { id, digest } = await ask(`denied${n}`, { mission: "busy" });
    await ana.deny(id, { digest, reason: n });
    await ana.grant({ effect, mission: `later${n}`, maxUses: 1, until: clock.now() + HOUR });
    shop.behave = () => Promise.reject(new Error("Timed out."));
    await refundOrder({ orderId: `lost${n}`, cents: 1 }, { mission: "busy" });
    shop.behave = () => "Done.";
    await refundOrder({ orderId: `wrong${n}`, cents: 1 }, { mission: "busy" });
  }
  const named = (prefix) => numbers.map((n) => prefix + n);
  const counters = [...named("order/lost"), ...named("order/wrong")];
  const events = await all(firewall.history({ mission: "busy" }));
  for (const [path, nameOf, expected] of [
    ["pending", ({ args }) => args.orderId, named("waits")],
    ["missions", ({ name }) => name, ["busy", ...named("later"), ...named("m")]],
    ["timeline?mission=busy", ({ event }) => event, events.toReversed()],
    ["denials", ({ reason }) => reason, numbers.toReversed()],
    ["grants", ({ mission }) => mission, named("later").reverse()],
    ["unresolved", ({ claim }) => claim.args.orderId, named("lost").reverse()],
    ["mismatches", ({ claim }) => claim.args.orderId, named("wrong").reverse()],
    ["breakers", ({ key }) => key, counters],
    ["limits", ({ key, used }) => `${key} ${used}`, [...counters.map((key) => `${key} 7`), ` ${2 * MANY}`]],
  ]) {
    const pages = await pagesOf(path);
    expect(pages[0], path).toHaveLength(25);
    expect(pages.flat().map(nameOf), path).toEqual(expected);
  }
  const [recent] = await pagesOf("missions/recent");
  expect(recent.slice(0, 3).map(({ name }) => name)).toEqual(["busy", "later26", "m26"]);
  expect((await pagesOf("missions?from=m25")).flat().map(({ name }) => name)).toEqual(["m25", "m26"]);
});

test("limits and breakers show the figures of the newest policy, in a process that has none", async () => {
  const policyOf = (version, max) => ({
    ...smallRefunds,
    version,
    limits: [
      { name: "hourly", effect, max, window: "1h", per: "actor", amount: ({ params }) => params.cents },
    ],
    breakers: [{ name: "shop", effect, failures: 2, coolDown: "5m" }],
  });
  const { list, refundOrder, shop, clock, worker } = await openDesk({ policy: policyOf(2, 1000) });
  await worker({ policy: policyOf(1, 77) });
  shop.behave = () => "Done.";
  await refundOrder({ orderId: "A1", cents: 300 }, { actor: "zoë" });
  expect(await list("breakers")).toEqual([]);
  clock.advance(HOUR / 2);
  await refundOrder({ orderId: "A2", cents: 200 }, { actor: "zoë" });
  expect(await list("limits")).toMatchObject([{ name: "hourly", used: 500, max: 1000, windowMs: HOUR }]);
  expect(await list("breakers")).toEqual([
    { name: "shop", key: "", failures: 2, retryAt: clock.now() + 300_000 },
  ]);

  clock.advance(HOUR / 2);
  expect(await list("limits")).toMatchObject([{ used: 200 }]);
  clock.advance(HOUR / 2);
  expect(await list("limits")).toEqual([]);
});

test("a running attempt needs attention only once its worker has gone silent", async () => {
  const { list, refundOrder, shop, clock } = await openDesk();
  const [started, finish] = [gate(), gate()];
  shop.behave = () => {
    started.open();
    return finish.promise;
  };
  const running = refundOrder({ orderId: "A1", cents: 1 });
  await started.promise;
  expect(await list("unresolved")).toEqual([]);
  clock.advance(HOUR);
  expect(await list("unresolved")).toMatchObject([{ status: "unknown" }]);
  finish.open();
  await running;
});

test("a long mission is counted over several looks, and no event twice", async () => {
  const { call, firewall, refundOrder, ask, ana } = await openDesk();
  const mission = "../a b?";
  const look = async () => (await call(`proof?${new URLSearchParams({ mission })}`)).body;
  await refundOrder({ orderId: "A1", cents: 1 }, { mission });
  for (let batch = 0; batch < 20; batch++)
    await Promise.all(Array.from({ length: 100 }, () => firewall.note("Thinking.", { mission })));
  const { id, digest } = await ask("A2", { mission });
  await ana.deny(id, { digest, reason: "No." });
  await ask("A2", { mission });

  expect(await look()).toMatchObject({ complete: false });
  const counts = { approvals: 0, denials: 1, blocks: 1, attempts: 1, receipts: 1 };
  for (const view of await Promise.all([look(), look(), look()]))
    expect(view).toMatchObject({ complete: true, counts });
  await refundOrder({ orderId: "A3", cents: 1 }, { mission });
  expect(await look()).toMatchObject({
    counts: { ...counts, attempts: 2, receipts: 2 },
    statuses: { verified: 2 },
  });
});
