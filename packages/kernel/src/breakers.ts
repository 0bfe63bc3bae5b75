import { type Classification, durationMs, type Keyed, type Reason, type SettledStatus } from "@sprag/core";
import type { KeysOf } from "./consult.js";
import type { Breaker } from "./policy/types.js";
import { type Refusal, replan } from "./refusal.js";

/** One circuit of a breaker that a call would pass through. */
export interface Circuit extends Keyed {
  readonly threshold: number;
  readonly coolDownMs: number;
  readonly refusals: boolean;
}

/** A circuit, with what the ledger says of it. */
export interface CircuitState extends Circuit {
  readonly failures: number;
  readonly failedAt: number;
  /** When the lease of its trial call ends, while one is running. */
  readonly trialUntil?: number;
}

export function circuitsOf(breaker: Breaker, keysOf: KeysOf): Circuit[] {
  const { name, failures: threshold, refusals = false } = breaker;
  const coolDownMs = durationMs(breaker.coolDown) ?? 0;
  const keys = keysOf({ kind: "breaker", name }, breaker.per);
  return keys.map((key) => ({ name, key, threshold, coolDownMs, refusals }));
}

export function isOpen({ failures, threshold }: CircuitState): boolean {
  return failures >= threshold;
}

/** A trial holds a breaker only under its lease, so a lost one does not keep it half-open. */
export function checkBreakers(circuits: readonly CircuitState[], now: number): Refusal | undefined {
  const reasons = circuits.filter(isOpen).flatMap((circuit): Reason[] => {
    const { name, failures, failedAt, coolDownMs, trialUntil = now } = circuit;
    const retryAt = Math.max(failedAt + coolDownMs, trialUntil);
    if (retryAt <= now) return [];
    const message = `The breaker "${name}" is open after ${failures} failures in a row. Try again at ${new Date(retryAt).toISOString()}.`;
    return [{ code: "breaker", name, retryAt, message }];
  });
  return replan(...reasons);
}

/** What the end of one dispatch means to a breaker. A plain refusal says nothing of the target's health. */
export function healthShown(
  status: SettledStatus,
  reply: Classification | undefined,
  countsRefusals: boolean,
): "success" | "failure" | undefined {
  if (status === "verified" || (status === "unverified" && reply === "ok")) return "success";
  return reply === "not_applied" && !countsRefusals ? undefined : "failure";
}
