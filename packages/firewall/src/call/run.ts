import type { BlockedOutcome, Outcome } from "@sprag/core";
import { decideWithoutLedger } from "@sprag/kernel";
import type { Engine } from "../engine/engine.js";
import type { Attempt } from "./call.js";
import { type Claimed, claim, type Decided, type Goal } from "./claim.js";
import { inquiryOf, readsPast } from "./decision.js";
import { dispatch, failureAfterClaim } from "./dispatch.js";
import { Lease } from "./lease.js";
import { withPartsThatCount } from "./parts.js";
import type { ValidCall } from "./prepare.js";
import { UNTOUCHED } from "./prior.js";
import { NOTHING_READ, readBefore } from "./read.js";
import { outcomeOf, settle } from "./settle.js";
import { recordReplay } from "./told.js";
import { Wait } from "./wait.js";

export type Passed = { readonly status: "passed" };

/** What a call can end in, by how far it is taken. */
interface Results {
  evaluate: Decided;
  authorize: Decided;
  claim: Outcome | Claimed | Passed;
  commit: Outcome;
}

interface Plan<Until extends Goal> {
  readonly goal: Until;
  readonly leaseMs?: number;
  readonly tool?: (attempt: Attempt) => unknown;
}

/**
 * Every step of a prepared call, for every host. No transaction stays open across a wait, a read or the tool.
 * `evaluate` and `authorize` stop at the third step, and so does `begin`, whose host runs the tool and then calls
 * `finish` for the fifth.
 */
export function runSteps<Until extends Goal>(
  engine: Engine,
  call: ValidCall,
  plan: Plan<Until>,
): Promise<Results[Until]>;
export async function runSteps(engine: Engine, given: ValidCall, plan: Plan<Goal>): Promise<Results[Goal]> {
  const call = given.parts.some((part) => part.onceChanged) ? await withPartsThatCount(engine, given) : given;
  const { goal, leaseMs = engine.leaseMs, tool } = plan;
  // A read that no rule objects to leaves no record, so it need not touch the ledger at all.
  const early =
    call.isRead && !readsPast(engine)
      ? decideWithoutLedger(inquiryOf(engine, call, NOTHING_READ, engine.now()))
      : undefined;
  if (early?.action === "pass" && !early.wouldHaveStopped) return { status: "passed" };

  const ticket = { goal, leaseMs, attemptId: engine.runtime.id("att"), worker: engine.runtime.id("wrk") };
  const claims = (goal === "claim" || goal === "commit") && !call.isRead;
  const wait = new Wait(engine, call, ticket.attemptId);
  let askedIn = call.askedIn;
  try {
    for (;;) {
      // 1. Wait until nobody holds the call's targets, and note their versions.
      const { prior, busy } =
        goal === "evaluate" || call.isRead ? { prior: await wait.look() } : await wait.forTargets(claims);
      if (busy && claims) return busy;

      // 2. Read the state before.
      const read = await readBefore(engine, call, prior, ticket.attemptId);
      if (claims && call.context.signal?.aborted) return ABORTED;

      // 3. Decide, and record a block, a request or a claim. This is the first durable commit.
      const { value: recorded, events } = await claim(
        engine,
        askedIn ? { ...call, askedIn } : call,
        prior,
        read,
        ticket,
      );
      if (recorded.status === "moved") {
        // A call that only assumed its targets to be new gets a real look, however long its claim has waited.
        if (wait.isOver && prior !== UNTOUCHED) return { status: "in_progress" };
        continue;
      }
      if (recorded.status === "settled" && recorded.replayed) engine.queue.noteLook(false);
      if (recorded.status !== "claimed" || !tool) {
        wait.endTurn();
        await engine.announce(events, call.context.signal);
        const refusal = recorded.status === "decided" ? recorded.refusal : recorded;
        askedIn = refusal?.status === "pending" ? refusal.request.id : undefined;
        if (refusal?.status === "pending" && (await wait.forOwner(refusal.request))) continue;
        if (recorded.status !== "settled") return recorded;
        const unrecorded = recorded.replayed ? await recordReplay(engine, recorded.attempt) : undefined;
        return await outcomeOf(engine, { ...recorded, note: recorded.note ?? unrecorded });
      }

      const lease = new Lease(engine, recorded);
      try {
        await engine.announce(events, call.context.signal);
        // 4. Run the tool, at most once.
        const report = await dispatch(engine, call, recorded, lease, tool);
        // 5. Read the target back, and record the outcome with its receipt. This is the second durable commit.
        return await settle(
          engine,
          { subject: call, signal: call.context.signal, onSettled: wait.endTurn, ...recorded },
          report,
        );
      } catch (cause) {
        throw failureAfterClaim(cause, recorded, lease);
      } finally {
        lease.release();
      }
    }
  } finally {
    wait.endTurn();
  }
}

const ABORTED: BlockedOutcome = Object.freeze({
  status: "blocked",
  decision: "REJECT",
  reasons: [{ code: "aborted", message: "The call was aborted before anything ran." } as const],
  attempts: 0,
  next: "stop_and_ask",
});
