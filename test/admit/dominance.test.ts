// The search usually finds the best plans before it drops anything, so a wrong dominance rule seldom
// shows in a result. This checks the rule's own promise.

import { expect, test } from "vitest";
import { outdoneBy } from "../../packages/kernel/src/admit/dominance.js";
import { compilePortfolio } from "../../packages/kernel/src/admit/portfolio.js";
import { fitRows } from "../../packages/kernel/src/admit/shortlist.js";
import { Timeline } from "../../packages/kernel/src/admit/timeline.js";
import { after, worstWindow } from "./model.js";
import { crowdedPortfolio } from "./random.js";

const isAsGood = (a, b) =>
  a.loss[0] * b.loss[1] <= b.loss[0] * a.loss[1] &&
  a.remaining.agent >= b.remaining.agent &&
  a.remaining.cell >= b.remaining.cell;

test("a plan with an outdone move has a stand-in with the tried move, and no new special one", () => {
  let checked = 0;
  for (let seed = 1; seed <= 600; seed++) {
    const input = crowdedPortfolio(seed);
    const portfolio = compilePortfolio(input);
    const { moves, movesOf, stocks } = portfolio;
    const timelines = stocks.filter(({ timed }) => timed).map((stock) => new Timeline(portfolio, stock));
    const isSpecial = ({ index }) => index === seed % 7;
    const comparison = { portfolio, rows: fitRows(portfolio), timelines, isSpecial };
    const plans = movesOf
      .reduce((sets, own) => sets.flatMap((set) => [set, ...own.map((move) => [...set, move])]), [[]])
      .map((set) => ({
        set,
        ...after(
          input,
          set.map(({ obligation, option }) => ({ obligation: obligation.id, option: option.id })),
        ),
      }))
      .filter(({ versions }) => worstWindow(versions, "cell") === 0);

    for (const tried of moves) {
      const outdone = moves.filter((move) => move !== tried).filter(outdoneBy(tried, moves, comparison));
      for (const plan of plans.filter(({ set }) => set.some((move) => outdone.includes(move)))) {
        const standsIn = (other) =>
          other.set.includes(tried) &&
          other.set.every((move) => !isSpecial(move) || plan.set.includes(move)) &&
          isAsGood(other, plan);
        expect(plans.some(standsIn), `seed ${seed}`).toBe(true);
        checked++;
      }
    }
  }
  expect(checked).toBeGreaterThan(1000);
});
