import { branchByIds, branchByShares, chosenAt, type Node, rootNode, withMoves } from "./branching.js";
import type { Budget } from "./budget.js";
import { outdoneBy } from "./dominance.js";
import type { Exclusions } from "./exclusions.js";
import { commonDenominator, type LossLimit, lossRoom, TotalLoss } from "./loss.js";
import { type OpenRow, Pool } from "./pool.js";
import { type Move, type Portfolio, totalGain } from "./portfolio.js";
import { Relaxation } from "./relaxation.js";
import type { Row } from "./row.js";
import type { Timeline } from "./timeline.js";

/** What a plan must meet to be of interest. It tightens as plans are found. */
export interface Target {
  readonly rows: readonly Row[];
  readonly lossLimit?: LossLimit;
  /** Set when the least loss is the objective. Otherwise some row has a `unit`. */
  readonly minimizeLoss?: boolean;
  /** Set when only plans whose ids sort before these are of interest. */
  readonly before?: readonly Move[];
}

export interface Goal {
  readonly exclusions: Exclusions;
  /** Nothing, once no plan could be of interest. */
  target(): Target | undefined;
  /** The exact test of moves that meet the target's rows. They are in index order. */
  wants(moves: readonly Move[]): boolean;
  /** Takes a wanted plan whose windows fit. */
  take(moves: readonly Move[]): void;
  /** True for a move of a plan that was taken and still meets the target. */
  holds(move: Move): boolean;
}

const WINDOW_ROWS_PER_CHECK = 16;
const STEPS_PER_NODE = 1000;
const RESTART_DEPTH = 200;

/** Depth-first branch and bound over sets of moves, with its own stack. */
export class Search {
  /** Of the quadratically many intervals, only those that some plan was seen to overload. */
  private readonly windowRows: Row[] = [];
  private readonly relaxation: Relaxation;
  private readonly scores: Float64Array;
  private readonly ownerTaken: Uint8Array;
  private readonly countUpGains: Float64Array;
  private readonly greatestLoss: number;
  private plansTaken = 0;

  constructor(
    readonly portfolio: Portfolio,
    private readonly timelines: readonly Timeline[],
    readonly budget: Budget,
  ) {
    this.relaxation = new Relaxation(portfolio.moves.length, budget);
    this.scores = new Float64Array(portfolio.moves.length);
    this.ownerTaken = new Uint8Array(portfolio.obligations.length);
    this.countUpGains = portfolio.countGains.map((gain) => -gain);
    this.greatestLoss = 1 - totalGain(portfolio.lossGains, portfolio.moves);
    this.fitsWindows([]);
  }

  /** Gives the goal every plan that it wants. Returns false if the budget ran out first. */
  run(goal: Goal): boolean {
    const { moves } = this.portfolio;
    const { exclusions } = goal;
    const root = rootNode(exclusions.isEmpty ? moves : moves.filter((move) => !exclusions.denies(move)));
    let stack = [root];
    for (let node = stack.pop(); node && goal.target(); node = stack.pop()) {
      if (this.budget.exhausted) return false;
      const taken = this.plansTaken;
      for (const child of this.visit(node, goal)) stack.push(child);
      // Against the new plan, one bound at the root settles most of a long dive. Backtracking needs one for each move.
      if (this.plansTaken > taken && stack.length > RESTART_DEPTH) stack = [root];
    }
    return true;
  }

  /** Returns the node's children, with the one to search first at the end. */
  private visit(node: Node, goal: Goal): Node[] {
    const chosen = chosenAt(node);
    this.budget.spend(STEPS_PER_NODE + 60 * chosen.length);
    const barred = goal.exclusions.barredAfter(chosen, this.budget);
    if (!barred) return [];

    this.offer(node, chosen, goal);
    const target = goal.target();
    if (!target) return [];

    let pool = this.openMoves(node, chosen, barred, goal, target);
    for (;;) {
      const rows = this.rowsLeft(node, chosen, target, pool.indexes).map((row) => pool.open(row));
      this.budget.spend(rows.length * (50 + 2 * pool.size));
      const screened = this.screen(pool, rows);
      if (!screened?.size) return [];
      if (screened.size < pool.size / 2) {
        pool = screened;
        continue;
      }

      const binding = rows.filter((row) => row.unit || row.least < row.need);
      const { weights, shares } = this.relaxation.solve(screened, binding);
      const narrowed = screened.narrow(binding, weights, this.scores, this.budget);
      if (!narrowed?.size) return [];
      if (narrowed.forced.length > 0 && !target.before)
        return [withMoves(node, narrowed.moves, narrowed.forced)];
      // Fewer moves may mean coarser steps of loss, and so a tighter bound.
      if (narrowed.size < screened.size / 2) {
        pool = narrowed;
        continue;
      }

      if (target.before) return branchByIds(node, narrowed.moves, chosen, target.before);
      return branchByShares(node, narrowed.moves, chosen, {
        moves: screened.moves,
        shares,
        scores: this.scores,
      });
    }
  }

  /** The chosen moves may be a plan already. Even then the search goes on, for a runner-up may contain them. */
  private offer(node: Node, chosen: readonly Move[], goal: Goal): void {
    const target = goal.target();
    if (!target || this.rowsLeft(node, chosen, target, []).some(({ need }) => need > 0)) return;
    const moves = chosen.toSorted((a, b) => a.index - b.index);
    this.budget.spend(STEPS_PER_NODE + 100 * moves.length);
    if (!goal.wants(moves) || !this.fitsWindows(moves)) return;
    goal.take(moves);
    this.plansTaken++;
  }

  private fitsWindows(moves: readonly Move[]): boolean {
    const known = this.windowRows.length;
    for (const timeline of this.timelines) {
      this.budget.spend(20 * timeline.size);
      for (const overload of timeline.overloads(moves, WINDOW_ROWS_PER_CHECK)) {
        this.windowRows.push(timeline.row(overload));
        // Charged above its time, so that the budget also limits the memory that these rows hold.
        this.budget.spend(50 * (this.portfolio.moves.length + timeline.size));
        if (this.budget.exhausted) return false;
      }
    }
    return this.windowRows.length === known;
  }

  private openMoves(
    node: Node,
    chosen: readonly Move[],
    barred: Set<Move>,
    goal: Goal,
    target: Target,
  ): Pool {
    const { ownerTaken, portfolio, timelines } = this;
    const { tried } = node;
    for (const { owner } of chosen) ownerTaken[owner] = 1;
    let moves = node.moves.filter((move) => ownerTaken[move.owner] === 0 && move !== tried);
    for (const { owner } of chosen) ownerTaken[owner] = 0;

    if (barred.size > 0) moves = moves.filter((move) => !barred.has(move));
    if (tried) {
      const isSpecial = (move: Move): boolean => goal.exclusions.mentions(move) || goal.holds(move);
      const isOutdone = outdoneBy(tried, moves, { portfolio, rows: target.rows, timelines, isSpecial });
      const options = portfolio.movesOf[tried.owner]?.length ?? 0;
      this.budget.spend(moves.length * (10 + options * options));
      moves = moves.filter((move) => !isOutdone(move));
    }
    this.budget.spend(6 * node.moves.length + 8 * moves.length);
    return new Pool(moves);
  }

  /** What some of the moves at the `open` indexes must still gain, on top of the chosen ones. */
  private rowsLeft(node: Node, chosen: readonly Move[], target: Target, open: readonly number[]): Row[] {
    const { lossGains, countGains, lossDenominators } = this.portfolio;
    const whole = [...target.rows, ...this.windowRows];
    if (node.fewest > 0) whole.push({ gains: this.countUpGains, need: node.fewest });
    if (Number.isFinite(node.most)) whole.push({ gains: countGains, need: -node.most });
    const rows = whole.map(({ gains, need, unit = 0 }) => ({
      gains,
      need: need - totalGain(gains, chosen),
      unit,
    }));
    this.budget.spend(rows.length * (20 + 2 * chosen.length) + 4 * open.length);

    let room = this.greatestLoss;
    if (target.lossLimit) {
      let denominator = 1;
      for (const index of open) denominator = commonDenominator(denominator, lossDenominators[index] ?? 1);
      room = lossRoom(target.lossLimit, new TotalLoss(chosen), denominator);
    }
    rows.push({ gains: lossGains, need: -room, unit: target.minimizeLoss ? 1 : 0 });
    return rows;
  }

  /** Narrows the pool by each row alone, which is cheap and often removes most of it. */
  private screen(pool: Pool, rows: readonly OpenRow[]): Pool | undefined {
    let screened: Pool | undefined = pool;
    for (const row of rows) {
      if (row.most - row.need >= (row.most > 0 ? 2 : 1) * row.largest) continue;
      screened = screened?.narrow([row], [1], this.scores, this.budget);
    }
    return screened;
  }
}
