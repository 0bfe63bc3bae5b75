import { type AttemptRecord, freezeJson, type JsonObject, type SettledStatus } from "@sprag/core";
import { NO_SECRETS } from "@sprag/effects";
import { attempts, WHOLE_LEDGER } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import type { ValidCall } from "./prepare.js";
import { NOT_READ, readBack } from "./read-back.js";
import { settleIn } from "./settle.js";
import type { Subject } from "./subject.js";

/**
 * Tries to settle an attempt that is `unknown` or whose worker is lost, by reading its target. It never runs
 * the tool. It returns the new status, or `undefined` if nothing changed. `retry` is the call that met it. An attempt
 * that `isAbandoned` by its own host need not wait for its lease to end.
 */
export async function recover(
  engine: Engine,
  attempt: AttemptRecord,
  { retry, isAbandoned }: { readonly retry?: ValidCall; readonly isAbandoned?: boolean } = {},
): Promise<SettledStatus | undefined> {
  const { claim, settlement } = attempt;
  const subject =
    retry?.record.effect.fingerprint === claim.effect.fingerprint ? retry : storedSubject(engine, attempt);
  const reading = { claim, ref: settlement?.ref, signal: retry?.context.signal };
  const seen = subject && claim.readsBack ? await readBack(engine, subject, reading) : NOT_READ;
  if (attempt.status === "unknown" && seen.read !== "matches") return undefined;

  return engine.write(claim.scope, async (tx) => {
    // A slow worker may have renewed its lease during the read.
    const current = await attempts.get(tx, attempt.id);
    if (!current || (!isAbandoned && attempts.isLive(tx, current))) return undefined;
    const settled = await settleIn(engine, tx, attempt, engine.runtime.id("wrk"), seen);
    return settled?.attempt.settlement?.status;
  });
}

/** The ledger has only HMACs of an effect's secrets, so only a retry that brings them can read for it. */
export function storedSubject(
  { registry }: Engine,
  { claim: { effect } }: AttemptRecord,
): Subject | undefined {
  const blueprint = effect.secret ? undefined : registry.get(effect.type);
  return blueprint && { blueprint, params: freezeJson(effect.params) as JsonObject, scrubber: NO_SECRETS };
}

/** What `reconcile` found for one attempt. */
export interface Reconciled {
  readonly scope: string;
  readonly attemptId: string;
  readonly status: "running" | SettledStatus;
}

/** Enough that a few tenants whose reads hang do not hold up the others. */
const SCOPES_AT_ONCE = 16;

export async function reconcile(engine: Engine, only: string | undefined): Promise<Reconciled[]> {
  const scopes = only === undefined ? await engine.read(WHOLE_LEDGER, attempts.scopesWithOpen) : [only];
  const results = scopes.map((): Reconciled[] => []);
  const queue = scopes.entries();
  const workers = Array.from({ length: SCOPES_AT_ONCE }, async () => {
    for (const [index, scope] of queue) results[index] = await reconcileScope(engine, scope);
  });
  // All are awaited first, so that none is still writing when the caller hears of a failure.
  await Promise.allSettled(workers);
  await Promise.all(workers);
  return results.flat();
}

async function reconcileScope(engine: Engine, scope: string): Promise<Reconciled[]> {
  const stuck = await engine.read(scope, async (tx) =>
    (await attempts.open(tx)).filter((attempt) => !attempts.isLive(tx, attempt)),
  );
  const results: Reconciled[] = [];
  for (const attempt of stuck)
    results.push({
      scope,
      attemptId: attempt.id,
      status: (await recover(engine, attempt)) ?? attempt.status,
    });
  return results;
}
