// Solves one portfolio and prints a `Run`. Each gets its own process, so that peak memory is its own.

import { type AdmitInput, admit } from "../packages/kernel/src/admit/index.js";
import { type Answer, LOSS_UNITS, solveWithHighs } from "./admit-highs.js";
import { benchPortfolio, type Kind } from "./admit-portfolios.js";

export interface Run extends Answer {
  peakMb: number;
  /** `admit` only: the median of three more calls, once the code is compiled. */
  warmMs?: number;
  /** `admit` only: ties, runners-up and additions were settled too. */
  complete?: boolean;
}

const peakMb = (): number => process.resourceUsage().maxRSS / 1024;

function timedAdmit(input: AdmitInput) {
  const startedMs = performance.now();
  const admission = admit(input);
  return { admission, ms: performance.now() - startedMs };
}

function runAdmit(input: AdmitInput): Run {
  const { admission, ms } = timedAdmit(input);
  const [top = 0, bottom = 1] = admission.plans?.[0]?.loss.split("/").map(Number) ?? [];
  return {
    loss: admission.decision === "REJECT" ? null : (top * LOSS_UNITS) / bottom,
    proved: admission.optimal,
    complete: admission.reasons.every(({ code }) => code !== "budget"),
    ms,
    peakMb: peakMb(),
    warmMs: [1, 2, 3].map(() => timedAdmit(input).ms).sort((a, b) => a - b)[1] ?? ms,
  };
}

const [solver, kind, size, seed, limitMs] = process.argv.slice(2);
const input = benchPortfolio(kind as Kind, Number(size), Number(seed));
const run: Run =
  solver === "admit"
    ? runAdmit(input)
    : { ...(await solveWithHighs(input, Number(limitMs))), peakMb: peakMb() };
console.log(JSON.stringify(run));
