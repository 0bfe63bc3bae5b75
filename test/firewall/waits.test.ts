// Nothing waits for ever, and calls on one target take turns.
import { describe, expect, test, vi } from "vitest";
import { codes, gate, openShop } from "../support/shop.js";

const args = { orderId: "A1", cents: 900 };
const never = () => new Promise(() => {});

describe("a read that hangs", () => {
  test("blocks its call after readTimeoutMs", async () => {
    const { refundOrder, shop } = await openShop({ readTimeoutMs: 20 });
    shop.onRead = never;
    expect(await refundOrder(args)).toMatchObject({
      reasons: [{ code: "read_failed", message: expect.stringContaining("readTimeoutMs") }],
    });
    expect(shop.calls).toBe(0);
  });

  test("is ended by the caller's signal", async () => {
    const { refundOrder, shop } = await openShop({ readTimeoutMs: 600_000 });
    const caller = new AbortController();
    shop.onRead = () => {
      caller.abort();
      return never();
    };
    expect(codes(await refundOrder(args, { signal: caller.signal }))).toEqual(["aborted"]);
  });

  test("does not keep reconcile from another tenant", async () => {
    const { refundOrder, shop, firewall } = await openShop({ readTimeoutMs: 600_000 });
    shop.behave = () => Promise.reject(new Error("The line was cut."));
    for (const scope of ["a", "b"]) await refundOrder(args, { scope });
    shop.apply({ order: "A1", cents: 900 });
    const readOfB = gate();
    shop.onRead = (_, { context }) => (context.scope === "a" ? readOfB.promise : readOfB.open());
    expect(await firewall.reconcile()).toMatchObject([{ status: "verified" }, { status: "verified" }]);
  });
});

describe("an onEvent that hangs", () => {
  test("holds a call for onEventTimeoutMs, and is reported", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const { refundOrder } = await openShop({ onEvent: never, onEventTimeoutMs: 20 });
    expect((await refundOrder(args)).status).toBe("verified");
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('"claimed"'), "SpragWarning");
  });

  test("is not waited for once the caller aborts, and its target is free again", async () => {
    const caller = new AbortController();
    const onEvent = () => {
      if (caller.signal.aborted) return undefined;
      caller.abort();
      return never();
    };
    const { refundOrder, shop } = await openShop({ onEvent, onEventTimeoutMs: 600_000 });
    expect((await refundOrder(args, { signal: caller.signal })).status).toBe("failed");
    expect((await refundOrder(args)).status).toBe("verified");
    expect(shop.calls).toBe(1);
  });
});

test("calls on one target run in the order in which they came, with two reads each", async () => {
  const { refundOrder, shop } = await openShop();
  let reads = 0;
  shop.onRead = () => reads++;
  const amounts = Array.from({ length: 200 }, (_, index) => index + 1);
  const outcomes = await Promise.all(amounts.map((cents) => refundOrder({ orderId: "A1", cents })));
  expect(outcomes.filter(({ status }) => status !== "verified")).toEqual([]);
  expect(shop.refunds.map(({ cents }) => cents)).toEqual(amounts);
  expect(reads).toBe(400);
});
