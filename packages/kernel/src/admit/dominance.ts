import type { Move, Portfolio } from "./portfolio.js";
import type { Row } from "./row.js";
import type { Timeline } from "./timeline.js";

export interface Comparison {
  readonly portfolio: Portfolio;
  readonly rows: readonly Row[];
  readonly timelines: readonly Timeline[];
  /** True for a move in a denied set or in a plan already found. A swap to it may give that very plan. */
  isSpecial(move: Move): boolean;
}

/**
 * Once every plan with `tried` has been searched, a move that is no better need not be: swapping it
 * for `tried` would give a plan at least as good, and there is none. This is what keeps a thousand
 * identical orders from being tried in every combination.
 *
 * A plan may also use another open option of the tried obligation. The two obligations then trade
 * places, which needs the other one to have a stand-in for that option.
 */
export function outdoneBy(
  tried: Move,
  open: readonly Move[],
  comparison: Comparison,
): (move: Move) => boolean {
  const { portfolio, rows, timelines, isSpecial } = comparison;
  if (isSpecial(tried)) return () => false;

  const atLeastAsGood = (a: Move, b: Move): boolean => {
    for (const { gains } of rows) if ((gains[a.index] ?? 0) < (gains[b.index] ?? 0)) return false;
    return (
      a.accepted === b.accepted &&
      a.loss.compare(b.loss) <= 0 &&
      timelines.every((timeline) => timeline.freesAsMuch(a, b))
    );
  };
  const siblings = open.filter((move) => move.owner === tried.owner && move !== tried);
  const canTrade = ({ owner }: Move): boolean =>
    siblings.every((sibling) =>
      portfolio.movesOf[owner]?.some((standIn) => atLeastAsGood(standIn, sibling) && !isSpecial(standIn)),
    );

  return (move) => atLeastAsGood(tried, move) && (move.owner === tried.owner || canTrade(move));
}
