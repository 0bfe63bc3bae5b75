import { NotApplied, toToolResult, verifyReceipt } from "sprag";
import { describe, expect, test } from "vitest";
import { approve, codes, DAY, HOUR, openShop } from "../support/shop.js";

const daily = {
  name: "daily",
  effect: "payment.refund",
  max: 1000,
  window: "1d",
  amount: ({ params }) => params.cents,
};

async function limited(limit, options = {}) {
  const desk = await openShop({ policy: { default: "allow", limits: [{ ...daily, ...limit }] }, ...options });
  let orders = 0;
  const spend = (cents, context) => desk.refundOrder({ orderId: `O${orders++}`, cents }, context);
  const remaining = async () => (await spend(1_000_000)).reasons[0].remaining;
  return { ...desk, spend, remaining };
}

test.each([
  ["different targets", (index) => `O${index}`],
  ["one target", () => "A1"],
])("200 concurrent calls on %s against a limit of 10 dispatch 10", async (_, orderOf) => {
  const desk = await limited({ max: 10, amount: undefined }, { busyWaitMs: 30_000 });
  const workers = [desk, await desk.worker()];
  const outcomes = await Promise.all(
    Array.from({ length: 200 }, (_, index) =>
      workers[index % 2].refundOrder({ orderId: orderOf(index), cents: index + 1 }),
    ),
  );
  expect(desk.shop.calls).toBe(10);
  expect(outcomes.filter(({ reasons }) => reasons?.[0].code === "limit")).toHaveLength(190);
});

test("a window rolls, and retryAt is the first moment at which the call fits", async () => {
  const { spend, clock } = await limited();
  const start = clock.now();
  for (const cents of [300, 300, 300]) {
    await spend(cents);
    clock.advance(HOUR);
  }
  const over = await spend(500);
  expect(over).toMatchObject({
    decision: "REPLAN",
    reasons: [{ code: "limit", name: "daily", remaining: 100, retryAt: start + HOUR + DAY }],
  });
  expect(toToolResult(over)).toMatchObject({ blocked_by: "daily", next: "retry_later" });
  clock.advance(over.reasons[0].retryAt - clock.now() - 1);
  expect((await spend(500)).reasons[0].remaining).toBe(400);
  clock.advance(1);
  expect((await spend(500)).status).toBe("verified");
});

test.each([
  ["asking for less helps", { window: undefined }, 900, "REPLAN"],
  ["nothing is left and there is no window", { window: undefined }, 1000, "REJECT"],
  [
    "each call counts one and there is no window",
    { window: undefined, max: 1, amount: undefined },
    1,
    "REJECT",
  ],
  ["waiting helps", {}, 1000, "REPLAN"],
])("over the limit, when %s", async (_, limit, first, decision) => {
  const { spend } = await limited(limit);
  await spend(first);
  expect((await spend(200)).decision).toBe(decision);
});

test("failed releases a reservation, unknown keeps it, and an owner's word settles it", async () => {
  const { spend, remaining, shop, ana } = await limited();
  shop.behave = () => Promise.reject(new NotApplied("No."));
  await spend(600);
  expect(await remaining()).toBe(1000);
  shop.behave = (attempt) => {
    attempt.spend({ daily: 1 });
    throw new Error("timeout");
  };
  const { attemptId } = await spend(600);
  expect(await remaining()).toBe(400);
  await ana.resolve(attemptId, { applied: false });
  expect(await remaining()).toBe(1000);
});

test("releasing a reservation that has left the window frees nothing more", async () => {
  const { spend, remaining, shop, ana, clock } = await limited();
  shop.behave = () => Promise.reject(new Error("timeout"));
  const { attemptId } = await spend(600);
  clock.advance(DAY);
  await spend(700);
  await ana.resolve(attemptId, { applied: false });
  expect(await remaining()).toBe(300);
});

test("spend settles the real figure, which may pass the limit, and the receipt shows it", async () => {
  const { spend, remaining, shop, firewall } = await limited();
  let real = 50;
  shop.behave = (attempt) => {
    attempt.spend({ daily: real });
    shop.apply(attempt.params);
  };
  const { receipt } = await spend(600);
  expect((await verifyReceipt(receipt, { keys: await firewall.publicKeys() })).actuals).toEqual({
    daily: 50,
  });
  expect(await remaining()).toBe(950);
  real = 5000;
  await spend(1);
  expect(await remaining()).toBe(0);
});

test.each([
  [(_, observed) => ({ daily: observed.refundedCents + 30 }), 370, undefined],
  [() => ({ daily: -5 }), 400, [expect.stringContaining("actual gave -5")]],
])(
  "actual takes the real figure from the read after, and a bad one keeps the reservation",
  async (actual, left, warnings) => {
    const { spend, remaining } = await limited({}, { effect: { actual } });
    expect((await spend(600)).warnings).toEqual(warnings);
    expect(await remaining()).toBe(left);
  },
);

test.each([
  ["mission", { mission: "other" }],
  ["actor", { actor: "other" }],
  [({ facts }) => facts.team ?? "none", { facts: { team: "other" } }],
  [undefined, { scope: "other" }],
])("per %s keeps separate counts", async (per, other) => {
  const { spend } = await limited({ per });
  await spend(1000);
  expect([(await spend(1)).status, (await spend(1000, other)).status]).toEqual(["blocked", "verified"]);
});

test("per target draws on each of an effect's targets", async () => {
  const { refundOrder } = await limited(
    { per: "target" },
    { effect: { target: ({ order }) => order.split("+") } },
  );
  await refundOrder({ orderId: "A+B", cents: 1000 });
  expect((await refundOrder({ orderId: "B+C", cents: 1 })).status).toBe("blocked");
  expect((await refundOrder({ orderId: "C", cents: 1000 })).status).toBe("verified");
});

test("max may be a function, and a longer window counts what the shorter one had let go", async () => {
  const { spend, clock, worker } = await limited({
    window: "1h",
    max: ({ actor }) => (actor === "lead" ? 5000 : 1000),
  });
  expect((await spend(4000, { actor: "lead" })).status).toBe("verified");
  clock.advance(2 * HOUR);
  await spend(500);
  const { refundOrder } = await worker({ policy: { default: "allow", limits: [{ ...daily, max: 5000 }] } });
  expect((await refundOrder({ orderId: "Z", cents: 501 })).reasons[0].remaining).toBe(500);
});

test("an approval neither reserves nor overrides a limit", async () => {
  const { refundOrder, ana } = await limited({}, { policy: { limits: [daily] } });
  const calls = ["A1", "B2"].map((orderId) => () => refundOrder({ orderId, cents: 600 }));
  for (const call of calls) await approve(ana, await call());
  expect([(await calls[0]()).status, codes(await calls[1]())]).toEqual(["verified", ["limit"]]);
});

describe("a limit that cannot be evaluated blocks", () => {
  const bad = [-1, Number.NaN, Number.POSITIVE_INFINITY, "5", undefined, 2 ** 53, Promise.resolve(1)];
  test.each([
    ...bad.flatMap((value) => [
      ["amount", value],
      ["max", value],
    ]),
    ["per", undefined],
    ["per", {}],
  ])("when %s gives %o", async (option, value) => {
    const { spend, shop } = await limited({ [option]: () => value });
    expect(await spend(1)).toMatchObject({
      decision: "REJECT",
      reasons: [{ code: "rule_error", name: "daily" }],
    });
    expect(shop.calls).toBe(0);
  });
});

test("an actual that was read before the effect landed does not free the budget", async () => {
  const actual = (_, observed) => ({ daily: observed.refundedCents });
  const { spend, remaining, shop, ana } = await limited({}, { effect: { actual } });
  shop.behave = () => Promise.reject(new Error("timeout"));
  await ana.resolve((await spend(600)).attemptId, { applied: true });
  expect(await remaining()).toBe(400);
});

test("spending under a name that no limit has gives a warning", async () => {
  const { spend, shop } = await limited();
  shop.behave = (attempt) => attempt.spend({ dayly: 5 });
  expect((await spend(1)).warnings).toEqual([expect.stringContaining('Did you mean "daily"')]);
});

test("a model that could ask for less is not told never to retry", async () => {
  const { message } = toToolResult(await (await limited({ window: undefined })).spend(1001));
  expect(message).toMatch(/at most 1000 would fit now\. Ask the user whether less will do\.$/);
});
