import { describe, expect, test } from "vitest";
import { admit } from "../../packages/kernel/src/admit/index.js";
import { portfolio } from "../cases/portfolio-generator.mjs";
import cases from "../cases/portfolios.json";
import { cutTo, expectPlansToFit, minutes, order } from "./portfolios.js";

const rushOrder = cases.small.find(({ name }) => name === "rush-order").input;
const display = { obligation: "display", option: "to-8" };
const rush = { obligation: "rush", option: "to-8" };
const changesOf = ({ plans }) => plans.map(({ changes }) => changes);
const codesOf = ({ reasons }) => reasons.map(({ code }) => code);

describe("reasons", () => {
  test("say which resource is over, and by how much", () => {
    expect(admit(rushOrder).reasons).toStrictEqual([
      { code: "capacity", message: 'Resource "agent" is over by 2.', resource: "agent", over: 2 },
      { code: "capacity", message: 'Resource "review" is over by 1.', resource: "review", over: 1 },
    ]);
  });

  test("name each overloaded window in UTC, the worst first", () => {
    const result = admit({
      resources: { cell: { capacity: 1000, timed: true } },
      obligations: [
        order("early", { cell: 40 }, { window: minutes(0, 60) }),
        order("late", { cell: 70 }, { window: minutes(200, 260) }),
      ],
      proposal: order(
        "rush",
        { cell: 25 },
        { window: { start: "2027-01-04T09:10+01:00", end: "2027-01-04T03:50-05:00" } },
      ),
    });
    expect(result).toMatchObject({ decision: "REJECT", additions: [], optimal: true });
    expect(result.reasons).toMatchObject([
      { resource: "cell", over: 10, window: minutes(200, 260) },
      { resource: "cell", over: 5, window: minutes(0, 60) },
    ]);
  });
});

describe("with no proposal", () => {
  const obligations = [order("a", { agent: 6, review: 1 }, { options: [cutTo(5, { agent: 3, review: 0 })] })];
  const resources = (capacity) => ({ agent: { capacity }, review: { capacity: 1, decisions: true } });

  test("nothing is charged for an acceptance", () => {
    expect(admit({ resources: resources(6), obligations })).toStrictEqual({
      decision: "ADMITTABLE",
      remaining: { agent: 0, review: 0 },
      optimal: true,
      reasons: [],
    });
  });

  test("each change still costs a decision", () => {
    expect(admit({ resources: resources(4), obligations }).plans).toEqual([
      { changes: [{ obligation: "a", option: "to-5" }], loss: "1/2", remaining: { agent: 1, review: 0 } },
    ]);
  });

  test("an empty portfolio fits", () => {
    expect(admit({ resources: {}, obligations: [] }).decision).toBe("ADMITTABLE");
  });
});

describe("exclude", () => {
  test("rules out a denied plan and every plan that contains it", () => {
    expect(changesOf(admit({ ...rushOrder, exclude: [[display]] }))).toEqual([[rush]]);
  });

  test("leaves the parts of a denied plan open", () => {
    expect(changesOf(admit({ ...rushOrder, exclude: [[rush, display]] }))).toEqual([[display], [rush]]);
  });

  test("ignores a set with a change that is no longer on offer", () => {
    const exclude = [[display, { obligation: "finished", option: "to-8" }]];
    expect(admit({ ...rushOrder, exclude })).toEqual(admit(rushOrder));
  });

  test("gives REJECT when only denied plans fit, with additions that need none of them", () => {
    const result = admit({ ...rushOrder, exclude: [[display], [rush]] });
    expect(result).toMatchObject({ decision: "REJECT", optimal: true, additions: [{ agent: 2, review: 1 }] });
    expect(codesOf(result)).toEqual(["capacity", "capacity", "excluded"]);
  });
});

describe("loss", () => {
  const resources = { agent: { capacity: 1 } };

  test("a field at its floor loses nothing, and still counts in the mean", () => {
    const obligation = order(
      "a",
      { agent: 2 },
      {
        service: { units: 10, grade: 3 },
        floor: { units: 0, grade: 3 },
        options: [{ id: "half", service: { units: 5, grade: 3 }, demand: { agent: 1 } }],
      },
    );
    expect(admit({ resources, obligations: [obligation] }).plans[0].loss).toBe("1/4");
  });

  test("losses that are equal as floats rank by their exact values", () => {
    const losing = (id, units) =>
      order(id, { agent: 1 }, { service: { units }, options: [cutTo(1, { agent: 0 })] });
    const [large, larger] = [2 ** 40, 2 ** 40 + 1];
    expect((large - 1) / large).toBe((larger - 1) / larger);
    const { plans } = admit({ resources, obligations: [losing("a", larger), losing("b", large)] });
    expect(plans.slice(0, 2).map(({ loss }) => loss)).toEqual([
      `${large - 1}/${large}`,
      `${larger - 1}/${larger}`,
    ]);
  });

  test("moving a window alone loses nothing", () => {
    const later = cutTo(10, { cell: 60 }, { window: minutes(60, 120) });
    const { plans } = admit({
      resources: { cell: { capacity: 120, timed: true } },
      obligations: [order("a", { cell: 60 }, { window: minutes(0, 60), options: [later] })],
      proposal: order("rush", { cell: 60 }, { window: minutes(0, 60) }),
    });
    expect(plans).toEqual([
      { changes: [{ obligation: "a", option: "to-10" }], loss: "0", remaining: { cell: 0 } },
    ]);
  });
});

describe("the budget", () => {
  test("is not needed to admit what fits", () => {
    const { input } = cases.small.find(({ name }) => name === "before-shock");
    expect(admit({ ...input, budget: 0 })).toMatchObject({ decision: "ADMITTABLE", optimal: true });
  });

  test("running out with no plan is an unproved REJECT", () => {
    const result = admit({ ...rushOrder, budget: 0 });
    expect(result).toMatchObject({
      decision: "REJECT",
      optimal: false,
      additions: [{ agent: 2, review: 1 }],
    });
    expect(result.reasons.at(-1)).toEqual({
      code: "budget",
      message: expect.stringContaining("may still exist"),
    });
  });

  test.each([false, true])("wherever it runs out, plans fit and optimal is honest (timed: %s)", (timed) => {
    const input = portfolio({ seed: 6, size: 100, timed });
    const full = admit(input);
    const seen = new Set();
    for (let budget = 1000; budget < 2e7; budget = Math.ceil(budget * 2)) {
      const result = admit({ ...input, budget });
      seen.add(`${result.decision} ${result.optimal}`);
      expectPlansToFit(input, result.plans ?? []);
      if (result.optimal) expect(result.plans[0].loss).toBe(full.plans[0].loss);
      else expect(codesOf(result)).toContain("budget");
      if (!codesOf(result).includes("budget")) expect(result).toEqual(full);
    }
    expect(seen).toEqual(new Set(["REJECT false", "REPLAN false", "REPLAN true"]));
  });

  test("additions that were cut short still make room", () => {
    const input = portfolio({ seed: 13, size: 100 });
    const result = admit({ ...input, budget: 1_500_000 });
    expect([result.optimal, codesOf(result).at(-1)]).toEqual([true, "budget"]);
    expect(result.additions.length).toBeGreaterThan(1);
    for (const addition of result.additions) {
      const resources = structuredClone(input.resources);
      for (const [name, amount] of Object.entries(addition)) resources[name].capacity += amount;
      expect(admit({ ...input, resources }).decision).not.toBe("REJECT");
    }
  });
});

describe("at scale", () => {
  const identicalOrders = (count) =>
    Array.from({ length: count }, (_, at) =>
      order(
        `order-${String(at).padStart(6, "0")}`,
        { agent: 20 },
        { options: [cutTo(9, { agent: 10 }), cutTo(7, { agent: 4 })] },
      ),
    );

  test("ties among a thousand identical orders go to the first ids", () => {
    const result = admit({
      resources: { agent: { capacity: 20_000 - 25 } },
      obligations: identicalOrders(1000),
    });
    expect(
      changesOf(result).map((changes) => changes.map(({ obligation }) => Number(obligation.slice(6)))),
    ).toEqual([
      [0, 1, 2],
      [0, 1, 3],
      [0, 1, 4],
    ]);
    expect(codesOf(result)).toEqual(["capacity"]);
  });

  test("a plan can change half of 100,000 obligations", () => {
    const resources = { agent: { capacity: 2_000_000 - 500_005 } };
    const { plans, optimal } = admit({ resources, obligations: identicalOrders(100_000), budget: 1e8 });
    expect([plans[0].loss, plans[0].changes.length, optimal]).toEqual(["50001/10", 50_001, true]);
  });
});

test("names that objects inherit are ordinary names", () => {
  const rename = (value) =>
    JSON.stringify(value)
      .replaceAll('"agent"', '"__proto__"')
      .replaceAll('"cell"', '"constructor"')
      .replaceAll('"quantity"', '"__proto__"')
      .replaceAll('"display"', '"__proto__"');
  for (const { input } of cases.small.filter(({ name }) => name.startsWith("rush-order"))) {
    const { reasons: _before, ...plain } = admit(input);
    const { reasons: _after, ...renamed } = admit(JSON.parse(rename(input)));
    expect(JSON.stringify(renamed)).toBe(rename(plain));
  }
});
