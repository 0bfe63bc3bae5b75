import { ChangeLoss, type Loss } from "./loss.js";
import type { AdmitInput, Obligation, ObligationOption } from "./types.js";

/** One change that a plan could make. */
export interface Move {
  /** Its place among all moves, which are in order of obligation id and then option id. */
  readonly index: number;
  /** Its obligation's place among all obligations. A plan has at most one move of each owner. */
  readonly owner: number;
  readonly obligation: Obligation;
  readonly option: ObligationOption;
  /** False for the proposal's own options. */
  readonly accepted: boolean;
  readonly loss: Loss;
}

/** One resource, as the search sees it. */
export interface Stock {
  readonly name: string;
  readonly timed: boolean;
  /** `max(capacity, 1)`: what an amount is divided by to compare it across resources. */
  readonly size: number;
  /** What is left with nothing changed. */
  readonly remaining: number;
  /** What each obligation needs now, by owner. */
  readonly demands: Float64Array;
  /** What each move frees, after its cost in decisions. */
  readonly gains: Float64Array;
}

/** The input in one canonical order, so that nothing later can depend on how it was listed. */
export interface Portfolio {
  /** Includes the proposal. */
  readonly obligations: readonly Obligation[];
  readonly stocks: readonly Stock[];
  readonly moves: readonly Move[];
  /** Each obligation's moves, by owner. */
  readonly movesOf: readonly (readonly Move[])[];
  /** What each move gains on the keys of the ranking. Less is better there, so these are negative. */
  readonly lossGains: Float64Array;
  readonly countGains: Float64Array;
  readonly costGains: Float64Array;
  /** Each move's `loss.denominator`. */
  readonly lossDenominators: Float64Array;
}

export function compilePortfolio({ resources, obligations: accepted, proposal }: AdmitInput): Portfolio {
  const obligations = [...accepted, ...(proposal ? [proposal] : [])].sort(byId);

  const moves: Move[] = [];
  const movesOf = obligations.map((obligation, owner) => {
    const { criticality, service, floor, options } = obligation;
    if (criticality === "protected" || !options) return [];
    const promised = { criticality, service, floor };
    return options.toSorted(byId).map((option) => {
      const loss = new ChangeLoss(promised, option.service);
      const move = {
        index: moves.length,
        owner,
        obligation,
        option,
        accepted: obligation !== proposal,
        loss,
      };
      moves.push(move);
      return move;
    });
  });

  const demandsNow = obligations.map(({ demand }) => demand);
  const demandsAfter = moves.map(({ option }) => option.demand);
  const stocks = Object.entries(resources)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { capacity, reserve = 0, decisions, timed = false }]): Stock => {
      const perDecision = decisions ? 1 : 0;
      const demands = new Float64Array(demandsNow.map((demand) => demand[name] ?? 0));
      const used = demands.reduce((sum, demand) => sum + demand, reserve + (proposal ? perDecision : 0));
      const gains = byMove(
        moves,
        ({ index, owner }) => (demands[owner] ?? 0) - (demandsAfter[index]?.[name] ?? 0) - perDecision,
      );
      return { name, timed, size: Math.max(capacity, 1), remaining: capacity - used, demands, gains };
    });

  return {
    obligations,
    stocks,
    moves,
    movesOf,
    lossGains: byMove(moves, ({ loss }) => -loss.approximate),
    countGains: byMove(moves, ({ accepted }) => (accepted ? -1 : 0)),
    costGains: byMove(moves, ({ option }) => -(option.cost ?? 0)),
    lossDenominators: byMove(moves, ({ loss }) => loss.denominator),
  };
}

export function byMove(moves: readonly Move[], value: (move: Move) => number): Float64Array {
  const values = new Float64Array(moves.length);
  for (const move of moves) values[move.index] = value(move);
  return values;
}

export function totalGain(gains: Float64Array, moves: readonly Move[]): number {
  let total = 0;
  for (const { index } of moves) total += gains[index] ?? 0;
  return total;
}

export function remainingAfter(stock: Stock, moves: readonly Move[]): number {
  return stock.remaining + totalGain(stock.gains, moves);
}

/** By UTF-16 code unit, which no locale changes. Ids are unique. */
function byId(a: { readonly id: string }, b: { readonly id: string }): number {
  return a.id < b.id ? -1 : 1;
}
