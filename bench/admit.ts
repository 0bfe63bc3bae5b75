// Runs `admit` beside HiGHS on generated portfolios, and fails if they disagree.
//
//   npm ci --prefix bench
//   npx tsx bench/admit.ts [--kinds plain,timed] [--sizes 100,1000] [--seeds 5] [--first-seed 9001]
//                          [--limit-seconds 60] [--skip-highs]

import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { KINDS } from "./admit-portfolios.js";
import type { Run } from "./admit-run.js";

const { values: options } = parseArgs({
  options: {
    kinds: { type: "string", default: KINDS.join() },
    sizes: { type: "string", default: "100,1000,10000" },
    seeds: { type: "string", default: "5" },
    "first-seed": { type: "string", default: "9001" },
    "limit-seconds": { type: "string", default: "60" },
    "skip-highs": { type: "boolean", default: false },
  },
});

interface Pair {
  ours: Run;
  theirs: Run | undefined;
}

function solve(solver: "admit" | "highs", kind: string, size: string, seed: number): Run {
  const script = fileURLToPath(new URL("admit-run.ts", import.meta.url));
  const limitMs = Number(options["limit-seconds"]) * 1000;
  const args = ["--import", "tsx", script, solver, kind, size, `${seed}`, `${limitMs}`];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

/** An unproved answer may be worse than a proved one, but never better. */
function disagree({ ours, theirs }: Pair): boolean {
  if (!theirs?.proved) return false;
  return ours.proved ? ours.loss !== theirs.loss : (ours.loss ?? Infinity) < (theirs.loss ?? Infinity);
}

/** The median, and the range. */
function spread(numbers: number[]): string {
  if (numbers.length === 0) return "–";
  const sorted = numbers.toSorted((a, b) => a - b);
  const at = (place: number): number => sorted[place] ?? 0;
  const median = (at((sorted.length - 1) >> 1) + at(sorted.length >> 1)) / 2;
  const show = (number: number): string => number.toFixed(number < 10 ? 1 : 0);
  return `${show(median)} (${show(at(0))}–${show(at(sorted.length - 1))})`;
}

function summary(pairs: Pair[]): Record<string, string> {
  const ours = pairs.map((pair) => pair.ours);
  const theirs = pairs.flatMap((pair) => pair.theirs ?? []);
  const share = <T>(items: T[], test: (item: T) => unknown): string =>
    items.length === 0 ? "–" : `${items.filter(test).length}/${items.length}`;
  const peak = (runs: Run[]): string =>
    runs.length === 0 ? "–" : Math.max(...runs.map(({ peakMb }) => peakMb)).toFixed(0);
  const speedUp = (time: (run: Run) => number): string =>
    spread(pairs.flatMap((pair) => (pair.theirs ? [pair.theirs.ms / time(pair.ours)] : [])));
  return {
    proved: share(ours, (run) => run.proved),
    "details exact": share(ours, (run) => run.complete),
    "first call, ms": spread(ours.map(({ ms }) => ms)),
    "warm, ms": spread(ours.map(({ ms, warmMs = ms }) => warmMs)),
    "peak MB": peak(ours),
    "HiGHS proved": share(theirs, (run) => run.proved),
    "same loss": share(
      pairs.filter((pair) => pair.theirs?.proved),
      (pair) => pair.ours.loss === pair.theirs?.loss,
    ),
    "HiGHS, ms": spread(theirs.map(({ ms }) => ms)),
    "HiGHS peak MB": peak(theirs),
    "HiGHS / first call": speedUp(({ ms }) => ms),
    "HiGHS / warm": speedUp(({ ms, warmMs = ms }) => warmMs),
  };
}

const kinds = options.kinds.split(",");
if (!kinds.every((kind) => KINDS.some((known) => known === kind))) {
  throw new Error(`--kinds takes any of ${KINDS.join(", ")}.`);
}
const printRow = (cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);
const columns = ["kind", "size", ...Object.keys(summary([]))];
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}. Median (least–most).\n`);
printRow(columns);
printRow(columns.map(() => "---"));

for (const kind of kinds) {
  for (const size of options.sizes.split(",")) {
    const pairs = Array.from({ length: Number(options.seeds) }, (_, at): Pair => {
      const seed = Number(options["first-seed"]) + at;
      const ours = solve("admit", kind, size, seed);
      const pair = { ours, theirs: options["skip-highs"] ? undefined : solve("highs", kind, size, seed) };
      if (disagree(pair)) {
        console.error(`The answers differ for ${kind}, size ${size}, seed ${seed}: ${JSON.stringify(pair)}`);
        process.exitCode = 1;
      }
      return pair;
    });
    printRow([kind, size, ...Object.values(summary(pairs))]);
  }
}
