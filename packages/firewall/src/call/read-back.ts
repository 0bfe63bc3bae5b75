import {
  type CallRecord,
  type Captured,
  type Claim,
  capture,
  clip,
  type Difference,
  errorText,
  type Json,
  pacer,
  type TimeLimit,
  withGapsGuarded,
  withinTime,
} from "@sprag/core";
import type { Amounts, ReadOptions } from "@sprag/effects";
import { compare, type Evidence } from "@sprag/verifier";
import type { Engine } from "../engine/engine.js";
import { checkAmounts } from "../holds/amounts.js";
import type { Subject } from "./subject.js";
import { whyUnfitToJudge } from "./versions.js";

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

/** A state as it is stored, and as an effect's and a policy's functions are given it. */
export interface State extends Captured {
  readonly guarded: Json;
}

/** Calls an effect's `read`. It throws what the read throws, and when that is late or gives nothing that can be kept. */
export async function readState(
  { runtime, readTimeoutMs: ms }: Engine,
  { blueprint, params }: Subject,
  call: CallRecord,
  { idempotencyKey, ref, signal, graceMs }: Omit<ReadOptions, "context"> & Omit<TimeLimit, "ms">,
): Promise<State> {
  const { scope, mission, actor, facts, key, callId, obligation } = call;
  const context = { scope, mission, actor, facts, key, callId, obligation };
  const reading = blueprint.read?.(params, { ref, idempotencyKey, context });
  const captured = capture(
    await withinTime(runtime, reading, { ms, signal, graceMs }, (aborted) => {
      throw new Error(
        aborted ? "The call was aborted." : `It took longer than readTimeoutMs, which is ${ms} ms.`,
      );
    }),
  );
  return { guarded: withGapsGuarded(captured), ...captured };
}

/** Where a state falls short of an effect's `expect` and `check`. It throws if either cannot tell. */
export function shortfall(
  subject: Subject,
  before: Json,
  expected: Json | undefined,
  { json, gaps, guarded: state }: State,
): Difference[] {
  // This throws where the expectation reaches a gap, which is no evidence of a difference.
  if (expected !== undefined && gaps.length > 0) compare(expected, state);
  const differences = expected === undefined ? [] : compare(expected, subject.scrubber.json(json));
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
  readonly signal?: AbortSignal;
}

/** The tool has run by then, so an aborted call still gives the read a moment to show what it did. */
const GRACE_MS = 1000;

/** Reads the target once after an attempt. A failure is a warning, because the attempt must still be settled. */
export async function readBack(
  engine: Engine,
  subject: Subject,
  { claim, before, ref, signal }: Reading,
): Promise<ReadBack> {
  const { blueprint, params, scrubber } = subject;
  if (!claim.readsBack && !blueprint.actual) return NOT_READ;
  const unfit = whyUnfitToJudge(engine, blueprint, claim);
  if (unfit) return { read: "none", warnings: [unfit] };
  // Against a stored state, whose secrets are HMACs, a check such as "the password changed" would always pass.
  if (before === undefined && blueprint.check && claim.effect.secret) {
    return {
      read: "none",
      warnings: ["The check needs the state before with its secrets, which is not stored."],
    };
  }
  let state: State;
  let differences: Difference[];
  try {
    state = await readState(engine, subject, claim, {
      idempotencyKey: claim.attemptId,
      ref,
      signal,
      graceMs: GRACE_MS,
    });
    differences = shortfall(subject, before ?? claim.before ?? null, claim.expected, state);
  } catch (error) {
    return { read: "none", warnings: [`The read after the tool failed: ${safeText(subject, error)}`] };
  }

  const read = !claim.readsBack ? "none" : differences.length === 0 ? "matches" : "differs";
  const seen = {
    read,
    observed: scrubber.json(state.json),
    differences: read === "differs" ? differences : undefined,
  } as const;
  try {
    const actuals = blueprint.actual && checkAmounts("actual", blueprint.actual(params, state.guarded));
    return { actuals, warnings: [], ...seen };
  } catch (error) {
    return {
      warnings: [`The reservation stands, because actual failed: ${safeText(subject, error)}`],
      ...seen,
    };
  }
}

/** Reads until the expectation holds, for as long as the effect's `settleMs`. */
export async function pollBack(engine: Engine, subject: Subject, reading: Reading): Promise<ReadBack> {
  const { claim, signal } = reading;
  const totalMs = subject.blueprint.settleMs ?? 0;
  const pause = pacer(engine.runtime, { totalMs, maxPauseMs: 500, signal });
  for (;;) {
    const seen = await readBack(engine, subject, reading);
    if (seen.read === "matches" || !claim.readsBack) return seen;
    if (await pause()) continue;
    // The change might still have shown within its time, so a wait that was cut short is no mismatch.
    return signal?.aborted && totalMs > 0
      ? { read: "none", warnings: ["The call was aborted before its target showed the change."] }
      : seen;
  }
}
