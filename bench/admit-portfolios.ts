import type { AdmitInput } from "../packages/kernel/src/admit/index.js";
import { portfolio } from "../test/cases/portfolio-generator.mjs";

export const KINDS = ["plain", "no-decisions", "timed", "shock"] as const;
export type Kind = (typeof KINDS)[number];

/**
 * - `plain`: a proposal, and a `decisions` resource that allows at most nine changes.
 * - `no-decisions`: the same, with any number of changes allowed.
 * - `timed`: as `plain`, with a window on every obligation.
 * - `shock`: no proposal and no `decisions`, after three resources lose 5% of their capacity.
 */
export function benchPortfolio(kind: Kind, size: number, seed: number): AdmitInput {
  const { resources, obligations, proposal } = portfolio({ seed, size, timed: kind === "timed" });
  if (kind === "no-decisions" || kind === "shock") resources.review.decisions = false;
  if (kind !== "shock") return { resources, obligations, proposal };

  for (const name of ["agent", "cell", "gpu"]) {
    resources[name].capacity = Math.floor(resources[name].capacity * 0.95);
  }
  return { resources, obligations };
}
