// Two workers on one ledger, with different versions of an effect or of the policy.
import fc from "fast-check";
import { defineEffect, governed, owner, verifyReceipt } from "sprag";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { approve, codes, deny, HOUR, manualClock, openShop } from "../support/shop.js";
import { all, freshStore, open } from "../support/stores.js";

/** A refund's definition, and how its tool's arguments become its params. */
function versionOf({ added, defaulted, renamed, respelled, lowered, dollars }) {
  const id = renamed ? "orderId" : "order";
  const definition = defineEffect({
    type: "payment.refund",
    params: z.object({
      [id]: lowered ? z.string().toLowerCase() : z.string(),
      amount: z.number(),
      ...(added && { currency: z.string() }),
      ...(defaulted && { channel: z.string().default(defaulted) }),
    }),
    target: (params) => (respelled ? `orders:${params[id].toLowerCase()}` : `order/${params[id]}`),
  });
  const effect = ({ order, cents }) =>
    definition({ [id]: order, amount: dollars ? cents / 100 : cents, ...(added && { currency: "usd" }) });
  return { definition, effect };
}

const versions = fc.record({
  added: fc.boolean(),
  defaulted: fc.constantFrom(undefined, "web", "app"),
  renamed: fc.boolean(),
  respelled: fc.boolean(),
  lowered: fc.boolean(),
  dollars: fc.boolean(),
});

/** Runs `check` on pairs of workers. Each pair has a scope of its own, and the refunds that were made in it. */
async function forPairs(policy, more, check) {
  const ledger = await freshStore();
  let runs = 0;
  const property = fc.asyncProperty(versions, versions, more, async (first, second, extra) => {
    const scope = `pair-${runs++}`;
    const made = [];
    const workers = [];
    for (const [index, version] of [first, second].entries()) {
      const { definition, effect } = versionOf(version);
      const firewall = await open({ ...ledger, effects: [definition], policy: policy[index] });
      const tool = governed(firewall, { tool: "refund", effect }, (args) => {
        made.push(args);
        if (extra.throws) throw new Error("The line was cut.");
      });
      const refund = (args, context = {}) => tool(args, { scope, ...context });
      workers.push({ firewall, refund, ana: owner(firewall, "ana", { scope }) });
    }
    await check(...workers, made, extra);
    for (const { firewall } of workers) await firewall.close();
  });
  await fc.assert(property, { seed: 15, numRuns: 60 });
}

const args = { order: "A1", cents: 4000 };
const allow = { default: "allow" };

describe("no pair of versions of an effect", () => {
  test("repeats an operation", () => {
    const context = fc.constantFrom({}, { key: "k" }, { callId: "c" });
    return forPairs(
      [allow, allow],
      fc.record({ context, throws: fc.boolean() }),
      async (before, after, made, { context }) => {
        await before.refund(args, context);
        const retry = await after.refund(args, context);
        expect(made).toEqual([args]);
        // A name says that it is a retry, so nobody has to be asked.
        if (context.key || context.callId) expect(retry.replayed).toBe(true);
        await after.refund({ ...args, order: "B2" });
        expect(made).toHaveLength(2);
      },
    );
  });

  test("escapes a denial through the same tool", () =>
    forPairs(
      [{ default: "ask" }, allow],
      fc.record({ cover: fc.constantFrom(undefined, "target"), everywhere: fc.boolean() }),
      async (before, after, made, denial) => {
        await deny(before.ana, await before.refund(args), denial);
        expect(codes(await after.refund(args))).toEqual(["denied"]);
        await after.refund({ ...args, cents: 3999 });
        if (denial.everywhere) await after.refund(args, { mission: "another" });
        expect(made).toEqual([]);
      },
    ));
});

test("an owner who approves the same words under a new definition has them run once more", async () => {
  const ledger = await freshStore();
  const made = [];
  async function worker(version) {
    const { definition, effect } = versionOf(version);
    const firewall = await open({ ...ledger, effects: [definition], policy: allow });
    return {
      firewall,
      refund: governed(firewall, { tool: "refund", effect }, (args) => void made.push(args)),
    };
  }
  await (await worker({})).refund(args);
  const { firewall, refund } = await worker({ renamed: true });
  const asked = await refund(args);
  expect(codes(asked)).toEqual(["repeat"]);
  await approve(owner(firewall, "ana"), asked);
  await refund(args);
  await refund(args);
  expect(made).toHaveLength(2);
});

describe("after a deploy that strips the dashes from a number", () => {
  async function workers(policy) {
    const ledger = await freshStore();
    const sent = [];
    const worker = async (to, policy) => {
      const effect = defineEffect({
        type: "sms.send",
        params: z.object({ to, text: z.string() }),
        target: ({ to }) => `tel/${to}`,
      });
      const firewall = await open({ ...ledger, effects: [effect], policy });
      const send = governed(firewall, { tool: "sms", effect }, (_, { params }) => {
        if (sent.push(params.to) === 1 && policy.version === 1) throw new Error("The line was cut.");
      });
      return { ana: owner(firewall, "ana"), send: (to, context, text = "Hi") => send({ to, text }, context) };
    };
    const plain = z.string().transform((to) => to.replaceAll("-", ""));
    return {
      sent,
      before: await worker(z.string(), policy),
      deploy: () => worker(plain, { ...allow, version: 2 }),
    };
  }

  test("a denial holds, however many have been given since", async () => {
    const { before, deploy, sent } = await workers({});
    for (const to of ["555-0100", "555-0201", "555-0202", "555-0203", "555-0204"])
      await deny(before.ana, await before.send(to), { everywhere: true, cover: "target" });
    const after = await deploy();
    expect(codes(await after.send("5550100", { mission: "another" }, "Hello"))).toEqual(["denied"]);
    expect(sent).toEqual([]);
  });

  test("an unknown attempt still sends another mission's call to an owner, until it is resolved", async () => {
    const { before, deploy } = await workers({ ...allow, version: 1 });
    const { attemptId } = await before.send("555-0100");
    const after = await deploy();
    expect(codes(await after.send("5550100", { mission: "another" }))).toEqual(["unresolved"]);
    await after.ana.resolve(attemptId, { applied: false });
    expect((await after.send("5550100", { mission: "another" })).status).toBe("unverified");
  });
});

test("a retry with other facts is known across a deploy", async () => {
  const ledger = await freshStore();
  async function worker(version, policyVersion) {
    const { definition, effect } = versionOf(version);
    const firewall = await open({
      ...ledger,
      effects: [definition],
      policy: { ...allow, version: policyVersion },
    });
    return governed(firewall, { tool: "refund", effect }, () => "done");
  }
  const before = await worker({ defaulted: "web" }, 0);
  await before(args, { facts: { turn: 1 } });
  await before(args, { mission: "keyed", key: "k", facts: { turn: 1 } });
  expect(codes(await (await worker({ defaulted: "app" }, 0))(args, { facts: { turn: 2 } }))).toEqual([
    "repeat",
  ]);
  expect(
    (await (await worker({ defaulted: "app" }, 1))(args, { mission: "keyed", key: "k", facts: { turn: 2 } }))
      .replayed,
  ).toBe(true);
});

test("the same words for next month's effect are no retry", async () => {
  const clock = manualClock();
  const rent = defineEffect({ type: "rent.pay", params: z.object({ month: z.number() }) });
  const firewall = await open({ effects: [rent], policy: allow, now: clock.now });
  const pay = governed(
    firewall,
    { tool: "pay", effect: () => rent({ month: new Date(clock.now()).getUTCMonth() }) },
    () => "paid",
  );
  for (let month = 0; month < 3; month++, clock.advance(31 * 24 * HOUR))
    expect(await pay({})).toMatchObject({ status: "unverified", replayed: false });
});

describe("an attempt is verified only by the check that it was claimed with, or a newer one", () => {
  const loose = (_params, _before, now) => now.refunded;
  const strict = (_params, _before, now) => now.refunded && now.emailed;

  test.each([
    ["an older policy's", [2, strict], [1, loose], "unknown"],
    ["another, under the same policy version", [1, strict], [1, loose], "unknown"],
    ["a newer policy's", [1, strict], [2, loose], "verified"],
    ["the same", [1, loose], [1, loose], "verified"],
  ])("%s", async (_, claimedWith, readWith, status) => {
    const ledger = await freshStore();
    const shop = { refunded: false, emailed: false };
    async function worker([version, check]) {
      const effect = defineEffect({ type: "refund", params: z.object({}), read: () => shop, check });
      return {
        effect,
        firewall: await open({ ...ledger, effects: [effect], policy: { ...allow, version } }),
      };
    }
    const [claiming, reading] = [await worker(claimedWith), await worker(readWith)];
    await governed(claiming.firewall, { tool: "refund", effect: claiming.effect }, () => {
      throw new Error("The line was cut.");
    })({});
    shop.refunded = true;
    expect(await reading.firewall.reconcile()).toMatchObject([{ status }]);
  });
});

describe("a policy version", () => {
  const order = (orderId) => ({ orderId, cents: 900 });
  const policy = (version) => ({ policy: { ...allow, version } });

  test("counts from the first call that is decided under it, in every scope", async () => {
    const { refundOrder, worker } = await openShop(policy(1));
    const canary = await worker(policy(2));
    expect((await refundOrder(order("A1"))).status).toBe("verified");

    const { receipt } = await canary.refundOrder(order("A2"));
    const { basis } = await verifyReceipt(receipt, { keys: await canary.firewall.publicKeys() });
    expect(basis).toEqual({ policy: 2 });
    expect(await refundOrder(order("A3"), { scope: "any" })).toMatchObject({
      reasons: [{ code: "stale" }],
      next: "retry_later",
    });
  });

  test("that could only be blocked is told when it opens, and an owner can set it back", async () => {
    const { refundOrder, worker, ana, firewall } = await openShop(policy(2));
    await refundOrder(order("A1"));
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const rolledBack = await worker(policy(1));
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("sprag policy-version 1"), "SpragWarning");
    expect(codes(await rolledBack.refundOrder(order("A2")))).toEqual(["stale"]);

    await ana.setPolicyVersion(1);
    expect((await rolledBack.refundOrder(order("A2"))).status).toBe("verified");
    expect(await all(firewall.history())).toContainEqual(
      expect.objectContaining({ type: "policy_version_set", version: 1, owner: "ana" }),
    );
    await expect(ana.setPolicyVersion(-1)).rejects.toMatchObject({ code: "invalid_argument" });
  });
});

describe("after a clock that ran a year ahead is put right", () => {
  const YEAR = 365 * 24 * HOUR;
  const order = (orderId) => ({ orderId, cents: 900 });

  test("a breaker and a limit last no longer than their own length", async () => {
    const breakers = [{ name: "b", effect: "payment.refund", failures: 1, coolDown: "1h" }];
    const limits = [{ name: "l", effect: "payment.refund", max: 1, window: "1h" }];
    const { refundOrder, clock, shop } = await openShop({ policy: { ...allow, breakers, limits } });
    const { behave } = shop;
    clock.advance(YEAR);
    shop.behave = () => Promise.reject(new Error("500"));
    await refundOrder(order("A1"));
    expect(codes(await refundOrder(order("A2")))).toEqual(["breaker"]);
    clock.advance(-YEAR + HOUR);
    shop.behave = behave;
    expect((await refundOrder(order("A2"))).status).toBe("verified");
    expect(codes(await refundOrder(order("A3")))).toEqual(["limit"]);
  });

  test("a dead worker's lease is over", async () => {
    const { refundOrder, clock, shop, worker, firewall } = await openShop({ busyWaitMs: 0 });
    clock.advance(YEAR);
    await new Promise((started) => {
      shop.behave = () => new Promise(started);
      refundOrder(order("A1"));
    });
    await firewall.close();
    clock.advance(-YEAR);
    const next = await worker();
    const { status, attemptId } = await next.refundOrder(order("A1"));
    expect(status).toBe("unknown");
    expect((await next.ana.resolve(attemptId, { applied: false })).status).toBe("failed");
  });
});

test("a step back revives no approval or grant that had expired", async () => {
  const clock = manualClock();
  const { refundOrder, ana, shop } = await openShop({ now: clock.now, policy: { approvalTtl: "1h" } });
  await approve(ana, await refundOrder({ orderId: "A1", cents: 1 }));
  await ana.grant({
    effect: "payment.refund",
    where: { order: { equals: "A2" } },
    maxUses: 1,
    until: clock.now() + HOUR,
  });
  clock.advance(2 * HOUR);
  await refundOrder({ orderId: "A3", cents: 1 });
  clock.advance(-2 * HOUR);
  for (const orderId of ["A1", "A2"])
    expect((await refundOrder({ orderId, cents: 1 })).status).toBe("pending");
  expect(shop.calls).toBe(0);
});
