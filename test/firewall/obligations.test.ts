import { readFileSync } from "node:fs";
import {
  authorize,
  cancelObligation,
  commit,
  evaluate,
  finishObligation,
  NotApplied,
  obligation,
  replan,
  verifyReceipt,
} from "sprag";
import { describe, expect, test } from "vitest";
import { approve, codes, deny, HOUR, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";

const { small } = JSON.parse(readFileSync(new URL("../cases/portfolios.json", import.meta.url), "utf8"));
const caseNamed = (wanted) => small.find(({ name }) => name === wanted);
const job = (id, agent, extra) => ({
  id,
  criticality: "important",
  service: { n: 2 },
  floor: { n: 1 },
  demand: { agent },
  ...extra,
});

async function openBook({ resources = { agent: { capacity: 100 } }, obligations = [] } = {}, options = {}) {
  const desk = await openShop(options);
  const { firewall, ana } = desk;
  /** Authorizes, approves if an owner is asked, and commits. */
  async function carry(evaluation, choice) {
    const authorization = await authorize(firewall, await evaluation, choice);
    if (authorization.status === "pending") await approve(ana, authorization);
    return commit(firewall, authorization);
  }
  const ask = (effect, context) => evaluate(firewall, effect, context);
  await ana.setCapacity(resources);
  for (const accepted of obligations) {
    expect((await carry(ask(obligation(accepted), { mission: "set-up" }))).status).toBe("verified");
  }
  return { ...desk, carry, ask };
}

test.each(["rush-order", "before-shock", "after-shock", "rush-order-no-room"])(
  "evaluate gives the case %s, and writes nothing",
  async (name) => {
    const { input, expected } = caseNamed(name);
    const { ask, firewall, ana } = await openBook({
      ...input,
      resources: caseNamed("rush-order").input.resources,
    });
    await ana.setCapacity(input.resources);
    const events = await all(firewall.history());
    expect(await ask(obligation(input.proposal))).toMatchObject({ ...expected, optimal: true });
    expect(await all(firewall.history())).toEqual(events);
  },
);

describe("a replan", () => {
  const { input, expected } = caseNamed("rush-order");
  const rush = obligation(input.proposal);

  test("is an owner's request that shows before and after, and acceptance takes an answer of its own", async () => {
    const { ask, firewall, ana, carry } = await openBook(input);
    const evaluation = await ask(rush);
    expect(evaluation.reasons).toMatchObject([
      { code: "capacity", resource: "agent", over: 2 },
      { code: "capacity", resource: "review", over: 1 },
    ]);
    const planning = await authorize(firewall, evaluation);
    expect(planning.request).toMatchObject({
      effect: { type: "sprag.portfolio.replan", params: { changes: expected.plans[0].changes } },
      before: {
        portfolio: 3,
        remaining: { agent: -2 },
        obligations: [{ id: "display", service: { quantity: 10 } }],
      },
      expected: {
        portfolio: 4,
        remaining: { agent: 1 },
        obligations: [{ id: "display", service: { quantity: 8 } }],
      },
    });
    expect((await commit(firewall, planning)).status).toBe("pending");
    await approve(ana, planning);
    const { receipt } = await commit(firewall, await authorize(firewall, evaluation));
    expect((await verifyReceipt(receipt, { keys: await firewall.publicKeys() })).basis).toEqual({
      policy: 0,
      portfolio: 3,
      capacity: 1,
    });

    for (const old of [await authorize(firewall, evaluation), await commit(firewall, planning)]) {
      expect(old.reasons).toMatchObject([{ code: "stale", moved: ["portfolio"] }]);
    }
    expect(await ask(rush)).toMatchObject({ decision: "ADMITTABLE", needsApproval: true });
    expect(await carry(ask(rush))).toMatchObject({ status: "verified", replayed: false });
    expect(await carry(ask(rush))).toMatchObject({ status: "verified", replayed: true });
    expect(await firewall.portfolio()).toMatchObject({
      version: 5,
      over: [],
      resources: { agent: { capacity: 12, committed: 11, remaining: 1 } },
      obligations: [
        { id: "display", service: { quantity: 8 } },
        { id: "drive" },
        { id: "medical" },
        { id: "rush", allowance: { agent: 6 } },
      ],
    });
  });

  test.each([1, expected.plans[1]])(
    "may be another plan (%j), which changes the proposal itself",
    async (plan) => {
      const { ask, firewall, carry } = await openBook(input);
      expect((await carry(ask(rush), { plan })).status).toBe("verified");
      expect((await firewall.portfolio()).obligations).toHaveLength(3);
      expect((await ask(rush)).expected.obligation.service).toEqual({ quantity: 8 });
      await carry(ask(rush));
      expect((await firewall.portfolio()).obligations).toMatchObject([
        { service: { quantity: 10 } },
        {},
        {},
        { service: { quantity: 8 } },
      ]);
    },
  );

  test("needs an owner whatever the policy or a grant says, and cannot be made up", async () => {
    const { ask, firewall, ana, clock } = await openBook(input, {
      policy: { default: "allow", mode: "observe" },
    });
    await ana.grant({ effect: "*", maxUses: 9, until: clock.now() + HOUR });
    expect(codes(await authorize(firewall, await ask(rush)))).toEqual(["replan"]);
    const plan = { changes: [{ obligation: "medical", option: "to-8" }] };
    expect(codes(await authorize(firewall, await ask(rush), { plan }))).toEqual(["capacity"]);
    expect(codes(await commit(firewall, { ...(await ask(rush)), status: "authorized" }))).toEqual([
      "capacity",
      "capacity",
    ]);
    await expect(authorize(firewall, await ask(rush), { plan: 3 })).rejects.toThrow("none at position 3");
  });

  test("that is denied is not proposed again, alone or inside another", async () => {
    const { ask, firewall, ana } = await openBook(input);
    const first = await ask(rush);
    const denial = await deny(ana, await authorize(firewall, first));
    expect((await ask(rush)).plans).toEqual([expected.plans[1]]);
    expect(codes(await authorize(firewall, first, { plan: 0 }))).toEqual(["denied"]);
    await deny(ana, await authorize(firewall, await ask(rush)));
    expect((await ask(rush)).decision).toBe("REJECT");
    await ana.lift(denial.id);
    expect((await ask(rush)).plans).toEqual([expected.plans[0]]);
  });

  test("is offered with no proposal when capacity falls below what is accepted", async () => {
    const { ask, firewall, ana, carry } = await openBook(input);
    expect(codes(await carry(ask(replan())))).toEqual(["capacity"]);
    await ana.setCapacity({ ...input.resources, agent: { capacity: 6 } });
    expect((await firewall.portfolio()).over).toMatchObject([{ resource: "agent", over: 2 }]);
    expect(await ask(replan())).toMatchObject({
      decision: "REPLAN",
      plans: [{ changes: expected.plans[0].changes }],
    });
    expect((await authorize(firewall, await ask(replan()))).request.description).toMatch(
      /^Bring the portfolio within its capacity, by changing \S+ to its option \S+/,
    );
    expect((await carry(ask(replan()))).status).toBe("verified");
    expect(await firewall.portfolio()).toMatchObject({ over: [], remaining: { agent: 1 } });
  });
});

describe("an acceptance", () => {
  test.each([
    ["capacity", ({ ana }) => ana.setCapacity({ agent: { capacity: 99 } })],
    ["portfolio", ({ carry, ask }) => carry(ask(obligation(job("b", 1))))],
  ])("is stale when the %s has moved, although it would still fit", async (moved, move) => {
    const book = await openBook();
    const authorization = await authorize(book.firewall, await book.ask(obligation(job("a", 1))));
    await approve(book.ana, authorization);
    await move(book);
    expect((await commit(book.firewall, authorization)).reasons).toMatchObject([
      { code: "stale", moved: [moved] },
    ]);
    // Without its basis it is not stale, and the approval is for other versions.
    expect((await commit(book.firewall, { call: authorization.call })).status).toBe("pending");
  });

  test("is stale under a new policy, and not when the same capacity is declared again", async () => {
    const { ask, firewall, ana, worker } = await openBook(undefined, { policy: { default: "allow" } });
    const authorization = await authorize(firewall, await ask(obligation(job("a", 1))));
    await ana.setCapacity({ agent: { capacity: 100 } });
    const newer = await worker({ policy: { version: 1, default: "allow" } });
    expect((await commit(newer.firewall, authorization)).reasons).toMatchObject([{ moved: ["policy"] }]);
  });

  test("that is denied stays denied, and the same work under another id needs an owner", async () => {
    const { ask, firewall, ana, worker } = await openBook();
    await deny(ana, await authorize(firewall, await ask(obligation(job("a", 1)))));
    const lenient = (await worker({ policy: { default: "allow" } })).firewall;
    expect(codes(await evaluate(lenient, obligation(job("a", 1))))).toEqual(["denied"]);
    expect(codes(await evaluate(lenient, obligation(job("a2", 1))))).toEqual(["near_miss"]);
  });

  test.each([
    ["a duplicate id", job("a", 2), "id is taken"],
    ["a missing resource", job("x", 1, { demand: {} }), "agent"],
    ["an unknown resource", job("x", 1, { demand: { agent: 1, gpu: 1 } }), "gpu"],
    ["a negative amount", job("x", -1), "demand.agent"],
    ["a fractional amount", job("x", 0.5), "demand.agent"],
    [
      "an option below its floor",
      job("x", 1, { options: [{ id: "o", service: { n: 0 }, demand: { agent: 0 } }] }),
      "floor",
    ],
    [
      "an empty window",
      job("x", 1, { window: { start: "2027-01-04T08:00:00Z", end: "2027-01-04T08:00:00Z" } }),
      "window",
    ],
  ])("with %s is refused by name", async (_, proposal, message) => {
    const { ask, carry } = await openBook({ obligations: [job("a", 1)] });
    const { reasons } = await carry(ask(obligation(proposal)));
    expect(reasons).toMatchObject([{ code: "invalid_effect", message: expect.stringContaining(message) }]);
    expect(reasons[0].message).toContain(`"${proposal.id}"`);
  });

  test("is refused in a scope with no capacity, and takes no function", async () => {
    const { ask, firewall } = await openBook();
    expect((await ask(obligation(job("a", 1)), { scope: "other" })).reasons[0].message).toContain(
      "setCapacity",
    );
    await expect(commit(firewall, await ask(obligation(job("a", 1))), () => {})).rejects.toThrow(
      "takes no function",
    );
  });
});

test("setCapacity refuses resources that an accepted demand does not fit, or that share a limit's name", async () => {
  const { ana } = await openBook(
    { obligations: [job("a", 1)] },
    { policy: { limits: [{ name: "gpu", effect: "payment.*", max: 1 }] } },
  );
  await expect(ana.setCapacity({ agent: { capacity: 1 }, cell: { capacity: 1 } })).rejects.toThrow(
    /"a".*cell/,
  );
  await expect(ana.setCapacity({ gpu: { capacity: 1 } })).rejects.toThrow("both a limit and a resource");
  await expect(ana.setCapacity({ agent: { capacity: -1 } })).rejects.toMatchObject({
    code: "invalid_portfolio",
  });
});

describe("an allowance", () => {
  const uses = ({ cents }) => ({ agent: cents });
  async function openWork(effect = {}, extra = {}) {
    const book = await openBook({ obligations: [job("a", 10, extra)] }, { effect: { uses, ...effect } });
    let orders = 0;
    const work = (cents, id = "a") =>
      book.refundOrder({ orderId: `O${orders++}`, cents }, { obligation: id });
    const used = async () => (await book.firewall.portfolio()).obligations[0].used.agent;
    return { ...book, work, used };
  }

  test("is reserved at the claim, so that concurrent calls cannot overdraw it", async () => {
    const { work, shop, used } = await openWork();
    const outcomes = await Promise.all([3, 3, 3, 3, 3].map((cents) => work(cents)));
    expect(shop.calls).toBe(3);
    expect(outcomes.find(({ status }) => status === "blocked")).toMatchObject({
      decision: "REPLAN",
      reasons: [{ code: "capacity", resource: "agent", remaining: 1, over: 2 }],
    });
    expect(await used()).toBe(9);
    expect(codes(await work(1, "never-accepted"))).toEqual(["capacity"]);
  });

  test("gets back what failed, and is corrected by an actual that history keeps beside the prediction", async () => {
    const { work, shop, used, firewall } = await openWork({
      actual: (_, { refundedCents }) => ({ agent: refundedCents * 3 }),
    });
    shop.behave = () => Promise.reject(new NotApplied("No."));
    await work(9);
    expect(await used()).toBe(0);
    shop.behave = ({ params }) => shop.apply(params);
    await work(4);
    expect(await used()).toBe(12);
    expect((await firewall.portfolio()).remaining).toEqual({ agent: 88 });
    expect((await all(firewall.history())).slice(-2)).toMatchObject([
      { holdings: { uses: { agent: 4 } } },
      { actuals: { agent: 12 } },
    ]);
  });

  test.each([finishObligation, cancelObligation])(
    "closing ($type) frees what was not used",
    async (close) => {
      const { work, carry, ask, firewall, ana, shop } = await openWork();
      await work(4);
      shop.behave = () => Promise.reject(new Error("timeout"));
      const { attemptId } = await work(2);
      expect((await carry(ask(close({ id: "a" })))).status).toBe("verified");
      expect((await carry(ask(close({ id: "a" })))).replayed).toBe(true);
      expect(await firewall.portfolio()).toMatchObject({
        obligations: [],
        resources: { agent: { spent: 6, remaining: 94 } },
      });
      expect(codes(await work(1))).toEqual(["capacity"]);
      expect(codes(await carry(ask(close({ id: "b" }))))).toEqual(["invalid_effect"]);

      await ana.resolve(attemptId, { applied: false });
      expect((await ask(obligation(job("b", 97)))).remaining).toEqual({ agent: -1 });
      await ana.setCapacity({ agent: { capacity: 100 } }, { resetSpent: true });
      expect((await firewall.portfolio()).remaining).toEqual({ agent: 100 });
    },
  );

  test("a class is estimated at the greatest of its last ten actuals", async () => {
    let real = 30;
    const { work, carry, ask, ana } = await openWork({ actual: () => ({ agent: real }) }, { class: "print" });
    const estimate = async (declared, extra = { class: "print" }) =>
      (await ask(obligation(job("next", declared, extra)))).expected.obligation.allowance.agent;
    await ana.setCapacity({ agent: { capacity: 10_000 } });
    await work(1);
    expect([await estimate(5), await estimate(40), await estimate(5, { class: "other" })]).toEqual([
      30, 40, 5,
    ]);
    real = 7;
    for (let index = 1; index <= 10; index++) {
      expect(await estimate(5)).toBe(30);
      await carry(ask(obligation(job(`job-${index}`, 5, { class: "print" }))));
      await work(1, `job-${index}`);
    }
    expect(await estimate(5)).toBe(7);
  });
});
