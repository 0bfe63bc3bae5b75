import { compareFractions, type Fraction } from "./fraction.js";
import { type Loss, TotalLoss } from "./loss.js";
import { type Move, type Portfolio, remainingAfter, totalGain } from "./portfolio.js";

/** A plan with the keys that it ranks by. */
export interface Ranked {
  /** In index order. */
  readonly moves: readonly Move[];
  readonly loss: Loss;
  /** How many accepted obligations it changes. */
  readonly count: number;
  readonly cost: number;
  /** The smallest `remaining / max(capacity, 1)`. */
  readonly slack: Fraction;
}

/** The portfolio must have a resource, as any that needs a plan does. */
export function rank({ stocks, countGains, costGains }: Portfolio, moves: readonly Move[]): Ranked {
  const slack = stocks
    .map((stock) => ({ numerator: BigInt(remainingAfter(stock, moves)), denominator: BigInt(stock.size) }))
    .reduce((a, b) => (compareFractions(a, b) <= 0 ? a : b));
  const count = -totalGain(countGains, moves);
  return { moves, loss: new TotalLoss(moves), count, cost: -totalGain(costGains, moves), slack };
}

/** Negative if `a` is the better plan. */
export function compareRanked(a: Ranked, b: Ranked): number {
  return (
    a.loss.compare(b.loss) ||
    a.count - b.count ||
    a.cost - b.cost ||
    compareFractions(b.slack, a.slack) ||
    compareIds(a.moves, b.moves)
  );
}

/** As words sort in a dictionary. Both lists are in index order, which is the order of their ids. */
export function compareIds(a: readonly Move[], b: readonly Move[]): number {
  for (let at = 0; at < a.length && at < b.length; at++) {
    const difference = (a[at]?.index ?? 0) - (b[at]?.index ?? 0);
    if (difference !== 0) return difference;
  }
  return a.length - b.length;
}
