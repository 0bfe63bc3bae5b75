import { generateSigningKey } from "sprag";
import { begin } from "sprag/host";
import { describe, expect, test } from "vitest";
import { approve, codes, DAY, deny, HOUR } from "../support/shop.js";
import { all, open, sqlOn } from "../support/stores.js";
import { publicOf } from "./signed-shop.js";
import { amend, large, largeRefunds, MINUTE, openDesk, refusal } from "./support-desk.js";

const customers = {
  name: "confirm",
  effect: "payment.refund",
  action: "ask",
  approvers: ({ facts }) => facts.customer,
};
const ofCarl = { facts: { customer: "carl" } };

test("a denial gives its approvers no say over a repeat, which is for the admins", async () => {
  const rules = [{ ...customers, when: ({ params }) => params.cents === 1 }];
  const { refundOrder, carl, lena, clock, shop } = await openDesk({ rules });
  const small = { orderId: "A1", cents: 900 };
  await refundOrder(small);
  await deny(carl, await refundOrder({ ...small, cents: 1 }, ofCarl));
  clock.advance(2 * HOUR);
  const asked = await refundOrder(small);
  expect(codes(asked.request)).toEqual(["near_miss", "repeat"]);
  await approve(carl, asked);
  expect((await refundOrder(small)).status).toBe("pending");
  await approve(lena, asked);
  await refundOrder(small);
  expect(shop.refunds).toHaveLength(2);
});

describe("a rule's approvers", () => {
  test("alone may approve, also from a process with no policy", async () => {
    const { refundOrder, as, ledger, clock, shop } = await openDesk();
    const asked = await refundOrder(large);
    const elsewhere = { firewall: await open({ ...ledger, now: clock.now }) };
    for (const name of ["carl", "lena", "finance"])
      await expect(approve(as(name, elsewhere), asked)).rejects.toMatchObject(
        refusal("not_an_approver", '"ana", "bob"'),
      );
    expect((await refundOrder(large)).status).toBe("pending");
    await approve(as("bob", elsewhere), asked);
    expect((await refundOrder(large)).status).toBe("verified");
    expect(shop.calls).toBe(1);
  });

  test("alone may grant, and another's grant does not hide theirs", async () => {
    const { refundOrder, carl, lena, ana, clock } = await openDesk();
    const terms = { effect: "payment.refund", maxUses: 9, until: clock.now() + DAY };
    for (const outsider of [carl, lena]) await outsider.grant(terms);
    await refundOrder(large);
    clock.advance(HOUR);
    expect((await refundOrder(large)).status).toBe("pending");
    await ana.grant(terms);
    expect((await refundOrder(large)).status).toBe("verified");
  });

  test("may come from the call, and are worked out again when it runs", async () => {
    const { refundOrder, as, carl, shop } = await openDesk({ rules: [customers] });
    const asked = await refundOrder(large, ofCarl);
    await expect(approve(as("dora"), asked)).rejects.toMatchObject(refusal("not_an_approver"));
    await approve(carl, asked);
    const again = await refundOrder.resume(asked.request.id, { facts: { customer: "dora" } });
    expect(again.request).toMatchObject({ id: asked.request.id, approvers: [{ owners: ["dora"] }] });
    expect(shop.calls).toBe(0);
    for (const customer of [undefined, [], "", 7])
      expect(codes(await refundOrder(large, { facts: { customer } }))).toEqual(["rule_error"]);
  });

  test("must each be satisfied where several rules ask, and a rule that names none needs an admin", async () => {
    const any = { name: "any", effect: "*", action: "ask" };
    const { refundOrder, ana, bob, carl, lena } = await openDesk({ rules: [largeRefunds, customers, any] });
    const asked = await refundOrder(large, ofCarl);
    for (const one of [ana, bob, carl]) expect((await approve(one, asked)).status).toBe("pending");
    expect((await approve(lena, asked)).status).toBe("approved");
    expect((await refundOrder(large, ofCarl)).status).toBe("verified");
  });

  test("make a quorum only among themselves", async () => {
    const { refundOrder, ana, bob, carl } = await openDesk({
      rules: [{ ...largeRefunds, quorum: 2 }, customers],
    });
    const asked = await refundOrder(large, ofCarl);
    for (const one of [ana, ana, carl]) expect((await approve(one, asked)).status).toBe("pending");
    expect((await approve(bob, asked)).status).toBe("approved");
  });

  test("are kept by a worker with a looser policy, and no host's prompt stands in for them", async () => {
    const { refundOrder, worker, carl, firewall, refund } = await openDesk();
    const asked = await refundOrder(large, { key: "k" });
    for (const policy of [{}, { default: "allow" }]) {
      await (await worker({ policy })).refundOrder(large, { key: "k" });
      await expect(approve(carl, asked)).rejects.toMatchObject(refusal("not_an_approver"));
    }
    const call = { tool: "t", args: {}, effect: refund({ order: "B2", cents: 90_000 }) };
    expect((await begin(firewall, call, { ask: "host" })).status).toBe("pending");
  });

  test("are kept by a looser policy when a denial nearby has approvers of its own", async () => {
    const { refundOrder, worker, ana, carl, shop } = await openDesk({ rules: [largeRefunds, customers] });
    await deny(ana, await refundOrder({ ...large, cents: large.cents + 1 }, ofCarl));
    const asked = await refundOrder(large, ofCarl);
    const looser = await worker({ policy: { default: "allow", admins: ["lena"] } });
    await looser.refundOrder(large, ofCarl);
    await approve(ana, asked);
    expect((await looser.refundOrder(large, ofCarl)).status).toBe("pending");
    await approve(carl, asked);
    await looser.refundOrder(large, ofCarl);
    expect(shop.calls).toBe(1);
  });

  test("are joined by the admins when a newer rule names nobody", async () => {
    const { refundOrder, worker, ana, lena } = await openDesk();
    await approve(ana, await refundOrder(large));
    const newer = await worker({ policy: { version: 2, admins: ["lena"] } });
    await approve(lena, await newer.refundOrder(large));
    expect((await newer.refundOrder(large)).status).toBe("verified");
  });

  test("grow at the escalation, which rewording does not put off", async () => {
    const { refundOrder, issueCredit, lena, clock, firewall } = await openDesk();
    await refundOrder(large);
    clock.advance(30 * MINUTE - 1);
    const credit = () => issueCredit({ ref: "A1", dollars: 900 });
    const asked = await credit();
    await expect(approve(lena, asked)).rejects.toMatchObject(refusal("not_an_approver"));
    expect(await lena.pending({ mine: true })).toEqual([]);
    clock.advance(1);
    expect(await lena.pending({ mine: true })).toHaveLength(1);
    await approve(lena, asked);
    expect((await credit()).status).toBe("verified");
    expect((await all(firewall.history())).filter(({ type }) => type === "escalated")).toMatchObject([
      { to: ["lena"] },
    ]);
  });
});

describe("a denial", () => {
  test("is anybody's to give, and only its approvers' or an admin's to lift or go near", async () => {
    const { refundOrder, carl, ana, lena } = await openDesk();
    const denial = await deny(carl, await refundOrder(large));
    await expect(carl.lift(denial.id)).rejects.toMatchObject(refusal("not_an_approver"));
    const near = await refundOrder({ ...large, cents: 1 });
    await expect(approve(carl, near)).rejects.toMatchObject(refusal("not_an_approver"));
    expect((await approve(lena, near)).status).toBe("approved");
    await ana.lift(denial.id);
    expect(await ana.denials()).toEqual([]);
  });

  test("by finance is not undone by a customer who was asked too", async () => {
    const { refundOrder, carl, ana, bob } = await openDesk({ rules: [largeRefunds, customers] });
    const denial = await deny(ana, await refundOrder(large, ofCarl));
    await expect(carl.lift(denial.id)).rejects.toMatchObject(refusal("not_an_approver"));
    const near = await refundOrder({ ...large, cents: 1 }, ofCarl);
    expect((await approve(carl, near)).status).toBe("pending");
    expect((await approve(bob, near)).status).toBe("approved");
  });

  test("by finance still stands when a customer, who had said the same, takes that back", async () => {
    const { refundOrder, carl, ana } = await openDesk({ rules: [largeRefunds, customers] });
    const asked = await refundOrder(large, ofCarl);
    const own = await deny(carl, asked);
    await deny(ana, asked);
    await carl.lift(own.id);
    expect(codes(await refundOrder(large, ofCarl))).toEqual(["denied"]);
  });

  test.each([
    ["a target", {}],
    ["no target", { target: undefined, read: undefined, expect: undefined }],
  ])("by finance is not hidden by a customer's newer ones, on an effect with %s", async (_, effect) => {
    const { refundOrder, carl, ana } = await openDesk({ rules: [largeRefunds, customers], effect });
    await amend(ana, await refundOrder(large, ofCarl), { cents: 40_000 });
    for (const cents of [1, 2, 3, 4])
      await amend(carl, await refundOrder({ ...large, cents }, ofCarl), { cents: cents * 10 });
    expect((await approve(carl, await refundOrder({ ...large, cents: 9999 }, ofCarl))).status).toBe(
      "pending",
    );
  });
});

describe("admins", () => {
  test("alone answer what names no approvers, resolve, review and change settings", async () => {
    const { refundOrder, as, ledger, clock, shop } = await openDesk({ policy: { default: "ask" } });
    const elsewhere = { firewall: await open({ ...ledger, now: clock.now }) };
    const [ana, lena] = [as("ana", elsewhere), as("lena", elsewhere)];
    const small = { orderId: "A1", cents: 1 };
    const asked = await refundOrder(small);
    await expect(approve(ana, asked)).rejects.toMatchObject(refusal("not_an_approver", "lena"));
    await approve(lena, asked);
    shop.behave = () => Promise.reject(new Error("The line was cut."));
    const { attemptId } = await refundOrder(small);
    for (const action of [
      () => ana.resolve(attemptId, { applied: true }),
      () => ana.review(attemptId, { note: "Seen." }),
      () => ana.setCapacity({}),
      () => ana.setPolicyVersion(0),
    ])
      await expect(action()).rejects.toMatchObject(refusal("not_an_approver"));
    expect((await lena.resolve(attemptId, { applied: false })).status).toBe("failed");
  });

  test("stay until a newer policy has none", async () => {
    const { worker } = await openDesk();
    const looser = await worker({ policy: {} });
    const asked = await looser.refundOrder(large);
    await expect(approve(looser.ana, asked)).rejects.toMatchObject(refusal("not_an_approver"));
    await (await worker({ policy: { version: 1 } })).refundOrder(large);
    expect((await approve(looser.ana, asked)).status).toBe("approved");
  });
});

describe("with signed owners", () => {
  const keys = Object.fromEntries(["ana", "bob", "lena", "carl"].map((name) => [name, generateSigningKey()]));
  const owners = Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, publicOf(key)]));

  test("an approver who has no key is refused by name", async () => {
    const { bob: _, ...withoutBob } = owners;
    await expect(openDesk({ owners: withoutBob })).rejects.toMatchObject(
      refusal("invalid_policy", 'groups.finance names "bob"'),
    );
    const { refundOrder } = await openDesk({ owners, keys, rules: [customers] });
    expect((await refundOrder(large, { facts: { customer: "dora" } })).reasons).toMatchObject([
      refusal("rule_error", '"dora"'),
    ]);
  });

  test("a customer who rewrites the request's approvers still runs nothing", async () => {
    const { refundOrder, carl, ledger, shop } = await openDesk({ owners, keys });
    const asked = await refundOrder(large);
    await sqlOn(ledger.store, `update requests set body = replace(body, '"ana"', '"carl"')`);
    expect((await approve(carl, asked)).status).toBe("approved");
    expect((await refundOrder(large)).status).toBe("pending");
    expect(shop.calls).toBe(0);
  });

  test("only an admin proposes new owners, and the others may second that", async () => {
    const { carl, lena, ana } = await openDesk({ owners, keys });
    const next = { ...owners, dora: publicOf(generateSigningKey()) };
    await expect(carl.setOwners(next)).rejects.toMatchObject(refusal("not_an_approver"));
    for (const one of [lena, carl]) await one.setOwners(next);
    expect((await ana.setOwners(next)).missing).toBe(0);
  });
});

test.each([
  [{ admins: undefined }, {}, "approvers needs admins"],
  [{}, { approvers: [] }, "approvers is empty"],
  [{}, { approvers: "finance" }, "must be a list of names or a function"],
  [{}, { action: "allow" }, 'approvers needs the action "ask"'],
  [{}, { quorum: 4 }, "only 3 may approve"],
  [{}, { expires: "30m" }, "escalate.after is too late"],
  [{ groups: { finance: ["finance"] } }, {}, 'has the group "finance" as a member'],
])("a policy with %j and a rule with %j is refused", async (policy, rule, text) => {
  await expect(openDesk({ policy, rules: [{ ...largeRefunds, ...rule }] })).rejects.toMatchObject(
    refusal("invalid_policy", text),
  );
});

test("pending finds what fits several filters, each of which fits many", async () => {
  const { refundOrder, ana } = await openDesk();
  for (let n = 0; n < 40; n++)
    await refundOrder(
      { ...large, orderId: `${n < 21 ? "red" : "blue"} ${n}` },
      { mission: n < 19 ? "a" : "b" },
    );
  const found = await ana.pending({
    mission: "b",
    search: "order red",
    effect: ["pay*", "other"],
    mine: true,
  });
  expect(found.map(({ args }) => args.orderId)).toEqual(["red 19", "red 20"]);
});

test("pending filters by mission, effect, target, words and approver", async () => {
  const describe = ({ order }) => `Refund Zoë for order ${order}`;
  const { refundOrder, ana, lena, carl } = await openDesk({
    policy: { default: "ask" },
    effect: { describe },
  });
  await refundOrder({ orderId: "A-1001", cents: 90_000 }, { mission: "ticket-7" });
  await refundOrder({ orderId: "B-2002", cents: 5 }, { mission: "ticket-8" });
  const orders = async (who, filter) =>
    (await who.pending(filter)).map(({ args }) => args.orderId[0]).join("");
  for (const [filter, expected] of [
    [{ mission: "ticket-8" }, "B"],
    [{ effect: "payment.refund" }, "AB"],
    [{ effect: "payment.*" }, "AB"],
    [{ effect: "*.send" }, ""],
    [{ target: "order/A-1001" }, "A"],
    [{ target: "order/A-1001", mission: "ticket-8" }, ""],
    [{ search: "ZOË 200" }, "B"],
    [{ search: "tick" }, "AB"],
    [{ search: "icket" }, ""],
    [{ search: "%" }, ""],
    [{ mine: true }, "A"],
  ])
    expect(await orders(ana, filter), JSON.stringify(filter)).toBe(expected);
  expect([await orders(lena, { mine: true }), await orders(carl, { mine: true })]).toEqual(["B", ""]);
});
