import type { Budget } from "./budget.js";
import type { Move, Portfolio } from "./portfolio.js";
import type { Change } from "./types.js";

/** Sets of moves that no plan may contain. */
export class Exclusions {
  private readonly setsWith = new Map<Move, Move[][]>();

  /** A set that names a change which is no longer on offer cannot be in any plan, and is ignored. */
  constructor(portfolio: Portfolio, exclude: readonly (readonly Change[])[]) {
    if (exclude.length === 0) return;
    const movesById = new Map(portfolio.obligations.map(({ id }, owner) => [id, portfolio.movesOf[owner]]));
    for (const changes of exclude) {
      const moves = changes.map(({ obligation, option }) =>
        movesById.get(obligation)?.find((move) => move.option.id === option),
      );
      if (!moves.every((move) => move !== undefined)) continue;
      const set = [...new Set(moves)];
      for (const move of set) {
        const sets = this.setsWith.get(move) ?? [];
        sets.push(set);
        this.setsWith.set(move, sets);
      }
    }
  }

  get isEmpty(): boolean {
    return this.setsWith.size === 0;
  }

  mentions(move: Move): boolean {
    return this.setsWith.has(move);
  }

  /** True if the move is denied by itself. */
  denies(move: Move): boolean {
    return this.setsWith.get(move)?.some((set) => set.length === 1) ?? false;
  }

  /** The moves that would complete a denied set, or nothing if `chosen` already contains one. */
  barredAfter(chosen: readonly Move[], budget: Budget): Set<Move> | undefined {
    const barred = new Set<Move>();
    if (this.isEmpty) return barred;
    const taken = new Set(chosen);
    const touched = new Set(chosen.flatMap((move) => this.setsWith.get(move) ?? []));
    let contained = false;
    // No early exit: the steps spent must not depend on the order in which the sets were listed.
    for (const set of touched) {
      const [missing, ...others] = set.filter((move) => !taken.has(move));
      if (!missing) contained = true;
      else if (others.length === 0) barred.add(missing);
      budget.spend(20 * set.length);
    }
    budget.spend(20 * chosen.length);
    return contained ? undefined : barred;
  }
}
