import { durationMs, type Keyed, type Reason } from "@sprag/core";
import { AMOUNT, consult, type KeysOf } from "./consult.js";
import type { Limit, RuleInput } from "./policy/types.js";
import type { Refusal } from "./refusal.js";

/** What a call would take from one counter of a limit. */
export interface Draw extends Keyed {
  readonly amount: number;
  readonly max: number;
  readonly windowMs?: number;
  /** Whether the amount depends on the call, so that asking for less can help. */
  readonly divisible: boolean;
}

/** A draw, with what the ledger says of its counter. */
export interface Usage extends Draw {
  readonly used: number;
  /** When enough will have left the window for this draw to fit. */
  readonly fitsAt?: number;
}

export function drawsOn(limit: Limit, input: RuleInput, keysOf: KeysOf): Draw[] {
  const { name } = limit;
  const source = { kind: "limit", name } as const;
  const amount = limit.amount ? consult(source, limit.amount, input, AMOUNT) : 1;
  const max = typeof limit.max === "function" ? consult(source, limit.max, input, AMOUNT) : limit.max;
  const windowMs = durationMs(limit.window);
  const divisible = limit.amount !== undefined;
  return keysOf(source, limit.per).map((key) => ({ name, key, amount, max, windowMs, divisible }));
}

export function checkLimits(usages: readonly Usage[]): Refusal | undefined {
  const over = usages.filter(({ used, amount, max }) => used + amount > max);
  if (over.length === 0) return undefined;
  const helps = ({ fitsAt, divisible, used, max }: Usage) =>
    fitsAt !== undefined || (divisible && used < max);
  return { decision: over.every(helps) ? "REPLAN" : "REJECT", reasons: over.map(reasonFor) };
}

function reasonFor({ name, amount, used, max, fitsAt }: Usage): Reason {
  const remaining = Math.max(0, max - used);
  const when = fitsAt === undefined ? "" : ` It will fit at ${new Date(fitsAt).toISOString()}.`;
  return {
    code: "limit",
    name,
    remaining,
    ...(fitsAt !== undefined && { retryAt: fitsAt }),
    message: `The limit "${name}" has ${remaining} of ${max} left, and this needs ${amount}.${when}`,
  };
}
