import { expect, test } from "vitest";
import { admit } from "../../packages/kernel/src/admit/index.js";
import { portfolio } from "../cases/portfolio-generator.mjs";
import { after, bruteForce, worstWindow } from "./model.js";
import { cutTo, deepFreeze, order } from "./portfolios.js";
import { randomIntegers, shuffled, smallPortfolio } from "./random.js";

const seeds = (first, count) => Array.from({ length: count }, (_, at) => first + at);

/** Returns what kind of answer it was. */
function expectAgreement(seed, input) {
  const { optimal, reasons, ...result } = admit(deepFreeze(input));
  const { onlyExcluded, ...expected } = bruteForce(input);
  const searchReasons = reasons.map(({ code }) => code).filter((code) => code !== "capacity");
  expect({ ...result, optimal, searchReasons }, `seed ${seed}: ${JSON.stringify(input)}`).toStrictEqual({
    ...expected,
    optimal: true,
    searchReasons: onlyExcluded ? ["excluded"] : [],
  });

  if (onlyExcluded) return "only excluded";
  if (result.plans) return result.plans[0].loss === result.plans[1]?.loss ? "tie" : "plan";
  if (result.additions) return result.additions.length > 1 ? "several additions" : "reject";
  return "fits";
}

test("admit agrees with brute force on 2,500 small portfolios", () => {
  const counts = {};
  for (const seed of seeds(1, 2500)) {
    const kind = expectAgreement(seed, smallPortfolio(seed, seed % 25 === 0 ? 6 : 4));
    counts[kind] = (counts[kind] ?? 0) + 1;
  }
  for (const kind of ["fits", "plan", "tie", "reject", "several additions", "only excluded"]) {
    expect(counts[kind], kind).toBeGreaterThan(20);
  }
});

test("the reasons name every resource that is over, and the worst window of each timed one", () => {
  for (const seed of seeds(5001, 500)) {
    const input = smallPortfolio(seed);
    const { reasons } = admit({ ...input, budget: 0 });
    const { remaining, versions } = after(input, []);
    for (const [name, { timed }] of Object.entries(input.resources)) {
      const own = reasons.filter(({ resource }) => resource === name);
      const over = (inWindow) => own.find(({ window }) => Boolean(window) === inWindow)?.over ?? 0;
      expect([over(false), over(true)], `seed ${seed}`).toEqual([
        Math.max(0, -remaining[name]),
        timed ? worstWindow(versions, name) : 0,
      ]);
    }
  }
});

test("shuffling the input changes nothing, down to the order of keys", () => {
  for (const seed of seeds(6001, 300)) {
    const input = smallPortfolio(seed, 7);
    expect(JSON.stringify(admit(shuffled(input, randomIntegers(seed)))), `seed ${seed}`).toBe(
      JSON.stringify(admit(input)),
    );
  }
});

test("shuffling changes nothing when the budget runs out", () => {
  for (const budget of [200_000, 600_000]) {
    const input = { ...portfolio({ seed: 6, size: 100, timed: true }), budget };
    const result = admit(input);
    expect(result.reasons.at(-1).code).toBe("budget");
    expect(admit(shuffled(input, randomIntegers(budget)))).toStrictEqual(result);
  }
});

test("a plan of hundreds of changes has the least loss that dynamic programming finds", () => {
  for (const seed of seeds(1, 3)) {
    const between = randomIntegers(seed);
    const obligations = seeds(0, 600).map((at) =>
      order(
        `order-${at}`,
        { agent: 30 },
        { options: [between(7, 9), between(2, 6)].map((units) => cutTo(units, { agent: between(10, 29) })) },
      ),
    );
    const over = 4000 + seed;

    // The least tenths of loss that free at least each amount.
    let least = seeds(0, over + 1).map((freed) => (freed === 0 ? 0 : Number.POSITIVE_INFINITY));
    for (const { options } of obligations) {
      const before = least;
      const using = ({ demand, service }, freed) =>
        before[Math.max(0, freed - 30 + demand.agent)] + 10 - service.units;
      least = before.map((loss, freed) => Math.min(loss, using(options[0], freed), using(options[1], freed)));
    }

    const { plans, optimal } = admit({
      resources: { agent: { capacity: 600 * 30 - over } },
      obligations,
      budget: 4e7,
    });
    const [top, bottom = 1] = plans[0].loss.split("/").map(Number);
    expect({ tenths: (top * 10) / bottom, optimal }).toEqual({ tenths: least[over], optimal: true });
    expect(plans[0].changes.length).toBeGreaterThan(200);
  }
});
