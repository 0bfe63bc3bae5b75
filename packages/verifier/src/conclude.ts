import type { Classification, SettledStatus } from "@sprag/core";

/** What is known when an attempt is settled. */
export interface Evidence {
  /** What the tool's reply meant. Absent when the worker was lost. */
  readonly reply?: Classification;
  /** What the read after showed. `none` is an effect with no expectation, or a read that failed. */
  readonly read: "matches" | "differs" | "none";
  /** The effect has an expectation. */
  readonly readsBack: boolean;
  /** The expectation held before the tool ran. */
  readonly alreadyTrue: boolean;
  /** No other attempt has claimed the target since, is unresolved on it, or may have acted on it since. */
  readonly alone: boolean;
  /** The operation had been sent before, and that sending may still land. */
  readonly resent: boolean;
}

/** The status that the evidence supports. Waiting never proves `failed`: a delayed request can still land. */
export function conclude({ reply, read, readsBack, alreadyTrue, alone, resent }: Evidence): SettledStatus {
  if (reply === "ok")
    return ({ matches: "verified", differs: "mismatch", none: "unverified" } as const)[read];
  // Without the tool's word, a matching read counts only if the state is new and nobody else can have made it.
  if (read === "matches" && !alreadyTrue && alone) return "verified";
  if (resent) return "unknown";
  if (reply === "not_applied") return "failed";
  if (reply === "ended" && !readsBack) return "unverified";
  if (reply === "ended" && read !== "none") return "mismatch";
  return "unknown";
}
