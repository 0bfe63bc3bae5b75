import type { Move } from "./portfolio.js";
import { compareIds } from "./ranking.js";

/** The chosen moves, newest first. Nodes share their tails. */
interface Path {
  readonly move: Move;
  readonly rest: Path | undefined;
}

/** All plans that have the moves of `path`, and any others from `moves`. */
export interface Node {
  readonly path: Path | undefined;
  readonly moves: readonly Move[];
  /** A move to leave out, because every plan with it is searched before this node. */
  readonly tried: Move | undefined;
  /** The range of the number of accepted obligations that the plan changes. */
  readonly fewest: number;
  readonly most: number;
}

/** The relaxed answer at a node. Shares and scores are by place in `moves`. */
export interface Advice {
  readonly moves: readonly Move[];
  readonly shares: ReadonlyMap<number, number>;
  readonly scores: Float64Array;
}

const NEARLY = 1e-4;
/** With this many whole moves, solving again after each one would spend the budget before the first plan. */
const MANY_MOVES = 16;

export function rootNode(moves: readonly Move[]): Node {
  return { path: undefined, moves, tried: undefined, fewest: 0, most: Number.POSITIVE_INFINITY };
}

/** In the order in which they were chosen. */
export function chosenAt(node: Node): Move[] {
  const chosen: Move[] = [];
  for (let path = node.path; path; path = path.rest) chosen.push(path.move);
  return chosen.reverse();
}

/** The only child of a node whose every plan has the `forced` moves. */
export function withMoves(node: Node, open: readonly Move[], forced: readonly Move[]): Node {
  const path = forced.reduce((rest: Path | undefined, move) => ({ move, rest }), node.path);
  return { ...node, path, moves: open, tried: undefined };
}

/**
 * Follows the relaxed answer. If that changes 4.6 obligations, the node splits into "5 or more" and
 * "4 or fewer", which raises the bound far more than fixing any one of many similar moves.
 * Otherwise it splits on the partly taken move with the most loss, where the bound is furthest off.
 */
export function branchByShares(
  node: Node,
  open: readonly Move[],
  chosen: readonly Move[],
  advice: Advice,
): Node[] {
  let count = chosen.filter(({ accepted }) => accepted).length;
  const whole: { move: Move; score: number }[] = [];
  let partial: Move | undefined;
  for (const [at, share] of advice.shares) {
    const move = advice.moves[at];
    if (!move) continue;
    if (move.accepted) count += share;
    if (share < NEARLY || !contains(open, move)) continue;
    if (share > 1 - NEARLY) whole.push({ move, score: advice.scores[at] ?? 0 });
    else if (!partial || move.loss.approximate > partial.loss.approximate) partial = move;
  }

  if (Math.abs(count - Math.round(count)) > NEARLY && count > node.fewest && count < node.most) {
    const rest = { ...node, moves: open, tried: undefined };
    return [
      { ...rest, most: Math.floor(count) },
      { ...rest, fewest: Math.ceil(count) },
    ];
  }
  if (partial && whole.length < MANY_MOVES) return dive(node, open, [partial]);

  // The surest moves go first, so that backtracking reconsiders the doubtful ones soonest.
  const picks = whole.sort((a, b) => b.score - a.score).map(({ move }) => move);
  if (partial) picks.push(partial);
  if (picks.length > 0) return dive(node, open, onePerOwner(picks));
  const best = advice.moves[bestPlace(advice)];
  return dive(node, open, best && contains(open, best) ? [best] : open.slice(0, 1));
}

/** Takes moves in order of id, so that the first plan found among equals is the one that ranks first. */
export function branchByIds(
  node: Node,
  open: readonly Move[],
  chosen: readonly Move[],
  before: readonly Move[],
): Node[] {
  const first = open.slice(0, 1);
  return compareIds([...chosen, ...first], before) < 0 ? dive(node, open, first) : [];
}

/** One child for each pick, which has the picks before it and leaves it out, and then one with them all. */
function dive({ path: start, fewest, most }: Node, moves: readonly Move[], picks: readonly Move[]): Node[] {
  const children: Node[] = [];
  let path = start;
  for (const move of picks) {
    children.push({ path, moves, tried: move, fewest, most });
    path = { move, rest: path };
  }
  children.push({ path, moves, tried: undefined, fewest, most });
  return children;
}

/** Shares are floats, so nothing else promises this. */
function onePerOwner(moves: readonly Move[]): Move[] {
  const owners = new Set<number>();
  return moves.filter(({ owner }) => !owners.has(owner) && owners.add(owner));
}

function bestPlace({ moves, scores }: Advice): number {
  let best = 0;
  for (let at = 1; at < moves.length; at++) if ((scores[at] ?? 0) > (scores[best] ?? 0)) best = at;
  return best;
}

/** A binary search of moves that are in index order. */
export function contains(moves: readonly Move[], move: Move): boolean {
  let low = 0;
  let high = moves.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((moves[middle]?.index ?? 0) < move.index) low = middle + 1;
    else high = middle;
  }
  return moves[low] === move;
}
