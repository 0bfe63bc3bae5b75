import type { Budget } from "./budget.js";
import { Heap } from "./heap.js";
import { invert } from "./matrix.js";
import { type OpenRow, Pool } from "./pool.js";

/** The answer to an easier problem, in which a plan may take a share of a move. It is advice only. */
export interface Relaxed {
  /** The row weights under which `Pool.narrow` rules out the most. */
  readonly weights: number[];
  /** The share taken of each move, by its place in the pool. Shares of 0 are left out. */
  readonly shares: Map<number, number>;
}

/** A basic variable: a row's surplus, or the share that an owner's `choice` takes from its key. */
interface Basic {
  /** `SURPLUS`, or the owner's group in the pool. */
  readonly group: number;
  /** A row, or a place in the pool. The place after the last stands for no change. */
  readonly choice: number;
}

const SURPLUS = -1;
const TOLERANCE = 1e-9;
/** A margin this far below zero is enough for `Pool.narrow` to see that there is no plan. */
const HOPELESS_MARGIN = -1e-3;

/**
 * Maximizes the margin `t` in `gains · shares >= need + unit · t`, by the dual simplex method.
 *
 * Each owner has a key: the choice that takes whatever share its other choices leave. Keys stay out
 * of the basis, which is therefore as small as the number of rows, however many moves there are.
 * Column 0 of the basis is always `t`. One iteration can change the keys of thousands of owners.
 */
export class Relaxation {
  private pool = new Pool([]);
  private rows: readonly OpenRow[] = [];
  /** Brings each row's largest gain to 1. */
  private scales: number[] = [];
  private units: number[] = [];
  /** Each row's need, less what the keys gain. */
  private unmet: number[] = [];
  /** Columns 1 and up. */
  private basis: Basic[] = [];
  private cells = new Float64Array(0);

  private readonly scores: Float64Array;
  private readonly slopes: Float64Array;
  private readonly penalties: Float64Array;
  private readonly keys: Int32Array;
  /** For each owner, the next choice to overtake its key, and the step at which it does. */
  private readonly rivals: Int32Array;
  private readonly crossings: Float64Array;
  private readonly heap: Heap;

  constructor(
    moveCount: number,
    private readonly budget: Budget,
  ) {
    this.scores = new Float64Array(moveCount + 1);
    this.slopes = new Float64Array(moveCount + 1);
    this.penalties = new Float64Array(moveCount + 1);
    this.keys = new Int32Array(moveCount);
    this.rivals = new Int32Array(moveCount);
    this.crossings = new Float64Array(moveCount);
    this.heap = new Heap(this.crossings);
  }

  /** At least one row must have a `unit`. */
  solve(pool: Pool, rows: readonly OpenRow[]): Relaxed {
    this.start(pool, rows);
    let weights = rows.map(() => 0);
    for (let left = 50 + 10 * rows.length; left > 0 && !this.budget.exhausted && this.factor(); left--) {
      const [margin = 0, ...values] = this.values();
      weights = this.weights();
      if (margin < HOPELESS_MARGIN) break;

      const worst = this.mostNegative(values);
      if (!worst) return this.result(weights, values);
      if (worst.isKey) {
        this.swapWithKey(worst.at);
        continue;
      }
      const direction = rows.map((_, row) => -this.inverse(worst.at + 1, row));
      // If nothing ends the step, the direction by itself shows that the rows cannot be met.
      if (!this.step(worst.at, worst.value, weights, direction)) return this.result(direction, []);
    }
    return this.result(weights, []);
  }

  /** Starts with all the weight on one row of the objective, and each owner's best choice for it. */
  private start(pool: Pool, rows: readonly OpenRow[]): void {
    const { size, groups, bounds, indexes } = pool;
    this.pool = pool;
    this.rows = rows;
    this.scales = rows.map(({ largest }) => 1 / (largest || 1));
    const units = rows.map(({ unit = 0, largest }) => unit / (largest || 1));
    const largestUnit = Math.max(...units);
    this.units = units.map((unit) => unit / largestUnit);
    this.unmet = rows.map(({ need, largest }) => need / (largest || 1));
    const first = units.indexOf(largestUnit);
    this.basis = rows
      .map((_, row) => ({ group: SURPLUS, choice: row }))
      .filter(({ choice }) => choice !== first);
    if (this.cells.length < 2 * rows.length ** 2) this.cells = new Float64Array(4 * rows.length ** 2);

    // Many moves have equal gains. A tiny, uneven penalty on each keeps the method from cycling among them.
    for (let at = 0; at < size; at++) {
      this.penalties[at] = 1e-7 * (1 + (Math.imul(indexes[at] ?? 0, 0x9e3779b1) >>> 0) / 2 ** 32);
    }
    this.penalties[size] = 0;

    this.score(rows.map((_, row) => (row === first ? 1 : 0)));
    for (let group = 0; group < groups; group++) {
      this.keys[group] = size;
      let best = size;
      for (let at = bounds[group] ?? 0, end = bounds[group + 1] ?? 0; at < end; at++) {
        if ((this.scores[at] ?? 0) > (this.scores[best] ?? 0)) best = at;
      }
      if (best !== size) this.setKey(group, best);
    }
    this.budget.spend(3 * size);
  }

  private factor(): boolean {
    const { cells, basis } = this;
    const size = this.rows.length;
    cells.fill(0, 0, 2 * size * size);
    for (let row = 0; row < size; row++) {
      const offset = row * 2 * size;
      cells[offset] = -(this.units[row] ?? 0);
      cells[offset + size + row] = 1;
      let column = 1;
      for (const { group, choice } of basis) {
        if (group !== SURPLUS)
          cells[offset + column] = this.gain(row, choice) - this.gain(row, this.keyOf(group));
        else if (choice === row) cells[offset + column] = -1;
        column++;
      }
    }
    this.budget.spend(200 + 4 * size * size);
    return invert(cells, size, this.budget);
  }

  private values(): number[] {
    return this.rows.map((_, column) =>
      this.unmet.reduce((sum, unmet, row) => sum + this.inverse(column, row) * unmet, 0),
    );
  }

  /** The weights under which every basic choice scores the same as its key. */
  private weights(): number[] {
    const weights = this.rows.map((_, row) => -this.inverse(0, row));
    for (const [at, { group, choice }] of this.basis.entries()) {
      if (group === SURPLUS) continue;
      const penalty = (this.penalties[choice] ?? 0) - (this.penalties[this.keyOf(group)] ?? 0);
      for (let row = 0; row < weights.length; row++) {
        weights[row] = (weights[row] ?? 0) + penalty * this.inverse(at + 1, row);
      }
    }
    return weights;
  }

  private mostNegative(values: readonly number[]): { at: number; value: number; isKey: boolean } | undefined {
    let worst = { at: -1, value: -TOLERANCE, isKey: false };
    for (const [at, value] of values.entries()) {
      if (value < worst.value) worst = { at, value, isKey: false };
    }
    for (const [at, { group }] of this.basis.entries()) {
      if (group === SURPLUS) continue;
      const value = this.keyShare(group, values);
      if (value < worst.value - TOLERANCE) worst = { at, value, isKey: true };
    }
    return worst.at < 0 ? undefined : worst;
  }

  private keyShare(group: number, values: readonly number[]): number {
    return this.basis.reduce(
      (share, basic, at) => (basic.group === group ? share - (values[at] ?? 0) : share),
      1,
    );
  }

  private swapWithKey(at: number): void {
    const basic = this.basis[at];
    if (!basic) return;
    this.basis[at] = { group: basic.group, choice: this.keyOf(basic.group) };
    this.setKey(basic.group, basic.choice);
  }

  /**
   * Moves the weights along `direction` until the negative variable at `leaving` would reach zero,
   * changing keys on the way. Whatever ends the step takes that variable's place.
   */
  private step(
    leaving: number,
    value: number,
    weights: readonly number[],
    direction: readonly number[],
  ): boolean {
    const { heap, slopes, pool } = this;
    this.score(weights);
    slopes.fill(0, 0, pool.size + 1);
    this.addWeighted(slopes, direction);

    let entering: Basic | undefined;
    let longest = Number.POSITIVE_INFINITY;
    for (const [row, slope] of direction.entries()) {
      const length = Math.max(0, weights[row] ?? 0) / -slope;
      if (slope < -TOLERANCE && length < longest) {
        longest = length;
        entering = { group: SURPLUS, choice: row };
      }
    }

    heap.clear();
    for (let group = 0, { groups } = pool; group < groups; group++) {
      if (this.findRival(group) < longest) heap.add(group);
    }
    heap.order();
    this.budget.spend(6 * pool.size);

    let shortfall = -value;
    for (
      let group = heap.top;
      group !== undefined && (this.crossings[group] ?? 0) < longest;
      group = heap.top
    ) {
      const choice = this.rivals[group] ?? 0;
      shortfall -= (slopes[choice] ?? 0) - (slopes[this.keyOf(group)] ?? 0);
      if (shortfall <= TOLERANCE || this.basis.some((basic, at) => basic.group === group && at !== leaving)) {
        entering = { group, choice };
        break;
      }
      this.setKey(group, choice);
      this.findRival(group);
      heap.settleTop();
      this.budget.spend(40);
    }

    if (entering) this.basis[leaving] = entering;
    return entering !== undefined;
  }

  /** Finds the first choice to overtake an owner's key, and returns the length of step at which it does. */
  private findRival(group: number): number {
    const { scores, slopes, pool } = this;
    const key = this.keyOf(group);
    const keyScore = scores[key] ?? 0;
    const keySlope = slopes[key] ?? 0;
    let first = Number.POSITIVE_INFINITY;
    for (let at = pool.bounds[group] ?? 0, end = pool.bounds[group + 1] ?? 0; at <= end; at++) {
      const choice = at === end ? pool.size : at;
      const closing = (slopes[choice] ?? 0) - keySlope;
      if (closing <= TOLERANCE) continue;
      const crossing = (keyScore - (scores[choice] ?? 0)) / closing;
      if (crossing < first) {
        first = crossing;
        this.rivals[group] = choice;
      }
    }
    this.crossings[group] = first;
    return first;
  }

  private score(weights: readonly number[]): void {
    const { scores, penalties } = this;
    for (let at = 0, { size } = this.pool; at <= size; at++) scores[at] = -(penalties[at] ?? 0);
    this.addWeighted(scores, weights);
  }

  private addWeighted(totals: Float64Array, weights: readonly number[]): void {
    for (const [row, open] of this.rows.entries()) {
      const weight = weights[row] ?? 0;
      if (Math.abs(weight) < 1e-14) continue;
      this.pool.addScores(totals, open, weight * (this.scales[row] ?? 0));
      this.budget.spend(this.pool.size);
    }
  }

  private result(weights: readonly number[], values: readonly number[]): Relaxed {
    const { size, groups } = this.pool;
    const shares = new Map<number, number>();
    for (let group = 0; group < groups; group++) {
      if (this.keyOf(group) !== size) shares.set(this.keyOf(group), 1);
    }
    for (const [at, { group, choice }] of this.basis.entries()) {
      if (group === SURPLUS) continue;
      shares.set(choice, values[at] ?? 0);
      shares.set(this.keyOf(group), this.keyShare(group, values));
    }
    shares.delete(size);
    this.budget.spend(groups + 20 * shares.size);
    return { weights: weights.map((weight, row) => weight * (this.scales[row] ?? 0)), shares };
  }

  private setKey(group: number, choice: number): void {
    const { unmet } = this;
    const previous = this.keyOf(group);
    for (let row = 0; row < unmet.length; row++) {
      unmet[row] = (unmet[row] ?? 0) + this.gain(row, previous) - this.gain(row, choice);
    }
    this.keys[group] = choice;
    this.budget.spend(3 * unmet.length);
  }

  private keyOf(group: number): number {
    return this.keys[group] ?? 0;
  }

  private gain(row: number, choice: number): number {
    const open = this.rows[row];
    if (!open || choice === this.pool.size) return 0;
    return Math.min(open.gains[this.pool.indexes[choice] ?? 0] ?? 0, open.ceiling) * (this.scales[row] ?? 0);
  }

  private inverse(column: number, row: number): number {
    const size = this.rows.length;
    return this.cells[column * 2 * size + size + row] ?? 0;
  }
}
