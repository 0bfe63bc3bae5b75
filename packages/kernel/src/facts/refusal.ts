import type { Next, Problem, Reason } from "@sprag/core";

/** Why a call may not run. `REPLAN` says that waiting, asking for less or running other steps would help. */
export interface Refusal {
  readonly decision: "REPLAN" | "REJECT";
  readonly reasons: readonly Reason[];
}

export function reject(...reasons: Reason[]): Refusal | undefined {
  return reasons.length > 0 ? { decision: "REJECT", reasons } : undefined;
}

export function replan(...reasons: Reason[]): Refusal | undefined {
  return reasons.length > 0 ? { decision: "REPLAN", reasons } : undefined;
}

/** A call that is not valid has no effect to check, so this is all of its decision. */
export function refuseInvalid(problems: readonly Problem[]): Refusal {
  return {
    decision: "REJECT",
    reasons: problems.map(({ field, message }) => ({ code: "invalid_effect", field, message })),
  };
}

/** What an agent should do about a block that it has now met `attempts` times. */
export function nextAfter({ decision, reasons }: Refusal, attempts: number, retryLimit: number): Next {
  if (reasons.every(({ suggested }) => suggested)) return "call_with";
  if (decision === "REJECT") return "stop_and_ask";
  // Another worker has the current policy, however often this one is asked.
  if (reasons.every(({ retryAt, moved }) => retryAt !== undefined || moved?.join() === "policy"))
    return "retry_later";
  if (attempts > retryLimit) return "stop_and_ask";
  if (reasons.every(({ code }) => code === "origin")) return "look_up";
  if (reasons.some(({ code, custom }) => code === "precondition" && !custom))
    return "run_established_by_steps";
  return reasons.every(({ code }) => code === "read_failed" || code === "stale")
    ? "retry_later"
    : "stop_and_ask";
}
