import { byMove, type Move, type Portfolio, type Stock } from "./portfolio.js";
import type { Row } from "./row.js";
import type { TimeWindow } from "./types.js";

const MINUTE_MS = 60_000;

/** An interval that holds `over` more minutes of work than fit in it. */
export interface Overload {
  readonly resource: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly over: number;
}

/** A window that an obligation has now, or could move to. */
interface Slot {
  readonly startMs: number;
  readonly endMs: number;
  /** Its start's place among all distinct starts. */
  startRank: number;
  minutes: number;
}

/** The windows of one timed resource. */
export class Timeline {
  private readonly slotsByEnd: Slot[] = [];
  private readonly starts: number[];
  /** By owner. */
  private readonly slotBefore: (Slot | undefined)[];
  /** By move index. */
  private readonly slotAfter: (Slot | undefined)[];

  constructor(
    private readonly portfolio: Portfolio,
    private readonly stock: Stock,
  ) {
    this.slotBefore = portfolio.obligations.map(
      ({ window }, owner) => window && this.addSlot(window, this.minutesBefore(owner)),
    );
    this.slotAfter = portfolio.moves.map(({ owner, option }) =>
      option.window ? this.addSlot(option.window, 0) : this.slotBefore[owner],
    );

    this.starts = [];
    for (const slot of this.slotsByEnd.sort((a, b) => a.startMs - b.startMs)) {
      if (this.starts.at(-1) !== slot.startMs) this.starts.push(slot.startMs);
      slot.startRank = this.starts.length - 1;
    }
    this.slotsByEnd.sort((a, b) => a.endMs - b.endMs);
  }

  get size(): number {
    return this.slotsByEnd.length;
  }

  /** Up to `limit` intervals that are over after `moves`: the worst first, and no two overlapping. */
  overloads(moves: readonly Move[], limit: number): Overload[] {
    for (const move of moves) this.shift(move, 1);
    const all = this.sweep();
    for (const move of moves) this.shift(move, -1);

    all.sort((a, b) => b.over - a.over || a.endMs - a.startMs - (b.endMs - b.startMs));
    const apart: Overload[] = [];
    for (const overload of all) {
      if (apart.length === limit) break;
      if (apart.every(({ startMs, endMs }) => endMs <= overload.startMs || overload.endMs <= startMs)) {
        apart.push(overload);
      }
    }
    return apart;
  }

  /** The condition that the work inside this interval fits it. */
  row({ startMs, endMs }: Overload): Row {
    const inside = (slot: Slot | undefined): boolean =>
      slot !== undefined && slot.startMs >= startMs && slot.endMs <= endMs;

    const need = this.slotBefore.reduce(
      (sum, slot, owner) => (inside(slot) ? sum + this.minutesBefore(owner) : sum),
      -Math.floor((endMs - startMs) / MINUTE_MS),
    );
    const gains = byMove(
      this.portfolio.moves,
      (move) =>
        (inside(this.slotBefore[move.owner]) ? this.minutesBefore(move.owner) : 0) -
        (inside(this.slotAfter[move.index]) ? this.minutesAfter(move) : 0),
    );
    return { gains, need };
  }

  /** True if `a` frees at least as much as `b` in every interval. False may only mean that it is not obvious. */
  freesAsMuch(a: Move, b: Move): boolean {
    const [fromA, toA] = [this.slotBefore[a.owner], this.slotAfter[a.index]];
    const [fromB, toB] = [this.slotBefore[b.owner], this.slotAfter[b.index]];
    if (!sameWindow(fromA, fromB) || !sameWindow(toA, toB)) return false;
    const moreBefore = this.minutesBefore(a.owner) - this.minutesBefore(b.owner);
    const moreAfter = this.minutesAfter(a) - this.minutesAfter(b);
    return sameWindow(fromA, toA) ? moreBefore >= moreAfter : moreBefore >= 0 && moreAfter <= 0;
  }

  /**
   * For each end, the worst interval that ends there, in one pass.
   *
   * Each start has a finish: the start plus the work seen so far that begins at or after it. New work
   * raises the finish of every start up to its own, so a start that falls behind an earlier one never
   * catches up, and is dropped. The finishes that are left rise from start to start, and the last is
   * the worst. Only their differences are stored, in `leadMs`.
   */
  private sweep(): Overload[] {
    const { starts } = this;
    const resource = this.stock.name;
    const leadMs = new Float64Array(starts.length);
    const next = new Int32Array(starts.length);
    // Points at the start itself while it is kept, and at an earlier one once it is dropped.
    const keptAt = new Int32Array(starts.length);
    const overloads: Overload[] = [];
    let opened = 0;
    let last = 0;
    let finishMs = Number.NEGATIVE_INFINITY;

    for (const { endMs, startRank, minutes } of this.slotsByEnd) {
      if (minutes === 0) continue;
      for (; opened < starts.length && (starts[opened] ?? endMs) < endMs; opened++) {
        const startMs = starts[opened] ?? endMs;
        if (startMs >= finishMs) {
          leadMs[opened] = startMs - finishMs;
          next[last] = opened;
          last = opened;
          finishMs = startMs;
        }
        keptAt[opened] = last;
      }

      const kept = findKept(keptAt, startRank);
      let workMs = minutes * MINUTE_MS;
      while (kept !== last && workMs > 0) {
        const following = next[kept] ?? last;
        const lead = leadMs[following] ?? 0;
        leadMs[following] = lead - workMs;
        workMs = Math.max(0, workMs - lead);
        if (workMs === 0) break;
        keptAt[following] = kept;
        next[kept] = next[following] ?? last;
        if (following === last) last = kept;
      }
      finishMs += workMs;

      if (finishMs > endMs) {
        const over = Math.ceil((finishMs - endMs) / MINUTE_MS);
        overloads.push({ resource, startMs: starts[last] ?? endMs, endMs, over });
      }
    }
    return overloads;
  }

  private shift(move: Move, direction: 1 | -1): void {
    const from = this.slotBefore[move.owner];
    const to = this.slotAfter[move.index];
    if (from) from.minutes -= direction * this.minutesBefore(move.owner);
    if (to) to.minutes += direction * this.minutesAfter(move);
  }

  private addSlot({ start, end }: TimeWindow, minutes: number): Slot {
    const slot = { startMs: Date.parse(start), endMs: Date.parse(end), startRank: 0, minutes };
    this.slotsByEnd.push(slot);
    return slot;
  }

  private minutesBefore(owner: number): number {
    return this.stock.demands[owner] ?? 0;
  }

  private minutesAfter({ owner, index }: Move): number {
    return this.minutesBefore(owner) - (this.stock.gains[index] ?? 0);
  }
}

/** The latest kept start at or before `rank`. It shortens the path as it goes. */
function findKept(keptAt: Int32Array, rank: number): number {
  let at = rank;
  while (keptAt[at] !== at) {
    const further = keptAt[keptAt[at] ?? 0] ?? 0;
    keptAt[at] = further;
    at = further;
  }
  return at;
}

function sameWindow(a: Slot | undefined, b: Slot | undefined): boolean {
  return a?.startMs === b?.startMs && a?.endMs === b?.endMs;
}
