import { type StaleRow, SWEEPS, type Transaction } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import type { Turns } from "./turns.js";

/** How many rows are held in memory and sorted together. The more there are, the more of them share a page. */
const ROWS_A_SORT = 50_000;
const ROWS_A_COMMIT = 2500;

/**
 * Moves the index rows of what has been erased to their aliases. An alias lies anywhere in its index, and a commit costs
 * as much as the pages that it writes. So rows are copied in the order of their aliases, and removed in their own.
 */
export async function sweepIndexes(engine: Engine, scope: string, turns: Turns): Promise<void> {
  async function apply(
    step: (tx: Transaction, stale: StaleRow<unknown>) => unknown,
    stale: StaleRow<unknown>[],
  ) {
    for (let start = 0; start < stale.length; start += ROWS_A_COMMIT) {
      const some = stale.slice(start, start + ROWS_A_COMMIT);
      await turns.write((tx) => Promise.all(some.map((row) => step(tx, row))));
    }
  }

  for (const { read, copy, remove } of SWEEPS) {
    let after: unknown;
    do {
      const found: StaleRow<unknown>[] = [];
      do {
        const { stale, last } = await engine.read(scope, (tx) => read(tx, after));
        found.push(...stale);
        after = last;
        await engine.runtime.sleep(0);
      } while (after !== undefined && found.length < ROWS_A_SORT);
      await apply(copy, found.toSorted(byPlace));
      if (remove) await apply(remove, found);
    } while (after !== undefined);
  }
}

function byPlace({ place: left }: StaleRow<unknown>, { place: right }: StaleRow<unknown>): number {
  return left < right ? -1 : Number(left > right);
}
