/** An exact rational number. The denominator is positive. */
export interface Fraction {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

export const ZERO: Fraction = { numerator: 0n, denominator: 1n };

/** In lowest terms. */
export function fraction(numerator: bigint, denominator: bigint): Fraction {
  const divisor = gcd(numerator, denominator);
  return { numerator: numerator / divisor, denominator: denominator / divisor };
}

/** Stays in lowest terms without a gcd of two long numbers, as long as one argument is short. */
export function addFractions(a: Fraction, b: Fraction): Fraction {
  const shared = gcd(a.denominator, b.denominator);
  if (shared === 1n) {
    const numerator = a.numerator * b.denominator + b.numerator * a.denominator;
    return { numerator, denominator: a.denominator * b.denominator };
  }
  const numerator = a.numerator * (b.denominator / shared) + b.numerator * (a.denominator / shared);
  const divisor = gcd(numerator, shared);
  return {
    numerator: numerator / divisor,
    denominator: (a.denominator / shared) * (b.denominator / divisor),
  };
}

export function compareFractions(a: Fraction, b: Fraction): number {
  const difference = a.numerator * b.denominator - b.numerator * a.denominator;
  return difference < 0n ? -1 : difference > 0n ? 1 : 0;
}

export function formatFraction({ numerator, denominator }: Fraction): string {
  return denominator === 1n ? `${numerator}` : `${numerator}/${denominator}`;
}

function gcd(first: bigint, second: bigint): bigint {
  let [a, b] = [first, second];
  while (b !== 0n) [a, b] = [b, a % b];
  return a < 0n ? -a : a;
}
