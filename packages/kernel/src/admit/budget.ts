/** Enough for a few seconds of search. */
export const DEFAULT_BUDGET = 400_000_000;

/** Counts work instead of time, so that the same input always stops at the same place. */
export class Budget {
  constructor(private stepsLeft: number) {}

  get exhausted(): boolean {
    return this.stepsLeft <= 0;
  }

  /** A step is about one multiplication and addition, on one change. */
  spend(steps: number): void {
    this.stepsLeft -= steps;
  }

  limitTo(steps: number): void {
    this.stepsLeft = Math.min(this.stepsLeft, steps);
  }
}
