// A repeat replays only when it looks like a retry.
import { defineEffect, governed } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, DAY, HOUR, openShop } from "../support/shop.js";

const rent = { orderId: "A1", cents: 900 };
const lost = () => Promise.reject(new Error("timeout"));

describe("the same effect again", () => {
  test("replays within the window, and after it goes to an owner who is told of onRepeat", async () => {
    const { refundOrder, shop, clock, ana } = await openShop();
    await refundOrder(rent);
    clock.advance(HOUR - 1);
    expect(await refundOrder(rent)).toMatchObject({ status: "verified", replayed: true });
    clock.advance(1);
    const asked = await refundOrder(rent);
    expect(asked.request.reasons).toMatchObject([
      { code: "repeat", message: expect.stringContaining("onRepeat") },
    ]);
    await approve(ana, asked);
    expect(await refundOrder(rent)).toMatchObject({ status: "verified", replayed: false });
    expect(shop.calls).toBe(2);
  });

  test("has a window that counts from the attempt's end, and that the policy sets", async () => {
    const { refundOrder, shop, clock } = await openShop({
      policy: { default: "allow", retryWindow: "5m" },
      leaseMs: DAY,
    });
    shop.behave = ({ params }) => clock.advance(2 * HOUR) && shop.apply(params);
    await refundOrder(rent);
    expect((await refundOrder(rent)).replayed).toBe(true);
    clock.advance(300_000);
    expect(codes(await refundOrder(rent))).toEqual(["repeat"]);
  });

  test("goes to an owner under a second key, and replays for ever under a known one", async () => {
    const { refundOrder, shop, clock, ana } = await openShop();
    const january = await refundOrder(rent, { key: "january" });
    const february = await refundOrder(rent, { key: "february" });
    expect(codes(february)).toEqual(["repeat"]);
    await approve(ana, february);
    expect((await refundOrder(rent, { key: "february" })).replayed).toBe(false);
    clock.advance(400 * DAY);
    expect(await refundOrder(rent, { key: "january" })).toMatchObject({
      replayed: true,
      attemptId: january.attemptId,
    });
    expect(shop.calls).toBe(2);
  });

  test("gives an attempt with no key to the first key only", async () => {
    const { refundOrder } = await openShop();
    await refundOrder(rent);
    expect((await refundOrder(rent, { key: "january" })).replayed).toBe(true);
    expect(codes(await refundOrder(rent, { key: "february" }))).toEqual(["repeat"]);
  });

  test("runs under a second key where onRepeat says so", async () => {
    const { refundOrder, shop } = await openShop({ effect: { onRepeat: "run" } });
    for (const key of ["january", "february", "january"]) await refundOrder(rent, { key });
    expect(shop.calls).toBe(2);
  });

  test("does not tie a second key to an unknown attempt, or send it again for one", async () => {
    const { refundOrder, shop, ana } = await openShop({ effect: { idempotent: { forMs: DAY } } });
    shop.behave = lost;
    const { attemptId } = await refundOrder(rent, { key: "january" });
    expect((await refundOrder(rent, { key: "february" })).status).toBe("unknown");
    expect(shop.calls).toBe(1);
    await ana.resolve(attemptId, { applied: true });
    expect(codes(await refundOrder(rent, { key: "february" }))).toEqual(["repeat"]);
  });

  test.each([
    ["verified", undefined, "repeat"],
    ["unknown", lost, "unresolved"],
  ])("goes to an owner through another server, after one that is %s", async (status, behave, code) => {
    const { firewall, refund, shop } = await openShop();
    const on = (server) =>
      governed(firewall, { tool: "refund", server, effect: refund }, behave ?? shop.apply);
    expect((await on("staging")({ order: "A1", cents: 900 })).status).toBe(status);
    expect(codes(await on("production")({ order: "A1", cents: 900 }))).toEqual([code]);
  });

  test("that has asked an owner under its own key is not given an earlier call's outcome", async () => {
    const { refundOrder, shop, ana, worker, firewall, refund } = await openShop();
    await refundOrder(rent);
    const strict = await worker({ policy: {} });
    const twice = governed(strict.firewall, { tool: "refund", effect: refund, onRepeat: "run" }, shop.apply);
    const asked = await twice({ order: "A1", cents: 900 }, { key: "second" });
    await approve(ana, asked);
    const resume = () =>
      governed(firewall, { tool: "refund", effect: refund }, shop.apply).resume(asked.request.id);
    // Here a repeat is an owner's business, and the first request did not show the earlier attempt.
    const again = await resume();
    expect(codes(again)).toEqual(["repeat"]);
    await approve(ana, again);
    expect(await resume()).toMatchObject({ status: "verified", replayed: false });
  });
});

test("a call id that comes back after the window goes to an owner, even for an effect that may run again", async () => {
  const { refundOrder, shop, clock, ana } = await openShop({ effect: { onRepeat: "run" } });
  const call = () => refundOrder(rent, { callId: "call_0" });
  await call();
  expect((await call()).replayed).toBe(true);
  clock.advance(HOUR);
  const asked = await call();
  expect(codes(asked)).toEqual(["repeat"]);
  await approve(ana, asked);
  expect((await call()).replayed).toBe(false);
  expect((await call()).replayed).toBe(true);
  expect(shop.calls).toBe(2);
});

describe("a repeatable effect", () => {
  const effect = { repeatable: true };

  test.each([{}, { key: "k" }])(
    "runs again after an unknown attempt, which stays unknown, with %j",
    async (context) => {
      const { refundOrder, shop, ana } = await openShop({ effect });
      shop.behave = lost;
      const first = await refundOrder(rent, context);
      shop.behave = ({ params }) => shop.apply(params);
      expect(await refundOrder(rent, context)).toMatchObject({ status: "verified", replayed: false });
      expect((await refundOrder(rent, context)).replayed).toBe(true);
      expect((await ana.unresolved()).map(({ id }) => id)).toEqual([first.attemptId]);
      expect(codes(await refundOrder({ ...rent, cents: 1 }))).toEqual(["unresolved"]);
    },
  );

  test("needs a fresh approval", async () => {
    const { refundOrder, shop, ana } = await openShop({ effect, policy: {} });
    shop.behave = lost;
    await approve(ana, await refundOrder(rent));
    expect((await refundOrder(rent)).status).toBe("unknown");
    expect(codes(await refundOrder(rent))).toEqual(["default"]);
  });

  test("is not verified by a read alone while the first attempt may have made the change", async () => {
    const { refundOrder, shop } = await openShop({ effect });
    shop.behave = lost;
    await refundOrder(rent);
    shop.behave = ({ params }) => shop.apply(params) && lost();
    expect((await refundOrder(rent)).status).toBe("unknown");
  });

  test("must be a flag", () => {
    expect(() => defineEffect({ type: "a.b", params: z.object({}), repeatable: "yes" })).toThrow(
      "repeatable",
    );
  });
});

test("an attempt that a read confirms a month late is no reason to take February's call for its retry", async () => {
  const { refundOrder, shop, clock } = await openShop();
  shop.behave = () => Promise.reject(new Error("The line was cut."));
  await refundOrder(rent);
  shop.apply({ order: "A1", cents: 900 });
  clock.advance(31 * DAY);
  expect(codes(await refundOrder(rent))).toEqual(["repeat"]);
});

test("a call id that comes back under another key or actor is another call", async () => {
  const { refundOrder, shop } = await openShop({ effect: { onRepeat: "run" } });
  for (const context of [{ key: "a" }, { key: "b" }, { key: "b" }, { actor: "bob" }, { actor: "bob" }])
    await refundOrder(rent, { callId: "call_0", ...context });
  expect(shop.calls).toBe(3);
});

test("a repeatable effect's unknown attempts are not each read again by every call", async () => {
  const { refundOrder, shop } = await openShop({ effect: { repeatable: true } });
  shop.behave = () => Promise.reject(new Error("The line was cut."));
  for (let tries = 0; tries < 10; tries++) await refundOrder(rent);
  let reads = 0;
  shop.onRead = () => reads++;
  await refundOrder(rent);
  expect(reads).toBe(2);
});
