import {
  type CallRecord,
  type Claim,
  captureJson,
  clip,
  type Difference,
  errorText,
  type Json,
  pacer,
  type Runtime,
} from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import { compare, type Evidence } from "@sprag/verifier";
import { checkAmounts } from "../holds/amounts.js";
import type { Subject } from "./prepare.js";

/** What a read after the tool showed. All of it is fit to store. */
export interface ReadBack {
  readonly read: Evidence["read"];
  readonly observed?: Json;
  readonly differences?: readonly Difference[];
  readonly actuals?: Amounts;
  readonly warnings: readonly string[];
}

export const NOT_READ: ReadBack = { read: "none", warnings: [] };

/** The text of an error, without the call's secrets and short enough to store. */
export function safeText({ scrubber }: Pick<Subject, "scrubber">, error: unknown): string {
  return clip(scrubber.text(errorText(error)));
}

/** Calls an effect's `read`. It throws what the read throws, and for a state that is not JSON. */
export async function readState(
  subject: Subject,
  call: CallRecord,
  idempotencyKey: string,
  ref?: string,
): Promise<Json> {
  const { scope, mission, actor, facts, key, callId, obligation } = call;
  const context = { scope, mission, actor, facts, key, callId, obligation };
  return captureJson(await subject.blueprint.read?.(subject.params, { ref, idempotencyKey, context }));
}

/** Where a state falls short of an effect's `expect` and `check`. It throws what `check` throws. */
export function shortfall(
  subject: Subject,
  before: Json,
  expected: Json | undefined,
  state: Json,
): Difference[] {
  const differences = expected === undefined ? [] : compare(expected, subject.scrubber.json(state));
  if (differences.length > 0 || !subject.blueprint.check) return differences;
  const passed: unknown = subject.blueprint.check(subject.params, before, state);
  if (passed instanceof Promise) passed.catch(() => {}); // The error below reports it.
  if (typeof passed !== "boolean") throw new TypeError("check must return true or false, synchronously");
  return passed ? [] : [{ path: "check", expected: true, observed: false }];
}

interface Reading {
  readonly claim: Claim;
  /** The state before with its secrets, where this process read it. */
  readonly before?: Json;
  readonly ref?: string;
}

/** Reads the target once after an attempt. A failure is a warning, because the attempt must still be settled. */
export async function readBack(subject: Subject, { claim, before, ref }: Reading): Promise<ReadBack> {
  const { blueprint, params, scrubber } = subject;
  if (!claim.readsBack && !blueprint.actual) return NOT_READ;
  if (!blueprint.read || (claim.readsBack && claim.expected === undefined && !blueprint.check)) {
    return {
      read: "none",
      warnings: ["The effect's definition no longer has the read or check that it was claimed with."],
    };
  }
  // Against a stored state, whose secrets are HMACs, a check such as "the password changed" would always pass.
  if (before === undefined && blueprint.check && claim.effect.secret) {
    return {
      read: "none",
      warnings: ["The check needs the state before with its secrets, which is not stored."],
    };
  }
  let state: Json;
  let differences: Difference[];
  try {
    state = await readState(subject, claim, claim.attemptId, ref);
    differences = shortfall(subject, before ?? claim.before ?? null, claim.expected, state);
  } catch (error) {
    return { read: "none", warnings: [`The read after the tool failed: ${safeText(subject, error)}`] };
  }

  const read = !claim.readsBack ? "none" : differences.length === 0 ? "matches" : "differs";
  const seen = {
    read,
    observed: scrubber.json(state),
    differences: read === "differs" ? differences : undefined,
  } as const;
  try {
    const actuals = blueprint.actual && checkAmounts("actual", blueprint.actual(params, state));
    return { actuals, warnings: [], ...seen };
  } catch (error) {
    return {
      warnings: [`The reservation stands, because actual failed: ${safeText(subject, error)}`],
      ...seen,
    };
  }
}

/** Reads until the expectation holds, for as long as the effect's `settleMs`. */
export async function pollBack(runtime: Runtime, subject: Subject, reading: Reading): Promise<ReadBack> {
  const pause = pacer(runtime, { totalMs: subject.blueprint.settleMs ?? 0, maxPauseMs: 500 });
  for (;;) {
    const seen = await readBack(subject, reading);
    if (seen.read === "matches" || !reading.claim.readsBack || !(await pause())) return seen;
  }
}
