import { Additions } from "./additions.js";
import { Budget, DEFAULT_BUDGET } from "./budget.js";
import { checkInput } from "./check-input.js";
import { Exclusions } from "./exclusions.js";
import { formatFraction } from "./fraction.js";
import { compilePortfolio, type Move, type Portfolio, remainingAfter } from "./portfolio.js";
import type { Ranked } from "./ranking.js";
import { budgetRanOut, onlyExcludedPlansFit, overCapacity, overWindow } from "./reasons.js";
import { Search } from "./search.js";
import { fitRows, Shortlist } from "./shortlist.js";
import { Timeline } from "./timeline.js";
import type { Admission, AdmissionReason, AdmitInput, Plan } from "./types.js";

const WINDOW_REASONS_PER_RESOURCE = 10;

/** Up to this many moves, ties, runners-up and additions may use all that is left of the budget. */
const SMALL_PORTFOLIO_MOVES = 64;
/** Beyond it they get this share, so that a proved answer is not held up for seconds by its details. */
const DETAIL_SHARE = 1 / 8;

/**
 * Decides whether a proposal fits beside the accepted obligations, and if not, finds the least
 * harmful ways to make room. It is pure: the same portfolio, listed in any order, gives the same answer.
 *
 * @example
 * const { decision, plans } = admit({ resources, obligations, proposal });
 * if (decision === "REPLAN") console.log(plans?.[0]?.changes);
 *
 * @throws SpragError `invalid_portfolio`, naming the obligation and the field.
 */
export function admit(input: AdmitInput): Admission {
  checkInput(input);
  const portfolio = compilePortfolio(input);
  const { stocks, moves } = portfolio;
  const timelines = stocks.filter(({ timed }) => timed).map((stock) => new Timeline(portfolio, stock));

  const remaining = remainingByName(portfolio, []);
  const overloads = timelines.flatMap((timeline) => timeline.overloads([], WINDOW_REASONS_PER_RESOURCE));
  const reasons: AdmissionReason[] = [
    ...stocks
      .filter((stock) => stock.remaining < 0)
      .map((stock) => overCapacity(stock.name, -stock.remaining)),
    ...overloads.map(overWindow),
  ];
  if (reasons.length === 0) return { decision: "ADMITTABLE", remaining, optimal: true, reasons };

  const steps = input.budget ?? DEFAULT_BUDGET;
  const search = new Search(portfolio, timelines, new Budget(steps));
  const exclusions = new Exclusions(portfolio, input.exclude ?? []);
  const shortlist = new Shortlist(search, exclusions);
  const optimal = shortlist.proveLeastLoss();
  const hasPlan = shortlist.plans.length > 0;

  if (!optimal) reasons.push(budgetRanOut(steps, hasPlan ? "loss" : "decision"));
  else if (!hasPlan && !exclusions.isEmpty && anyPlanFits(search)) reasons.push(onlyExcludedPlansFit());
  if (moves.length > SMALL_PORTFOLIO_MOVES) search.budget.limitTo(steps * DETAIL_SHARE);

  if (hasPlan) {
    if (optimal && !shortlist.settle()) reasons.push(budgetRanOut(steps, "ranking"));
    const plans = shortlist.plans.map((plan) => describe(portfolio, plan));
    return { decision: "REPLAN", remaining, plans, optimal, reasons };
  }

  const additions = new Additions(search, exclusions, overloads.length === 0);
  if (optimal && !additions.findAll()) reasons.push(budgetRanOut(steps, "additions"));
  return { decision: "REJECT", remaining, additions: additions.list(), optimal, reasons };
}

/** Whether there is a plan when no changes are excluded. */
function anyPlanFits(search: Search): boolean {
  const target = { rows: fitRows(search.portfolio), minimizeLoss: true };
  let found = false;
  search.run({
    exclusions: new Exclusions(search.portfolio, []),
    target: () => (found ? undefined : target),
    wants: () => true,
    take: () => {
      found = true;
    },
    holds: () => false,
  });
  return found;
}

function describe(portfolio: Portfolio, { moves, loss }: Ranked): Plan {
  return {
    changes: moves.map(({ obligation, option }) => ({ obligation: obligation.id, option: option.id })),
    loss: formatFraction(loss.exact),
    remaining: remainingByName(portfolio, moves),
  };
}

function remainingByName({ stocks }: Portfolio, moves: readonly Move[]): Record<string, number> {
  // `fromEntries` defines own keys, where an assignment to "__proto__" would not.
  return Object.fromEntries(stocks.map((stock) => [stock.name, remainingAfter(stock, moves)]));
}
