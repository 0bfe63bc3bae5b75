import {
  type AttemptRecord,
  didYouMean,
  errorText,
  type HistoryEvent,
  NotApplied,
  type Outcome,
  SpragError,
} from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import { attempts, type Transaction } from "@sprag/ledger";
import type { Attempt, Reply } from "../call/call.js";
import type { Claimed } from "../call/judge.js";
import type { Engine } from "../engine.js";
import { permitFor } from "../proof/permit.js";
import { checkAmounts } from "./amounts.js";
import { Lease } from "./lease.js";
import { NOT_READ, pollBack, readBack } from "./read-back.js";

import { understand } from "./reply.js";
import { persistently } from "./retry.js";
import {
  type Findings,
  type Grounds,
  groundsOf,
  outcomeOf,
  type Standing,
  settleIn,
  standingOf,
} from "./settle.js";

/** Runs the tool of a claimed call, at most once, under a lease, and settles what it did. */
export async function dispatch(
  engine: Engine,
  claimed: Claimed,
  tool: (attempt: Attempt) => unknown,
): Promise<Outcome> {
  const { call, attempt } = claimed;
  const lease = new Lease(engine, attempt, claimed.writtenAt);
  const spent: Record<string, number> = {};
  let started = false;
  try {
    await engine.announce(claimed.events);
    if (!(await lease.confirm()) || call.context.signal?.aborted) {
      const error = new NotApplied("The call was stopped before its tool started.");
      return await settle(engine, { ...claimed, call: { ...call, traits: {} } }, { error });
    }
    started = true;
    const reply = await replyOf(() => tool(handleOn(engine, claimed, lease, spent)));
    return await settle(engine, claimed, reply, spent);
  } catch (cause) {
    const code = cause instanceof SpragError ? cause.code : "store_unavailable";
    const state = started ? "The tool ran, and its effect may have happened" : "The tool did not run";
    const message = `${errorText(cause)} ${state}. Make the same call again to settle the attempt ${attempt.id}.`;
    throw new SpragError(code, message, {
      cause,
      attemptId: attempt.id,
      mayHaveApplied: started || attempt.settlement !== undefined,
    });
  } finally {
    lease.release();
  }
}

async function replyOf(run: () => unknown): Promise<Reply> {
  try {
    return { result: await run() };
  } catch (error) {
    return { error };
  }
}

function handleOn(
  engine: Engine,
  { call, attempt }: Claimed,
  lease: Lease,
  spent: Record<string, number>,
): Attempt {
  const { id, fence } = attempt;
  let signal: AbortSignal | undefined;
  return Object.freeze({
    id,
    idempotencyKey: id,
    fence,
    params: call.params,
    // Made on first use: a combined signal is costly, and most tools never look at it.
    get signal() {
      signal ??= call.context.signal ? AbortSignal.any([call.context.signal, lease.signal]) : lease.signal;
      return signal;
    },
    spend(amounts: Amounts) {
      Object.assign(spent, checkAmounts("spend", amounts));
    },
    permit: (options?: { audience?: string }) => permitFor(engine, attempt, options),
  });
}

/** A misspelt name would leave its limit uncharged, with nothing to show for it. */
function strayAmounts(
  { policy }: Engine,
  { blueprint, record }: Claimed["call"],
  amounts: Amounts,
): string[] {
  if (blueprint.uses || record.obligation !== undefined) return [];
  const known = policy.limits.map(({ name }) => name);
  return Object.keys(amounts)
    .filter((name) => !known.includes(name))
    .map(
      (name) =>
        `The amount for "${name}" was charged to nothing, because no limit has that name.${didYouMean(name, known)}`,
    );
}

/** Reads the target back after a tool's reply, and records the outcome with its receipt. */
export async function settle(
  engine: Engine,
  { call, attempt, before }: Pick<Claimed, "call" | "attempt" | "before">,
  given: Reply,
  spent: Amounts = {},
): Promise<Outcome> {
  const { claim, worker, fence } = attempt;
  const understood = understand(call, given);
  const reading = { claim, before, ref: understood.ref };
  // A tool that is sure it did nothing is checked once. Nothing is on its way to wait for.
  const look = () =>
    understood.reply === "not_applied" ? readBack(call, reading) : pollBack(engine.runtime, call, reading);
  const seen = understood.lostRef ? NOT_READ : await look();
  const findings = {
    spent,
    ...understood,
    ...seen,
    ref: understood.ref && call.scrubber.text(understood.ref),
    warnings: [
      ...understood.warnings,
      ...seen.warnings,
      ...strayAmounts(engine, call, { ...spent, ...seen.actuals }),
    ],
  };

  const standing = await record(engine, attempt, findings);
  const own = standing.attempt.worker === worker && standing.attempt.fence === fence;
  const note = own ? undefined : "This worker had lost its lease, so its own result was not recorded.";
  const outcome = await outcomeOf(engine, standing, { replayed: false, note });
  // The first caller gets the very value that the tool returned, unless it may hold a secret.
  const verbatim =
    own && outcome.status !== "in_progress" && given.result !== undefined && !claim.effect.secret;
  return verbatim ? ({ ...outcome, result: given.result } as Outcome) : outcome;
}

/** Settles this worker's attempt or, if it has lost that, notes what it found. It says how the attempt then stands. */
async function record(engine: Engine, attempt: AttemptRecord, findings: Findings): Promise<Standing> {
  const { id, claim, worker } = attempt;
  let settledWith: readonly HistoryEvent[] = [];
  const work = async (tx: Transaction, grounds: Grounds): Promise<[Standing, readonly HistoryEvent[]]> => {
    const settled = await settleIn(engine, tx, attempt, findings, worker, grounds);
    if (settled) {
      settledWith = tx.events;
      return [settled, tx.events];
    }
    const standing = await standingOf(tx, (await attempts.get(tx, id)) ?? attempt);
    // An earlier try committed, and only its reply was lost.
    if (standing.attempt.worker === worker) return [standing, settledWith];
    const { reply, error } = findings;
    await tx.append(claim.mission, { type: "superseded", attemptId: id, reply, error });
    return [standing, tx.events];
  };
  const { value } = await persistently(engine, () =>
    engine.commit(claim.scope, work, (session) => groundsOf(session, attempt)),
  );
  const [standing, events] = value;
  await engine.announce(events);
  return standing;
}
