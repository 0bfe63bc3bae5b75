import type { Exclusions } from "./exclusions.js";
import { addFractions, compareFractions, type Fraction, fraction, ZERO } from "./fraction.js";
import { type Move, remainingAfter } from "./portfolio.js";
import type { Search } from "./search.js";

/** An amount for each resource, in order of name. */
type Vector = readonly number[];

/**
 * The Pareto-minimal additions of capacity.
 *
 * A zone holds all additions up to a limit on each resource. The open zones together hold exactly
 * those that no addition found so far beats or equals. Searching one either shows it to be empty, or
 * finds a minimal addition, which splits every zone that holds it.
 */
export class Additions {
  private found: Vector[] = [];
  private openZones: Vector[];
  private readonly emptyZones: Vector[] = [];
  /** More than any plan could be short by. */
  private readonly ceiling: Vector;

  constructor(
    private readonly search: Search,
    private readonly exclusions: Exclusions,
    windowsFitUnchanged: boolean,
  ) {
    this.ceiling = search.portfolio.stocks.map(({ gains, remaining }) =>
      gains.reduce((short, gain) => short + Math.max(0, -gain), Math.max(0, -remaining) + 1),
    );
    this.openZones = [this.ceiling];
    // This one costs no search, so it is there even when the budget is gone.
    if (windowsFitUnchanged) this.record(this.shortfall([]));
  }

  /** Returns false if the budget ran out. Each addition still makes room then, but may not be minimal. */
  findAll(): boolean {
    // Adding to one resource alone is the easiest advice to act on, so those zones come first.
    const { ceiling } = this;
    const alone = ceiling.map((_, only) => ceiling.map((limit, at) => (at === only ? limit : 0)));
    if (!alone.every((zone) => this.explore(zone))) return false;
    for (let zone = this.openZones[0]; zone; zone = this.openZones[0]) {
      if (!this.explore(zone)) return false;
    }
    return true;
  }

  /** The smallest first, by the sum of each amount over its resource's capacity. */
  list(): Record<string, number>[] {
    const { stocks } = this.search.portfolio;
    const size = (addition: Vector): Fraction =>
      stocks
        .map((stock, at) => fraction(BigInt(addition[at] ?? 0), BigInt(stock.size)))
        .reduce(addFractions, ZERO);
    return this.found
      .map((addition) => ({ addition, size: size(addition) }))
      .sort((a, b) => compareFractions(a.size, b.size) || compareVectors(a.addition, b.addition))
      .map(({ addition }) =>
        Object.fromEntries(
          stocks.map(({ name }, at) => [name, addition[at] ?? 0] as const).filter(([, amount]) => amount > 0),
        ),
      );
  }

  /** Lowers one resource after another as far as it will go, which ends at a minimal addition. */
  private explore(zone: Vector): boolean {
    let best: Vector | undefined;
    let complete = true;
    for (const [resource, limit] of zone.entries()) {
      if (limit === 0 && (best || resource < zone.length - 1)) continue;
      const limits = (): Vector => (best ? best.with(resource, (best[resource] ?? 0) - 1) : zone);
      complete = this.minimize(resource, limits, (addition) => {
        best = addition;
      });
      if (!complete || !best) break;
    }

    if (best) this.record(best);
    else if (complete) {
      this.emptyZones.push(zone);
      this.openZones = this.openZones.filter((open) => !within(open, zone));
    }
    return complete;
  }

  private minimize(resource: number, limits: () => Vector, improve: (addition: Vector) => void): boolean {
    const { stocks } = this.search.portfolio;
    return this.search.run({
      exclusions: this.exclusions,
      target: () => {
        const most = limits();
        if ((most[resource] ?? 0) < 0) return undefined;
        const rows = stocks.map(({ gains, remaining }, at) => ({
          gains,
          need: -remaining - (most[at] ?? 0),
          unit: at === resource ? 1 : 0,
        }));
        return { rows };
      },
      wants: () => true,
      take: (moves) => improve(this.shortfall(moves)),
      holds: () => false,
    });
  }

  private record(addition: Vector): void {
    if (this.found.some((known) => within(known, addition))) return;
    this.found = [...this.found.filter((known) => !within(addition, known)), addition];

    const zones = this.openZones.filter((zone) => !within(addition, zone));
    const parts = this.openZones
      .filter((zone) => within(addition, zone))
      .flatMap((zone) => addition.flatMap((amount, at) => (amount > 0 ? [zone.with(at, amount - 1)] : [])));
    const { budget } = this.search;
    for (const [at, part] of parts.entries()) {
      const holdsPart = (zone: Vector): boolean => within(part, zone);
      const redundant =
        !budget.exhausted &&
        (zones.some(holdsPart) || this.emptyZones.some(holdsPart) || parts.slice(at + 1).some(holdsPart));
      if (!redundant) zones.push(part);
      budget.spend(5 * (zones.length + this.emptyZones.length + parts.length));
    }
    this.openZones = zones;
  }

  private shortfall(moves: readonly Move[]): Vector {
    return this.search.portfolio.stocks.map((stock) => Math.max(0, -remainingAfter(stock, moves)));
  }
}

function within(vector: Vector, limits: Vector): boolean {
  return vector.every((amount, at) => amount <= (limits[at] ?? 0));
}

function compareVectors(a: Vector, b: Vector): number {
  return a.map((amount, at) => amount - (b[at] ?? 0)).find((difference) => difference !== 0) ?? 0;
}
