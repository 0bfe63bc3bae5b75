import { defineEffect, governed, NotApplied, toToolResult, verifyReceipt } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, gate, HOUR, openShop } from "../support/shop.js";
import { all, open } from "../support/stores.js";

const args = { orderId: "A1", cents: 900 };

describe("the same operation again", () => {
  test("a retry with the same key refunds once, and reads nothing", async () => {
    const { refundOrder, shop } = await openShop();
    const first = await refundOrder(args, { key: "k1" });
    shop.onRead = () => expect.unreachable();
    expect(first).toMatchObject({ status: "verified", replayed: false, result: { id: "re_1" } });
    expect(await refundOrder(args, { key: "k1" })).toEqual({ ...first, replayed: true });
    expect(shop.refunds).toHaveLength(1);
  });

  test.each([
    ["a new call id", (shop) => shop.refundOrder(args, { callId: "c2" })],
    ["no key", (shop) => shop.refundOrder(args)],
    ["another tool and actor", (shop) => shop.issueCredit({ ref: "A1", dollars: 9 }, { actor: "subagent" })],
    ["a restart", async (shop) => (await shop.worker()).refundOrder(args)],
  ])("a task retried from the top under %s replays", async (_, retry) => {
    const desk = await openShop();
    const first = await desk.refundOrder(args, { key: "k1" });
    expect(await retry(desk)).toEqual({ ...first, replayed: true });
    expect(desk.shop.refunds).toHaveLength(1);
  });

  test("a key that was answered by a replay keeps that answer after the target moves on", async () => {
    const { refundOrder, shop } = await openShop();
    const first = await refundOrder(args);
    await refundOrder(args, { key: "k2" });
    await refundOrder({ ...args, cents: 1 });
    expect(await refundOrder(args, { key: "k2" })).toMatchObject({
      attemptId: first.attemptId,
      replayed: true,
    });
    expect(shop.refunds).toHaveLength(2);
  });

  test("when a batch is resumed, finished neighbours replay by key even with onRepeat run", async () => {
    const { refundOrder, ana, shop } = await openShop({ effect: { onRepeat: "run" } });
    const batch = () =>
      Promise.all([
        refundOrder(args, { key: "call-1" }),
        refundOrder({ orderId: "B2", cents: 9000 }, { key: "call-2" }),
      ]);
    const [, paused] = await batch();
    await approve(ana, paused);
    expect(await batch()).toMatchObject([
      { status: "verified", replayed: true },
      { status: "verified", replayed: false },
    ]);
    expect(shop.refunds).toHaveLength(2);
    expect(await refundOrder(args, { key: "call-3" })).toMatchObject({ status: "verified", replayed: false });
  });

  test.each([900, 9000])(
    "one call id for two different calls is a key conflict (first: %i)",
    async (cents) => {
      const { refundOrder, shop } = await openShop();
      await refundOrder({ orderId: "A1", cents }, { key: "call_1" });
      const second = await refundOrder({ orderId: "B2", cents: 100 }, { key: "call_1" });
      expect(second).toMatchObject({
        status: "blocked",
        decision: "REJECT",
        reasons: [{ code: "key_conflict" }],
      });
      expect(shop.order("B2").refundedCents).toBe(0);
    },
  );

  test("a key made of the call id and the fingerprint lets both calls run", async () => {
    const { refundOrder, refund, shop } = await openShop();
    for (const orderId of ["A1", "B2", "A1"]) {
      await refundOrder(
        { orderId, cents: 5 },
        { key: `call_1:${refund({ order: orderId, cents: 5 }).fingerprint}` },
      );
    }
    expect(shop.refunds.map(({ order }) => order)).toEqual(["A1", "B2"]);
  });

  test("keys and replays stay inside their mission and scope", async () => {
    const { refundOrder, shop } = await openShop();
    for (const context of [{}, { mission: "other" }, { scope: "other" }]) {
      expect(await refundOrder(args, { ...context, key: "k" })).toMatchObject({
        status: "verified",
        replayed: false,
      });
    }
    expect(shop.refunds).toHaveLength(3);
  });

  test("a failed attempt never replays, and its retry has a new idempotency key and a higher fence", async () => {
    const { refundOrder, shop } = await openShop();
    const seen = [];
    shop.behave = (attempt) => {
      if (seen.push(attempt) === 1) throw new NotApplied("Declined.");
      return shop.apply(attempt.params);
    };
    expect(await refundOrder(args, { key: "k" })).toMatchObject({ status: "failed", error: "Declined." });
    expect(await refundOrder(args, { key: "k" })).toMatchObject({ status: "verified", replayed: false });
    expect(await refundOrder(args, { key: "k" })).toMatchObject({ attemptId: seen[1].id, replayed: true });
    expect(seen[1].idempotencyKey).not.toBe(seen[0].idempotencyKey);
    expect(seen[1].fence).toBeGreaterThan(seen[0].fence);
  });
});

describe("a repeat that may be a second operation goes to an owner", () => {
  test.each([
    ["another effect has acted on the target", ({ refundOrder }) => refundOrder({ ...args, cents: 1 })],
    ["the target no longer shows it", ({ shop }) => shop.refunds.pop()],
  ])("when %s", async (_, disturb) => {
    const desk = await openShop();
    const first = await desk.refundOrder(args);
    await disturb(desk);
    const repeat = await desk.refundOrder(args);
    expect(repeat.request).toMatchObject({
      reasons: [{ code: "repeat", attemptId: first.attemptId }],
      earlier: [{ attemptId: first.attemptId, status: "verified" }],
    });
    await approve(desk.ana, repeat);
    expect(await desk.refundOrder(args)).toMatchObject({ status: "verified", replayed: false });
  });

  test("even when the state has come back: book, cancel, book", async () => {
    const seat = { taken: false };
    const set = defineEffect({
      type: "seat.set",
      params: z.object({ taken: z.boolean() }),
      target: () => "seat/1",
      read: () => seat,
      expect: (params) => params,
    });
    const firewall = await open({ effects: [set], policy: { default: "allow" } });
    const tool = governed(firewall, { tool: "set", effect: set }, (params) => Object.assign(seat, params));
    await tool({ taken: true });
    await tool({ taken: false });
    seat.taken = true;
    expect(codes(await tool({ taken: true }))).toEqual(["repeat"]);
  });

  test("when the first ended mismatch, or could not be confirmed", async () => {
    const { refundOrder, shop } = await openShop();
    shop.behave = () => "ok";
    expect((await refundOrder(args)).status).toBe("mismatch");
    expect(codes(await refundOrder(args))).toEqual(["repeat"]);

    shop.behave = (attempt) => {
      shop.onRead = () => Promise.reject(new Error("The shop is down."));
      return shop.apply(attempt.params);
    };
    expect((await refundOrder({ ...args, orderId: "B2" })).status).toBe("unverified");
    shop.onRead = () => {};
    expect(codes(await refundOrder({ ...args, orderId: "B2" }))).toEqual(["repeat"]);
  });

  test("always with onRepeat ask, and no grant answers for the owner", async () => {
    const { refundOrder, ana, clock, shop } = await openShop({ spec: { onRepeat: "ask" } });
    await ana.grant({ effect: "*", maxUses: 9, until: clock.now() + HOUR });
    await refundOrder(args);
    expect(codes(await refundOrder(args))).toEqual(["repeat"]);
    expect(shop.refunds).toHaveLength(1);
  });

  test("but not when the only thing since is an attempt that failed", async () => {
    const { refundOrder, shop } = await openShop();
    await refundOrder(args);
    shop.behave = () => Promise.reject(new NotApplied("No."));
    await refundOrder({ ...args, cents: 1 });
    expect(await refundOrder(args)).toMatchObject({ status: "verified", replayed: true });
  });
});

describe("leases", () => {
  test("a tool that runs for many leases keeps its attempt, and a second worker does not start it", async () => {
    const { refundOrder, worker, shop, firewall } = await openShop({ now: undefined, leaseMs: 900 });
    const [started, finish] = [gate(), gate()];
    shop.behave = async (attempt) => {
      started.open();
      await finish.promise;
      return shop.apply(attempt.params);
    };
    const first = refundOrder(args);
    await started.promise;
    // The second worker's own wait is what lets three leases pass.
    const second = await worker({ busyWaitMs: 2700 });
    const busy = await second.refundOrder(args);
    expect(busy.status).toBe("in_progress");
    expect(toToolResult(busy).next).toBe("retry_later");
    expect(await firewall.reconcile()).toEqual([]);

    const waiting = second.refundOrder(args);
    finish.open();
    expect(await first).toMatchObject({ status: "verified", replayed: false, attemptId: busy.attemptId });
    expect(await waiting).toMatchObject({ status: "verified", replayed: true });
    expect(shop.calls).toBe(1);
  });

  /** Starts a refund whose worker goes silent inside the tool, and lets its lease lapse. */
  async function loseWorker(desk, { landed }) {
    const [started, wake] = [gate(), gate()];
    desk.shop.behave = async (attempt) => {
      if (landed) desk.shop.apply(attempt.params);
      started.open(attempt);
      return wake.promise;
    };
    const outcome = desk.refundOrder(args);
    const attempt = await started.promise;
    desk.shop.behave = ({ params }) => desk.shop.apply(params);
    desk.clock.advance(31_000);
    return { attempt, outcome, wake };
  }

  test("a lost worker's attempt is listed, and a retry verifies it by reading", async () => {
    const desk = await openShop();
    const { attempt } = await loseWorker(desk, { landed: true });
    const { refundOrder, ana } = await desk.worker();
    expect(await ana.unresolved()).toMatchObject([{ id: attempt.id, lost: true, tool: "refund_order" }]);
    expect(await refundOrder(args)).toMatchObject({
      status: "verified",
      attemptId: attempt.id,
      replayed: true,
    });
    expect(await ana.unresolved()).toEqual([]);
    expect(desk.shop.calls).toBe(1);
  });

  test("a lapsed lock never sends again what may still land, under any key", async () => {
    const desk = await openShop();
    const { attempt } = await loseWorker(desk, { landed: false });
    const { refundOrder, firewall } = await desk.worker();
    for (const key of [undefined, "new", "newer"]) {
      expect(await refundOrder(args, { key })).toMatchObject({ status: "unknown", attemptId: attempt.id });
      desk.clock.advance(100 * HOUR);
    }
    expect(desk.shop.calls).toBe(1);
    expect(await all(firewall.receipts())).toHaveLength(1);
  });

  test("a superseded worker changes no outcome, and gets no permit", async () => {
    const desk = await openShop();
    const { attempt, outcome, wake } = await loseWorker(desk, { landed: false });
    await desk.ana.resolve(attempt.id, { applied: false });
    await expect(attempt.permit()).rejects.toMatchObject({ code: "attempt_settled" });
    desk.shop.apply(attempt.params);
    wake.open({ id: "late" });

    expect(await outcome).toMatchObject({
      status: "failed",
      warnings: [expect.stringContaining("lost its lease")],
    });
    expect(await all(desk.firewall.receipts())).toHaveLength(1);
    expect((await all(desk.firewall.history())).at(-1)).toMatchObject({ type: "superseded", reply: "ok" });
  });

  test("a worker learns through its signal that it has lost its attempt", async () => {
    const desk = await openShop({ leaseMs: 60 });
    const aborted = gate();
    desk.shop.behave = async ({ signal }) => {
      signal.addEventListener("abort", () => aborted.open(signal.reason));
      // A renewal may slip in after the clock moves, so move it until the attempt is seen as lost.
      do desk.clock.advance(HOUR);
      while ((await desk.firewall.reconcile())[0]?.status !== "unknown");
      await aborted.promise;
    };
    expect((await desk.refundOrder(args)).status).toBe("unknown");
    expect(await aborted.promise).toMatchObject({ code: "attempt_settled" });
  });

  test("an owner cannot resolve an attempt under a live lease", async () => {
    const { refundOrder, shop, ana } = await openShop();
    shop.behave = async ({ id, params }) => {
      await expect(ana.resolve(id, { applied: false })).rejects.toMatchObject({ code: "attempt_live" });
      expect(await ana.unresolved()).toEqual([]);
      shop.apply(params);
    };
    const outcome = await refundOrder(args);
    expect(outcome.status).toBe("verified");
    expect(outcome.error).toBeUndefined();
  });
});

describe("an unknown attempt", () => {
  async function withUnknown(options) {
    const desk = await openShop(options);
    desk.shop.behave = () => Promise.reject(new Error("socket hang up"));
    const unknown = await desk.refundOrder(args);
    expect(unknown).toMatchObject({ status: "unknown", error: "socket hang up", replayed: false });
    desk.shop.behave = ({ params }) => desk.shop.apply(params);
    return { ...desk, unknown, land: () => desk.shop.apply({ order: "A1", cents: 900 }) };
  }

  test("ends by a later matching read in reconcile, with a receipt that names the one it supersedes", async () => {
    const { firewall, unknown, land, refundOrder } = await withUnknown();
    const { attemptId } = unknown;
    expect(await firewall.reconcile()).toEqual([{ scope: "default", attemptId, status: "unknown" }]);
    land();
    expect(await firewall.reconcile()).toEqual([{ scope: "default", attemptId, status: "verified" }]);
    const claims = await verifyReceipt((await refundOrder(args)).receipt, {
      keys: await firewall.publicKeys(),
    });
    expect(claims).toMatchObject({ attemptId, seq: 2, supersedes: claims.prev });
  });

  test("sends other effects on its target, and its fingerprint in another mission, to an owner", async () => {
    const { refundOrder, unknown } = await withUnknown({ effect: { onRepeat: "run" } });
    const asked = { request: { reasons: [{ code: "unresolved", attemptId: unknown.attemptId }] } };
    expect(await refundOrder({ ...args, cents: 1 })).toMatchObject(asked);
    expect(await refundOrder(args, { mission: "other" })).toMatchObject(asked);
    expect((await refundOrder(args)).status).toBe("unknown");
    expect((await refundOrder({ ...args, orderId: "B2" })).status).toBe("verified");
  });

  test("holds its fingerprint when it has no target", async () => {
    const { refundOrder } = await withUnknown({ effect: { target: undefined } });
    expect(codes(await refundOrder(args, { mission: "other" }))).toEqual(["unresolved"]);
  });

  test("is not settled by a state that another attempt may have caused", async () => {
    const { refundOrder, ana, firewall, shop } = await withUnknown();
    await approve(ana, await refundOrder(args, { mission: "other" }));
    expect((await refundOrder(args, { mission: "other" })).status).toBe("verified");
    expect(shop.order("A1").refundedCents).toBe(900);
    expect(await firewall.reconcile()).toMatchObject([{ status: "unknown" }]);
  });

  test("lands late, and its state does not verify the attempt that was claimed beside it", async () => {
    const { refundOrder, ana, firewall, shop, unknown, land } = await withUnknown();
    await approve(ana, await refundOrder(args, { mission: "other" }));
    shop.behave = () => Promise.reject(new Error("dropped"));
    const second = await refundOrder(args, { mission: "other" });
    land();
    await ana.resolve(unknown.attemptId, { applied: true });
    expect(await firewall.reconcile()).toMatchObject([{ attemptId: second.attemptId, status: "unknown" }]);
  });

  test("makes an approval that was given before it no answer", async () => {
    const { refundOrder, ana, shop } = await openShop();
    const large = { ...args, cents: 9000 };
    await approve(ana, await refundOrder(large));
    shop.behave = () => Promise.reject(new Error("timeout"));
    await refundOrder(args);
    expect(codes(await refundOrder(large))).toContain("unresolved");
    expect(shop.calls).toBe(1);
  });

  test("does not void an approval by being resolved after it", async () => {
    const { refundOrder, ana, unknown } = await withUnknown();
    await approve(ana, await refundOrder({ ...args, cents: 1 }));
    await ana.resolve(unknown.attemptId, { applied: false });
    const { receipt } = await refundOrder({ ...args, cents: 1 });
    expect(receipt).toBeDefined();
    expect(await ana.pending()).toEqual([]);
  });

  test.each([
    [true, "unverified", "pending"],
    [false, "failed", "verified"],
  ])("resolved with applied %s is %s, and a retry is %s", async (applied, status, retry) => {
    const { ana, unknown, firewall, refundOrder } = await withUnknown();
    const resolution = await ana.resolve(unknown.attemptId, { applied });
    const claims = await verifyReceipt(resolution.receipt, {
      keys: await firewall.publicKeys(),
      accept: [status],
    });
    expect(claims).toMatchObject({ status, resolvedBy: "ana" });
    expect(await ana.resolve(unknown.attemptId, { applied })).toEqual(resolution);
    await expect(ana.resolve(unknown.attemptId, { applied: !applied })).rejects.toMatchObject({
      code: "attempt_settled",
    });
    expect((await refundOrder(args)).status).toBe(retry);
  });

  describe("of an idempotent effect", () => {
    const idempotent = { effect: { idempotent: { forMs: HOUR } } };

    test("goes out again with the same key, expectation and reservation, and a higher fence", async () => {
      const limits = [{ name: "one", effect: "*", max: 1 }];
      const { refundOrder, shop, unknown, firewall } = await withUnknown({
        ...idempotent,
        policy: { default: "allow", limits },
      });
      const keys = await firewall.publicKeys();
      const first = await verifyReceipt(unknown.receipt, { keys, accept: ["unknown"] });
      shop.behave = ({ params, idempotencyKey }) => ({ ...shop.apply(params), idempotencyKey });
      const again = await refundOrder(args, { key: "another" });
      expect(again).toMatchObject({
        status: "verified",
        replayed: false,
        result: { idempotencyKey: unknown.attemptId },
      });
      const second = await verifyReceipt(again.receipt, { keys });
      expect(second.fence).toBeGreaterThan(first.fence);
      expect(second.states).toMatchObject({ before: first.states.before, expected: first.states.expected });
    });

    test("is not sent again for another tool, actor or arguments", async () => {
      const { refundOrder, issueCredit, shop } = await withUnknown(idempotent);
      expect((await issueCredit({ ref: "A1", dollars: 9 })).status).toBe("unknown");
      expect((await refundOrder(args, { actor: "other" })).status).toBe("unknown");
      expect((await refundOrder({ ...args, memo: "never approved" })).status).toBe("unknown");
      expect(shop.calls).toBe(1);
    });

    test("stays unknown when the second sending is refused, since the first may still land", async () => {
      const { refundOrder, shop } = await withUnknown(idempotent);
      shop.behave = () => Promise.reject(new NotApplied("Rate limited."));
      expect((await refundOrder(args)).status).toBe("unknown");
      expect(shop.calls).toBe(2);
    });

    test.each([
      ["its time is over", "expired", ({ clock }) => clock.advance(HOUR) && {}],
      ["a rule now denies it", "no longer allows", () => ({ policy: { default: "deny" } })],
      [
        "its target cannot be read",
        "could not be read",
        ({ shop }) => void Object.assign(shop, { onRead: () => Promise.reject(new Error("503")) }),
      ],
      ["a rule now asks", "needs an owner", () => ({ policy: { default: "ask" } })],
      [
        "an owner has denied it",
        "denied it",
        async ({ refundOrder, ana }) => {
          const { request } = await refundOrder({ ...args, cents: 1 });
          await ana.deny(request.id, { digest: request.digest, reason: "Stop.", cover: "target" });
        },
      ],
    ])("is not sent again when %s", async (_, why, change) => {
      const desk = await withUnknown(idempotent);
      const { refundOrder } = await desk.worker(await change(desk));
      expect(await refundOrder(args)).toMatchObject({
        status: "unknown",
        warnings: [expect.stringContaining(why)],
      });
      expect(desk.shop.calls).toBe(1);
    });
  });
});

test("a worker that is paused between its read and its claim reads again", async () => {
  const { refundOrder, worker, shop } = await openShop();
  const [reading, resume] = [gate(), gate()];
  shop.onRead = () => {
    shop.onRead = () => {};
    reading.open();
    return resume.promise;
  };
  const paused = refundOrder(args);
  await reading.promise;
  await (await worker()).refundOrder({ ...args, cents: 100 });
  resume.open();
  expect((await paused).status).toBe("verified");
  expect(shop.order("A1").refundedCents).toBe(1000);
});

test("attempts on one target take turns, and each sees the one before", async () => {
  const { refundOrder, shop } = await openShop({ busyWaitMs: 30_000 });
  const outcomes = await Promise.all(
    Array.from({ length: 20 }, (_, index) => refundOrder({ orderId: "A1", cents: index + 1 })),
  );
  expect(new Set(outcomes.map(({ status }) => status))).toEqual(new Set(["verified"]));
  expect(shop.order("A1").refundedCents).toBe(210);
});
