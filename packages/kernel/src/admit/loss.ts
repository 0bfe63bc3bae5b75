import { addFractions, compareFractions, type Fraction, fraction, ZERO } from "./fraction.js";
import type { Amounts, Criticality, Obligation } from "./types.js";

const WEIGHTS: Record<Criticality, number> = { protected: 0, important: 10, best_effort: 1 };

/** More than the relative error of a float sum of 100,000 losses, which is about 1e-11. */
const ROUNDING = 1e-10;
const MAX_DENOMINATOR = 2 ** 40;

/** The loss of one change or of several: a float for bounds, and the exact value when they cannot tell. */
export abstract class Loss {
  approximate = 0;
  /** The exact loss is a whole multiple of one over this. Infinite when that would be too fine to use. */
  denominator = 1;
  private known: Fraction | undefined;

  get exact(): Fraction {
    this.known ??= this.terms().reduce(addFractions, ZERO);
    return this.known;
  }

  compare(other: Loss): number {
    const difference = this.approximate - other.approximate;
    const error = (this.approximate + other.approximate) * ROUNDING;
    if (Math.abs(difference) > error) return difference;
    // Two different multiples of one step could not be this close.
    if (error * commonDenominator(this.denominator, other.denominator) < 0.25) return 0;
    return compareFractions(this.exact, other.exact);
  }

  protected abstract terms(): Fraction[];
}

/** The weight times the mean, over service fields, of `(old - new) / (old - floor)`. */
export class ChangeLoss extends Loss {
  constructor(
    private readonly promised: Pick<Obligation, "criticality" | "service" | "floor">,
    private readonly offered: Amounts,
  ) {
    super();
    const { criticality, service, floor } = promised;
    // Sorted, so that the float sum does not depend on the order of the keys.
    const fields = Object.keys(service);
    if (fields.length > 1) fields.sort();
    for (const field of fields) {
      const top = WEIGHTS[criticality] * excess(service, offered, field);
      if (top === 0) continue;
      const bottom = fields.length * excess(service, floor, field);
      this.approximate += top / bottom;
      const reduced = bottom > MAX_DENOMINATOR ? Number.POSITIVE_INFINITY : bottom / gcd(top, bottom);
      this.denominator = commonDenominator(this.denominator, reduced);
    }
  }

  protected terms(): Fraction[] {
    const { criticality, service, floor } = this.promised;
    const fields = Object.keys(service);
    // A field that is already at its floor cannot drop, so no term divides by zero.
    return fields
      .filter((field) => excess(service, this.offered, field) > 0)
      .map((field) =>
        fraction(
          BigInt(WEIGHTS[criticality]) * BigInt(excess(service, this.offered, field)),
          BigInt(fields.length) * BigInt(excess(service, floor, field)),
        ),
      );
  }
}

function excess(service: Amounts, level: Amounts, field: string): number {
  return (service[field] ?? 0) - (level[field] ?? 0);
}

export class TotalLoss extends Loss {
  constructor(private readonly parts: readonly { readonly loss: Loss }[]) {
    super();
    for (const { loss } of parts) {
      this.approximate += loss.approximate;
      this.denominator = commonDenominator(this.denominator, loss.denominator);
    }
  }

  protected terms(): Fraction[] {
    return this.parts.map(({ loss }) => loss.exact);
  }
}

/** The total must be below `loss` if `strict`, and otherwise at most `loss`. */
export interface LossLimit {
  readonly loss: Loss;
  readonly strict: boolean;
}

/**
 * The most loss that further changes may add, never understated. Their sum is a multiple of
 * `1 / denominator`, so the room rounds down to one. That is what lets a float bound rule out ties.
 */
export function lossRoom(limit: LossLimit, spent: Loss, denominator: number): number {
  const step =
    1 / commonDenominator(commonDenominator(limit.loss.denominator, spent.denominator), denominator);
  const error = (limit.loss.approximate + spent.approximate) * ROUNDING;
  const room = limit.loss.approximate - spent.approximate - (limit.strict ? step : 0) + error;
  return Number.isFinite(denominator) ? Math.floor(room * denominator) / denominator : room;
}

export function commonDenominator(a: number, b: number): number {
  if (a === b) return a;
  if (a > MAX_DENOMINATOR || b > MAX_DENOMINATOR) return Number.POSITIVE_INFINITY;
  if (Number.isInteger(a / b)) return a;
  const multiple = (a / gcd(a, b)) * b;
  return multiple > MAX_DENOMINATOR ? Number.POSITIVE_INFINITY : multiple;
}

function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b);
}
