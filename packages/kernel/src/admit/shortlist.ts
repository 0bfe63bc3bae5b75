import { contains } from "./branching.js";
import type { Exclusions } from "./exclusions.js";
import type { Portfolio } from "./portfolio.js";
import { compareIds, compareRanked, type Ranked, rank } from "./ranking.js";
import type { Row } from "./row.js";
import type { Goal, Search, Target } from "./search.js";

const PLANS = 3;
const KEYS = ["loss", "count", "cost", "slack", "ids"] as const;
type Key = (typeof KEYS)[number];

/**
 * The best plans found so far.
 *
 * A place on the list is settled by one search for each key of the ranking. Each looks for plans that
 * match the holder on the earlier keys and beat it on this one. That is a set of linear conditions,
 * so it is bounded like any other, where one search by the whole ranking would have to list every tie.
 */
export class Shortlist {
  plans: readonly Ranked[] = [];

  constructor(
    private readonly search: Search,
    private readonly exclusions: Exclusions,
  ) {}

  /** Returns true once the first plan has the least loss, or there is no plan. */
  proveLeastLoss(): boolean {
    return this.challenge(0, "loss");
  }

  /** Settles ties for first place, then the runners-up. Call it after `proveLeastLoss`. */
  settle(): boolean {
    return (
      KEYS.slice(1).every((key) => this.challenge(0, key)) &&
      KEYS.every((key) => (key !== "loss" && this.plans.length < PLANS) || this.challenge(PLANS - 1, key))
    );
  }

  private challenge(place: number, key: Key): boolean {
    const { portfolio } = this.search;
    let target = targetToBeat(portfolio, this.plans[place], key);
    const goal: Goal = {
      exclusions: this.exclusions,
      target: () => target,
      wants: (moves) => {
        if (this.plans.some((plan) => compareIds(plan.moves, moves) === 0)) return false;
        const last = this.plans[PLANS - 1];
        return !last || compareRanked(rank(portfolio, moves), last) < 0;
      },
      take: (moves) => {
        this.plans = [...this.plans, rank(portfolio, moves)].sort(compareRanked).slice(0, PLANS);
        target = targetToBeat(portfolio, this.plans[place], key);
      },
      holds: (move) => this.plans.slice(0, place).some((plan) => contains(plan.moves, move)),
    };
    return this.search.run(goal);
  }
}

/** The rows that say that every resource fits. */
export function fitRows({ stocks }: Portfolio): Row[] {
  return stocks.map(({ gains, remaining }) => ({ gains, need: -remaining }));
}

function targetToBeat(portfolio: Portfolio, holder: Ranked | undefined, key: Key): Target | undefined {
  const fits = fitRows(portfolio);
  if (!holder) return { rows: fits, minimizeLoss: true };

  const lossLimit = { loss: holder.loss, strict: key === "loss" };
  const count = { gains: portfolio.countGains, need: -holder.count };
  const cost = { gains: portfolio.costGains, need: -holder.cost };
  switch (key) {
    case "loss":
      return holder.loss.approximate === 0 ? undefined : { rows: fits, lossLimit, minimizeLoss: true };
    case "count":
      return holder.count === 0 ? undefined : { rows: [...fits, lowered(count)], lossLimit };
    case "cost":
      return holder.cost === 0 ? undefined : { rows: [...fits, count, lowered(cost)], lossLimit };
    case "slack":
      return { rows: [...slackRows(portfolio, holder, true), count, cost], lossLimit };
    case "ids":
      return { rows: [...slackRows(portfolio, holder, false), count, cost], lossLimit, before: holder.moves };
  }
}

/** Asks for one less of a key than the holder has, and steers towards the least. */
function lowered({ gains, need }: Row): Row {
  return { gains, need: need + 1, unit: 1 };
}

/** Every resource keeps at least the holder's smallest slack, or with `strict`, more. */
function slackRows({ stocks }: Portfolio, { slack }: Ranked, strict: boolean): Row[] {
  return stocks.map(({ gains, remaining, size }) => {
    const scaled = slack.numerator * BigInt(size);
    const least = (scaled + slack.denominator - (strict ? 0n : 1n)) / slack.denominator;
    return { gains, need: Number(least - BigInt(remaining)), unit: size };
  });
}
