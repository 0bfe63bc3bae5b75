// How the benchmarks measure: in interleaved rounds, so that a slow moment of the machine falls on all alike.
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";

const sorted = (values: readonly number[]) => values.toSorted((left, right) => left - right);

export function median(values: readonly number[]): number {
  return sorted(values)[values.length >> 1] ?? Number.NaN;
}

/** The least value that this percentage of the values do not exceed. */
export function percentile(values: readonly number[], percent: number): number {
  return sorted(values)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;
}

/** Each round's figure over the peer's in the same round: the median, with the lowest and the highest. */
export function ratio(figures: readonly number[], peer: readonly number[]): string {
  const ratios = sorted(figures.map((figure, round) => figure / (peer[round] ?? Number.NaN)));
  return `${median(ratios).toFixed(2)} (${ratios[0]?.toFixed(2)}–${ratios.at(-1)?.toFixed(2)})`;
}

/** Runs each contender once a round, and gives each one's figures. */
export async function interleaved(
  contenders: readonly (() => Promise<number>)[],
  { rounds, warmUp }: { readonly rounds: number; readonly warmUp: number },
): Promise<number[][]> {
  const figures = contenders.map((): number[] => []);
  for (let round = -warmUp; round < rounds; round++) {
    for (const [place, contender] of contenders.entries()) {
      const figure = await contender();
      if (round >= 0) figures[place]?.push(figure);
    }
  }
  return figures;
}

/** Makes `calls` calls, `atOnce` at a time, and gives the microseconds that passed for each. */
export async function microsACall(call: () => unknown, calls: number, atOnce = 1): Promise<number> {
  let left = calls;
  const start = performance.now();
  await Promise.all(
    Array.from({ length: atOnce }, async () => {
      while (left-- > 0) await call();
    }),
  );
  return ((performance.now() - start) * 1000) / calls;
}

export function heading(title: string): void {
  console.log(`\n${title}\nNode ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
}

/** A folder that is removed when the process ends. */
export function scratchFolder(parent = tmpdir()): string {
  const folder = mkdtempSync(join(parent, "sprag-bench-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
