// Requests that run out, and all else that a person must look at.
import { defineEffect, governed, owner, toToolResult } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, DAY, HOUR, manualClock, openShop } from "../support/shop.js";
import { all, open } from "../support/stores.js";
import { amend, decline, large, MINUTE, openDesk, refusal } from "./support-desk.js";

const kinds = async (firewall, filter) => (await firewall.attention(filter)).map(({ kind }) => kind);
const types = async (firewall) => (await all(firewall.history())).map(({ type }) => type);

describe("a request", () => {
  test("expires with no process running, takes no answer then, and is asked anew", async () => {
    const { refundOrder, ana, clock, firewall } = await openDesk();
    const asked = await refundOrder(large, { key: "k" });
    clock.advance(4 * HOUR - 1);
    expect(await ana.pending()).toHaveLength(1);
    clock.advance(1);
    expect([await ana.pending(), (await ana.request(asked.request.id)).status]).toEqual([[], "expired"]);
    for (const answer of [
      approve(ana, asked),
      decline(ana, asked),
      amend(ana, asked, { cents: 1 }),
      firewall.withdraw(asked.request.id),
    ].map((one) => one.catch((error) => error)))
      expect(await answer).toMatchObject(refusal("request_closed", "has expired"));
    expect(await kinds(firewall)).toEqual(["expired"]);

    expect((await refundOrder(large, { key: "k" })).request.id).not.toBe(asked.request.id);
    expect(await kinds(firewall)).toEqual([]);
    expect(await types(firewall)).toEqual(["requested", "expired", "requested"]);
  });

  test("still waits for a reader whose clock is behind, unless by more than its own length", async () => {
    const { refundOrder, ana, clock } = await openDesk();
    await refundOrder(large);
    clock.advance(-HOUR);
    expect(await ana.pending()).toHaveLength(1);
    clock.advance(-DAY);
    expect(await ana.pending()).toEqual([]);
  });

  test("waits a week unless the policy says otherwise", async () => {
    for (const [requestTtl, ms] of [
      [undefined, 7 * DAY],
      ["1h", HOUR],
    ]) {
      const { refundOrder, clock } = await openShop({ policy: { requestTtl } });
      expect((await refundOrder(large)).request.expiresAt).toBe(clock.now() + ms);
    }
  });

  test("has its escalation, expiry and lapse written once, by reconcile", async () => {
    const { refundOrder, ana, lena, clock, firewall } = await openDesk();
    await refundOrder(large);
    await approve(ana, await refundOrder({ ...large, orderId: "B2" }));
    for (const ms of [HOUR, 0, DAY, 0]) {
      clock.advance(ms);
      await firewall.reconcile();
    }
    expect((await types(firewall)).slice(3)).toEqual(["escalated", "expired", "lapsed"]);
    const entries = await firewall.attention();
    expect(entries).toMatchObject([
      { kind: "expired" },
      { kind: "lapsed", effect: { params: { order: "B2" } } },
    ]);
    for (const { id } of [...entries, ...entries]) await lena.review(id, { note: "Seen." });
    expect([await kinds(firewall), (await types(firewall)).slice(6)]).toEqual([[], ["reviewed", "reviewed"]]);
  });

  test("that was approved in time may run after it would have expired", async () => {
    const { refundOrder, ana, clock } = await openDesk();
    await approve(ana, await refundOrder(large));
    clock.advance(5 * HOUR);
    expect((await refundOrder(large)).status).toBe("verified");
  });

  test("that its host withdraws loses its approval", async () => {
    const { refundOrder, ana, firewall } = await openDesk();
    const asked = await refundOrder(large);
    await approve(ana, asked);
    await expect(firewall.withdraw(asked.request.id, { scope: "other" })).rejects.toMatchObject(
      refusal("not_found"),
    );
    for (let twice = 0; twice < 2; twice++) await firewall.withdraw(asked.request.id);
    expect(await firewall.runApproved({ tools: [refundOrder] })).toEqual([]);
    expect((await refundOrder(large)).status).toBe("pending");
    expect(await types(firewall)).toEqual(["requested", "approved", "withdrawn", "requested"]);
  });
});

describe("describe", () => {
  test("gives a request its sentence, which the digest covers", async () => {
    const effect = {
      describe: ({ cents }, before) => `Refund ${cents}, after ${before.refundedCents}`,
      expect: () => ({ paid: true }),
    };
    const { refundOrder, ana, shop } = await openShop({ effect });
    const asked = await refundOrder(large);
    expect(asked.request.description).toBe("Refund 90000, after 0");
    await approve(ana, asked);
    shop.apply({ order: "A1", cents: 5 });
    expect((await refundOrder(large)).request.description).toBe("Refund 90000, after 5");
  });

  test("cannot quote a secret, and blocks the call if it fails", async () => {
    const secret = { secret: ["order"], target: undefined, describe: ({ order }) => order };
    const { refundOrder } = await openShop({ effect: secret, secretKey: "k".repeat(32) });
    expect((await refundOrder(large)).request.description).toMatch(/^hmac:/);
    for (const describe of [() => undefined, async () => "late", () => JSON.parse("{")])
      expect(codes(await (await openShop({ effect: { describe } })).refundOrder(large))).toEqual([
        "invalid_effect",
      ]);
  });
});

describe("a state that must be consumed in time", () => {
  async function openAgency(step = {}) {
    const [charge, book] = ["card.charge", "trip.book"].map((type) =>
      defineEffect({ type, params: z.object({ n: z.number() }) }),
    );
    const clock = manualClock();
    const policy = {
      default: "allow",
      states: { paid: { per: "mission", consumeWithin: "15m" } },
      steps: [
        { effect: charge, establishes: ["paid"], trustReply: true },
        { effect: book, consumes: ["paid"], ...step },
      ],
    };
    const firewall = await open({ effects: [charge, book], policy, now: clock.now });
    const tools = [charge, book].map((effect) =>
      governed(firewall, { tool: effect.type, effect }, () => "done"),
    );
    return { firewall, clock, charge: tools[0], book: tools[1], ana: owner(firewall, "ana") };
  }

  test("needs attention from then until it is", async () => {
    const { firewall, clock, charge, book } = await openAgency();
    const { attemptId } = await charge({ n: 1 });
    clock.advance(15 * MINUTE - 1);
    expect(await kinds(firewall)).toEqual([]);
    clock.advance(1);
    expect(await firewall.attention({ allScopes: true })).toMatchObject([
      { kind: "unconsumed", name: "paid", attemptId },
    ]);
    await book({ n: 1 });
    expect(await kinds(firewall)).toEqual([]);
  });

  test("is counted for each charge", async () => {
    const { firewall, clock, charge, book, ana } = await openAgency();
    const { attemptId } = await charge({ n: 1 });
    await charge({ n: 2 });
    await book({ n: 1 });
    clock.advance(HOUR);
    expect(await firewall.attention()).toMatchObject([{ id: attemptId }]);
    await ana.review(attemptId, { note: "Refunded by hand." });
    expect(await kinds(firewall)).toEqual([]);
  });

  test("that is not keeps its mission from closing as verified", async () => {
    const states = { refunded: { per: "mission", consumeWithin: "15m" } };
    const steps = [
      { effect: "payment.refund", establishes: ["refunded"] },
      { effect: "mail.send", consumes: ["refunded"] },
    ];
    const effects = [defineEffect({ type: "mail.send", params: z.object({}) })];
    const { refundOrder, ana, clock } = await openShop({
      effects,
      policy: { default: "allow", states, steps },
    });
    await refundOrder(large);
    clock.advance(HOUR);
    await expect(ana.closeMission("default", { requireVerified: true })).rejects.toMatchObject(
      refusal("mission_unverified", '"refunded"'),
    );
  });

  test("a step's message is all that the model is told", async () => {
    const { book } = await openAgency({ message: "This is not your trip." });
    expect(toToolResult(await book({ n: 1 }))).toEqual({
      status: "blocked",
      message: "Blocked, and nothing ran. This is not your trip.",
      blocked_by: "precondition",
      attempts: 1,
    });
  });
});

test("a limit's message takes the place of its figures", async () => {
  const limits = [
    { name: "daily", effect: "*", max: 100, amount: ({ params }) => params.cents, message: "No more today." },
  ];
  const { refundOrder } = await openShop({ policy: { default: "allow", limits } });
  expect(toToolResult(await refundOrder(large)).message).toBe("Blocked, and nothing ran. No more today.");
});

test("attention lists unknown attempts, mismatches and open breakers, in one scope or in all", async () => {
  const breakers = [{ name: "shop", effect: "*", failures: 1, coolDown: "1s", per: "actor" }];
  const { refundOrder, shop, firewall, ledger, clock } = await openShop({
    policy: { default: "allow", breakers },
  });
  shop.behave = () => Promise.reject(new Error("The line was cut."));
  await refundOrder(large, { scope: "a" });
  clock.advance(1);
  shop.behave = () => "done";
  await refundOrder(large, { scope: "b" });
  const elsewhere = await open({ ...ledger, now: clock.now });
  expect(await kinds(elsewhere)).toEqual([]);
  expect(await kinds(elsewhere, { allScopes: true })).toEqual(["unknown", "breaker", "mismatch", "breaker"]);
  for (const { id } of await firewall.attention({ scope: "b" }))
    await owner(firewall, "ana", { scope: "b" }).review(id, { note: "Seen." });
  expect(await kinds(elsewhere, { allScopes: true })).toEqual(["unknown", "breaker"]);
  await expect(firewall.attention({ scope: "a", allScopes: true })).rejects.toMatchObject(
    refusal("invalid_argument"),
  );
});
