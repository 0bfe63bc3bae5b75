import type { Budget } from "./budget.js";
import type { Move } from "./portfolio.js";
import type { Row } from "./row.js";

/** The range of what the moves of a pool can gain on one row. */
export interface Reach {
  readonly most: number;
  readonly least: number;
  /** The greatest size of one move's gain. */
  readonly largest: number;
}

/** A row as it stands at one node of the search: `need` is what the chosen moves leave to be met. */
export interface OpenRow extends Row, Reach {
  /**
   * A gain above this counts as this, which meets the row whatever else is chosen. Whole plans fare the
   * same, but a tenth of a move that frees 30 can no longer pass for the 3 that are needed.
   */
  readonly ceiling: number;
}

/** The moves that are still open at one node of the search, in index order, and so grouped by owner. */
export class Pool {
  readonly indexes: number[] = [];
  /** Where each owner's group begins, and then where the last one ends. */
  readonly bounds: number[] = [];

  constructor(
    readonly moves: readonly Move[],
    /** Those of the moves that every plan needs, as far as the last narrowing could tell. */
    readonly forced: readonly Move[] = [],
  ) {
    let owner = -1;
    for (const move of moves) {
      if (move.owner !== owner) this.bounds.push(this.indexes.length);
      owner = move.owner;
      this.indexes.push(move.index);
    }
    this.bounds.push(moves.length);
  }

  get size(): number {
    return this.moves.length;
  }

  get groups(): number {
    return this.bounds.length - 1;
  }

  open({ gains, need, unit = 0 }: Row): OpenRow {
    let reach = this.reach(gains, Number.POSITIVE_INFINITY);
    // The objective keeps its full gains, since exceeding its need is the point.
    const ceiling = unit === 0 && need > reach.least ? need - reach.least : Number.POSITIVE_INFINITY;
    if (ceiling < reach.largest && reach.most > 0) reach = this.reach(gains, ceiling);
    return { gains, need, unit, ceiling, most: reach.most, least: reach.least, largest: reach.largest };
  }

  private reach(gains: Float64Array, ceiling: number): Reach {
    const { indexes, bounds, groups } = this;
    let most = 0;
    let least = 0;
    let largest = 0;
    for (let group = 0, at = 0; group < groups; group++) {
      let high = 0;
      let low = 0;
      for (const end = bounds[group + 1] ?? 0; at < end; at++) {
        const gain = gains[indexes[at] ?? 0] ?? 0;
        if (gain > high) high = gain;
        if (gain < low) low = gain;
      }
      if (high > ceiling) high = ceiling;
      most += high;
      least += low;
      if (high > largest) largest = high;
      if (-low > largest) largest = -low;
    }
    return { most, least, largest };
  }

  /** Adds `weight` times each move's gain to `scores`. */
  addScores(scores: Float64Array, { gains, ceiling }: OpenRow, weight: number): void {
    const { indexes } = this;
    for (let at = 0; at < indexes.length; at++) {
      const gain = gains[indexes[at] ?? 0] ?? 0;
      scores[at] = (scores[at] ?? 0) + weight * (gain < ceiling ? gain : ceiling);
    }
  }

  /**
   * Drops the moves that no plan can use, or returns nothing if there is no plan at all. It leaves
   * each move's weighted gain in `scores`.
   *
   * A plan that meets every row also meets their weighted sum, whatever the weights. The most that sum
   * can be is each owner's best move, and a move that gives up more than the surplus is of no use.
   * Apart from exact comparisons, this is the only place where the search rules out plans by their
   * numbers. So poor weights cost time, and never a plan.
   */
  narrow(
    rows: readonly OpenRow[],
    weights: readonly number[],
    scores: Float64Array,
    budget: Budget,
  ): Pool | undefined {
    const { moves, bounds, groups, size } = this;
    scores.fill(0, 0, size);
    let surplus = 0;
    let magnitude = 0;
    for (const [at, row] of rows.entries()) {
      const weight = weights[at] ?? 0;
      if (!(weight > 0 && Number.isFinite(weight))) continue;
      this.addScores(scores, row, weight);
      surplus -= weight * row.need;
      magnitude += weight * (Math.abs(row.need) + row.most - row.least);
      budget.spend(size);
    }
    // More than rounding can take from these sums, or from the float form of a loss.
    surplus += magnitude * (groups + rows.length + 100) * Number.EPSILON;

    for (let group = 0; group < groups; group++) surplus += this.bestScore(scores, group);
    if (surplus < 0) return undefined;

    const kept: Move[] = [];
    const forced: Move[] = [];
    for (let group = 0, at = 0; group < groups; group++) {
      const lowest = this.bestScore(scores, group) - surplus;
      const keptBefore = kept.length;
      for (const end = bounds[group + 1] ?? 0; at < end; at++) {
        const move = moves[at];
        if (move && !((scores[at] ?? 0) < lowest)) kept.push(move);
      }
      if (lowest > 0 && kept.length === keptBefore + 1) forced.push(...kept.slice(keptBefore));
    }
    budget.spend(4 * size + 6 * kept.length);
    return kept.length === size && forced.length === 0 ? this : new Pool(kept, forced);
  }

  /** At least 0, which is the score of leaving the obligation as it is. */
  private bestScore(scores: Float64Array, group: number): number {
    let best = 0;
    for (let at = this.bounds[group] ?? 0, end = this.bounds[group + 1] ?? 0; at < end; at++) {
      const score = scores[at] ?? 0;
      if (score > best) best = score;
    }
    return best;
  }
}
