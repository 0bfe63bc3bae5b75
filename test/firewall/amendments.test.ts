import { defineEffect, field, generateSigningKey, governed, owner, toToolResult, verifyReceipt } from "sprag";
import { verifyAnswer, verifyAuthority } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { json } from "../cli/command.js";
import { approve, codes, DAY, deny, HOUR } from "../support/shop.js";
import { all, open, sqlOn } from "../support/stores.js";
import { publicOf } from "./signed-shop.js";
import { amend, decline, large, largeRefunds, openDesk, refusal } from "./support-desk.js";

const less = { ...large, cents: 40_000 };

describe("an amendment", () => {
  test("denies the original, tells the model what to call, and serves one attempt through any tool", async () => {
    const { refundOrder, issueCredit, ana, shop } = await openDesk();
    const asked = await refundOrder(large);
    expect(await amend(ana, asked, { cents: 40_000 }, { reason: "Half of it." })).toMatchObject({
      status: "approved",
    });
    expect(toToolResult(await refundOrder(large))).toMatchObject({
      message: expect.stringContaining("Half of it."),
      next: "call_with",
      suggested: less,
    });
    expect((await issueCredit({ ref: "A1", dollars: 400 })).status).toBe("verified");
    expect((await refundOrder(less)).replayed).toBe(true);
    expect(toToolResult(await refundOrder(large))).toMatchObject({
      next: "stop_and_ask",
      message: expect.stringContaining("has been made"),
    });
    expect(shop.refunds).toEqual([{ order: "A1", cents: 40_000 }]);
  });

  test("goes on under the original's key, and can be given by a process with no code", async () => {
    const { refundOrder, ledger, clock } = await openDesk();
    const asked = await refundOrder(large, { key: "k" });
    const ana = owner(await open({ ...ledger, now: clock.now }), "ana");
    await expect(amend(ana, asked, { cents: "40000" })).rejects.toMatchObject(
      refusal("invalid_argument", "in the form"),
    );
    await amend(ana, asked, { cents: 40_000 });
    expect((await refundOrder(less, { key: "k" })).status).toBe("verified");
    expect((await refundOrder(less, { key: "k" })).replayed).toBe(true);
  });

  test("that is amended in turn suggests the last, and goes back only once the denial is lifted", async () => {
    const { refundOrder, ana, bob, shop } = await openDesk();
    const first = await amend(ana, await refundOrder(large), { cents: 40_000 });
    const request = await amend(bob, { request: first }, { cents: 30_000 }, { reason: "A third." });
    expect(toToolResult(await refundOrder(large))).toMatchObject({
      message: expect.stringContaining("bob amended this: A third."),
      next: "call_with",
      suggested: { ...large, cents: 30_000 },
    });
    const back = () => amend(ana, { request }, { cents: 90_000 });
    const [{ id }] = await ana.denials();
    await expect(back()).rejects.toMatchObject(refusal("invalid_argument", `Lift the denial ${id}`));
    await ana.lift(id);
    await back();
    await refundOrder(large);
    expect(shop.refunds).toEqual([{ order: "A1", cents: 90_000 }]);
  });

  test("that is amended in turn still suggests the last after the denial between is lifted", async () => {
    const { refundOrder, ana, bob, shop } = await openDesk();
    const first = await amend(ana, await refundOrder(large), { cents: 40_000 });
    await amend(bob, { request: first }, { cents: 30_000 }, { reason: "A third." });
    await ana.lift((await ana.denials()).find(({ requestId }) => requestId === first.id).id);
    const told = toToolResult(await refundOrder(large));
    expect(told).toMatchObject({
      message: expect.stringContaining("bob amended this: A third."),
      next: "call_with",
      suggested: { ...large, cents: 30_000 },
    });
    await refundOrder(told.suggested);
    expect(shop.refunds).toEqual([{ order: "A1", cents: 30_000 }]);
  });

  test("covers nothing else: another amount, mission or server", async () => {
    const { refundOrder, ana, firewall, refund, shop } = await openDesk();
    await amend(ana, await refundOrder(large), { cents: 40_000 });
    const remote = governed(
      firewall,
      { tool: "refund_order", server: "production", effect: refund },
      shop.apply,
    );
    for (const outcome of [
      await refundOrder({ ...large, cents: 40_001 }),
      await refundOrder(less, { mission: "another" }),
      await remote({ order: "A1", cents: 40_000 }),
    ])
      expect(outcome.status).toBe("pending");
    expect(shop.refunds).toEqual([]);
  });

  test("needs the original's quorum, even where a rule would allow the amended effect", async () => {
    const { refundOrder, ana, bob, carl } = await openDesk({ rules: [{ ...largeRefunds, quorum: 2 }] });
    const asked = await refundOrder(large);
    await expect(amend(carl, asked, { cents: 1 })).rejects.toMatchObject(refusal("not_an_approver"));
    const request = await amend(ana, asked, { cents: 1 });
    expect((await refundOrder({ ...large, cents: 1 })).request.id).toBe(request.id);
    await approve(bob, { request });
    expect((await refundOrder({ ...large, cents: 1 })).status).toBe("verified");
  });

  test("needs the amended effect's approvers too, and meets every other check", async () => {
    const huge = {
      name: "huge",
      effect: "*",
      action: "ask",
      when: ({ params }) => params.cents > 100_000,
      approvers: ["lena"],
    };
    const limits = [{ name: "daily", effect: "*", max: 200_000, amount: ({ params }) => params.cents }];
    const { refundOrder, ana, lena } = await openDesk({ rules: [largeRefunds, huge], policy: { limits } });
    const request = await amend(ana, await refundOrder(large), { cents: 150_000 });
    expect((await refundOrder.resume(request.id)).request).toMatchObject({
      id: request.id,
      status: "pending",
    });
    await approve(lena, { request });
    expect((await refundOrder.resume(request.id)).status).toBe("verified");
    const second = await amend(ana, await refundOrder({ orderId: "B2", cents: 20_000 }), { cents: 60_000 });
    expect(codes(await refundOrder.resume(second.id))).toEqual(["limit"]);
  });

  test("is parsed by its definition, and is not blocked by the denial of an interval around it", async () => {
    const book = defineEffect({
      type: "room.book",
      params: z.object({ during: field.interval() }),
      describe: ({ during }) => `Until ${during.end}`,
    });
    const firewall = await open({ effects: [book] });
    const tool = governed(firewall, { tool: "book", effect: book }, () => "booked");
    const asked = await tool({ during: { start: "2027-01-05T10:00Z", end: "2027-01-05T12:00Z" } });
    const during = { start: "2027-01-05T11:00+01:00", end: "2027-01-05T11:00Z" };
    expect((await amend(owner(firewall, "ana"), asked, { during })).description).toBe(
      "Until 2027-01-05T11:00:00.000Z",
    );
    expect((await tool({ during })).status).toBe("unverified");
  });

  test("at the very time of an escalation does not escalate again", async () => {
    const { refundOrder, lena, clock, firewall } = await openDesk();
    const asked = await refundOrder(large);
    clock.advance(HOUR / 2);
    await amend(lena, asked, { cents: 40_000 });
    await firewall.reconcile();
    const escalated = (await all(firewall.history())).filter(({ type }) => type === "escalated");
    expect(escalated).toMatchObject([{ requestId: asked.request.id }]);
  });

  test("does not wear an owner down, and a denial of the original ends it", async () => {
    const { refundOrder, ana } = await openDesk();
    for (const cents of [90_000, 80_000, 70_000]) {
      const asked = await refundOrder({ ...large, cents });
      await amend(ana, asked, { cents: cents / 2 });
      if (cents === 70_000) await deny(ana, asked);
    }
    expect((await refundOrder({ ...large, cents: 35_000 })).status).toBe("pending");
  });

  test.each([
    ["denied", ({ bob }, asked) => deny(bob, asked)],
    ["withdrawn", ({ firewall }, { request }) => firewall.withdraw(request.id)],
  ])("of an amendment does not run once the first request is %s", async (_, end) => {
    const desk = await openDesk();
    const { refundOrder, ana, firewall, shop } = desk;
    const asked = await refundOrder(large);
    const request = await amend(ana, asked, { cents: 50_000 });
    const last = await amend(ana, { request }, { cents: 40_000 });
    await end(desk, asked);
    await end(desk, asked);
    expect((await ana.request(last.id)).status).toBe("withdrawn");
    expect([await firewall.runApproved({ tools: [refundOrder] }), shop.calls]).toEqual([[], 0]);
  });

  test.each([
    [{}, "names no param"],
    [{ cent: 1 }, 'Did you mean "cents"'],
    [{ cents: 90_000 }, "changes nothing"],
    [{ cents: -1 }, "is not valid"],
  ])("of %j is refused, and changes nothing", async (params, text) => {
    const { refundOrder, ana } = await openDesk();
    const asked = await refundOrder(large);
    await expect(amend(ana, asked, params)).rejects.toMatchObject(refusal("invalid_argument", text));
    expect(await ana.pending()).toEqual([asked.request]);
  });
});

describe("a decline", () => {
  test("leaves no denial, however often it is given, and the effect then needs an owner whatever the rules say", async () => {
    const { refundOrder, carl, ana, worker, clock } = await openDesk();
    for (let round = 0; round < 3; round++) await decline(carl, await refundOrder(large));
    expect(await ana.denials()).toEqual([]);
    expect((await refundOrder({ ...large, cents: 1 })).status).toBe("verified");
    await ana.grant({ effect: "*", maxUses: 1, until: clock.now() + DAY });
    const asked = await (await worker({ policy: { default: "allow" } })).refundOrder(large);
    expect(codes(asked)).toEqual(["declined"]);
    await expect(approve(carl, asked)).rejects.toMatchObject(refusal("not_an_approver"));
    await approve(ana, asked);
    expect((await refundOrder(large)).status).toBe("verified");
  });

  test("reaches the call that asked, whether it waits, is resumed or is made again under its id", async () => {
    const { refundOrder, ana } = await openDesk();
    const waiting = refundOrder(large, { waitMs: HOUR });
    await expect.poll(() => ana.pending()).toHaveLength(1);
    await decline(ana, { request: (await ana.pending())[0] });
    const asked = await refundOrder({ ...large, orderId: "B2" }, { callId: "c" });
    await decline(ana, asked);
    for (const outcome of [
      await waiting,
      await refundOrder.resume(asked.request.id),
      await refundOrder({ ...large, orderId: "B2" }, { callId: "c" }),
    ])
      expect(toToolResult(outcome)).toMatchObject({
        blocked_by: "declined",
        message: expect.stringContaining("Not this one."),
      });
    expect(await ana.pending()).toEqual([]);
  });
});

test.each([
  ["denial", ({ ana }, asked) => deny(ana, asked)],
  ["withdrawal", ({ firewall }, asked) => firewall.withdraw(asked.request.id)],
])(
  "a %s of an amended request ends its amendment, whatever the row of the first denial says",
  async (_, end) => {
    const desk = await openDesk();
    const { refundOrder, ana, ledger, shop } = desk;
    const asked = await refundOrder(large);
    await amend(ana, asked, { cents: 40_000 });
    await sqlOn(ledger.store, "update denials set lifted = 1");
    await end(desk, asked);
    expect([(await refundOrder(less)).status, shop.calls]).toEqual(["pending", 0]);
  },
);

test.each([
  ["denial", ({ ana }, asked) => deny(ana, asked)],
  ["withdrawal", ({ firewall }, asked) => firewall.withdraw(asked.request.id)],
])("a %s of an amended request ends its last amendment, after every denial was lifted", async (_, end) => {
  const desk = await openDesk();
  const { refundOrder, ana } = desk;
  const asked = await refundOrder(large);
  const first = await amend(ana, asked, { cents: 40_000 });
  const last = await amend(ana, { request: first }, { cents: 30_000 });
  for (const { id } of await ana.denials()) await ana.lift(id);
  await end(desk, asked);
  expect((await ana.request(last.id)).status).toBe("withdrawn");
});

test("signed owners sign a decline, an amendment and a review, and a verifier can check each", async () => {
  const keys = Object.fromEntries(["ana", "bob", "lena"].map((name) => [name, generateSigningKey()]));
  const owners = Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, publicOf(key)]));
  const { refundOrder, ana, lena, firewall, ledger, clock } = await openDesk({ owners, keys });
  await expect(decline(owner(firewall, "ana"), await refundOrder(large))).rejects.toMatchObject(
    refusal("owner_unverified"),
  );
  await decline(ana, await refundOrder(large));
  await amend(ana, await refundOrder(large), { cents: 40_000 });
  const claims = await verifyReceipt((await refundOrder(less)).receipt, {
    keys: await firewall.publicKeys(),
  });
  expect(await verifyAuthority(claims, { owners, quorum: 1 })).toMatchObject([{ owner: "ana" }]);
  const { request } = await refundOrder({ ...large, orderId: "B2" });
  clock.advance(DAY);
  await lena.review(request.id, { note: "The customer left." });

  const signed = (await all(firewall.history())).filter((event) => event.signed);
  const answers = await Promise.all(signed.map((event) => verifyAnswer(event.signed, { owners })));
  expect(answers.map(({ action }) => action)).toEqual(["decline", "deny", "approve", "amend", "review"]);
  expect(await json("doctor", "--store", ledger.store)).toMatchObject({ sound: true });
});
