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
}

/** What is left of each resource with nothing changed, in order of name. */
function baseRemaining({ resources, obligations, proposal }: AdmitInput): Map<string, number> {
  const remaining = new Map<string, number>();
  for (const [name, resource] of Object.entries(resources).sort(([a], [b]) => (a < b ? -1 : 1))) {
    let used = resource.reserve ?? 0;
    for (const { demand } of obligations) used += demand[name] ?? 0;
    if (proposal) used += (proposal.demand[name] ?? 0) + (resource.decisions ? 1 : 0);
    remaining.set(name, resource.capacity - used || 0);
  }
  return remaining;
}

export function compilePortfolio(input: AdmitInput): Portfolio {
  const { resources, proposal } = input;
  const obligations = [...input.obligations, ...(proposal ? [proposal] : [])].sort(byId);

  const moves: Move[] = [];
  const movesOf = obligations.map((obligation, owner) => {
    const first = moves.length;
    if (obligation.criticality !== "protected") {
      for (const option of obligation.options?.toSorted(byId) ?? []) {
        const loss = new ChangeLoss(obligation, option);
        moves.push({
          index: moves.length,
          owner,
          obligation,
          option,
          accepted: obligation !== proposal,
          loss,
        });
      }
    }
    return moves.slice(first);
  });

  const stocks = Array.from(baseRemaining(input), ([name, remaining]): Stock => {
    const { capacity = 0, decisions = false, timed = false } = resources[name] ?? {};
    const gains = gainsOf(
      moves,
      ({ obligation, option }) =>
        (obligation.demand[name] ?? 0) - (option.demand[name] ?? 0) - Number(decisions),
    );
    return { name, timed, size: Math.max(capacity, 1), remaining, gains };
  });

  return {
    obligations,
    stocks,
    moves,
    movesOf,
    lossGains: gainsOf(moves, ({ loss }) => -loss.approximate),
    countGains: gainsOf(moves, ({ accepted }) => (accepted ? -1 : 0)),
    costGains: gainsOf(moves, ({ option }) => -(option.cost ?? 0)),
  };
}

export function gainsOf(moves: readonly Move[], gain: (move: Move) => number): Float64Array {
  const gains = new Float64Array(moves.length);
  for (const move of moves) gains[move.index] = gain(move);
  return gains;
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
