import {
  type AttemptRecord,
  type Basis,
  type BlockedOutcome,
  type HistoryEvent,
  type InProgressOutcome,
  type Json,
  type PendingOutcome,
  SpragError,
} from "@sprag/core";
import { decide, type Verdict } from "@sprag/kernel";
import { attempts, type missions, type Transaction } from "@sprag/ledger";
import { compare } from "@sprag/verifier";
import { isStoreFailure, persistently } from "../attempt/retry.js";
import { type Standing, settleIn, standingOf } from "../attempt/settle.js";
import type { Engine } from "../engine.js";
import { Approach } from "./approach.js";
import { type Case, flagsOf, gather } from "./gather.js";
import type { ValidCall } from "./prepare.js";
import { bindKey, recordBlock, recordClaim, recordRequest, recordResend, type Ticket } from "./record.js";
import { hasMoved, isDecidedByKey, type Leads, leadsOf, type Traces, tracesOf } from "./traces.js";
import { readWorld, surveyedWorld, UNREAD, type World } from "./world.js";

/** A call whose claim is durable, and whose tool has not started. */
export interface Claimed {
  readonly status: "claimed";
  readonly call: ValidCall;
  readonly attempt: AttemptRecord;
  /** The state before with its secrets. A resent attempt has only the stored one. */
  readonly before?: Json;
  /** The runtime's elapsed time when the claim was written. */
  readonly writtenAt: number;
  /** Not announced yet: that may be slow, so the lease is kept first. */
  readonly events: readonly HistoryEvent[];
}

/** A call that needs no tool: it was made before, or it was a local effect. */
export interface Answered {
  readonly status: "answered";
  readonly standing: Standing;
  readonly replayed: boolean;
  readonly note?: string;
}

export type Refused = BlockedOutcome | PendingOutcome;

/** A verdict, with all that it was reached from. */
export interface Judgement {
  readonly verdict: Verdict;
  readonly traces: Traces;
  readonly world: World;
  readonly found: Case;
}

/** Reads the target, unless the ledger alone can decide the call. */
function worldFor(call: ValidCall, traces: Traces, attemptId: string): Promise<World> | World {
  return call.local || isDecidedByKey(traces, call) ? UNREAD : readWorld(call, attemptId, traces.earlier);
}

async function judgeIn(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  traces: Traces,
  read: World,
  flags?: missions.Flags,
): Promise<Judgement> {
  const world = call.local ? surveyedWorld(await call.local.survey(tx, call.record)) : read;
  const found = await gather(tx, engine, call, traces, world, flags);
  return { verdict: decide(engine.policy, found.inquiry, found.facts), traces, world, found };
}

/** Decides a call as things stand. It writes nothing, and waits for nobody. */
export async function judge(engine: Engine, call: ValidCall): Promise<Judgement> {
  const { scope } = call.record;
  const world = await worldFor(
    call,
    await engine.read(scope, (tx) => tracesOf(tx, call)),
    engine.runtime.id("att"),
  );
  return engine.read(scope, async (tx) => judgeIn(engine, tx, call, await tracesOf(tx, call), world));
}

function recordRefusal(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  { found }: Judgement,
  verdict: Extract<Verdict, { action: "block" | "ask" }>,
): Promise<Refused> {
  if (verdict.action === "block") return recordBlock(engine, tx, call, found, verdict);
  return recordRequest(engine, tx, call, found, verdict).then((request) => ({ status: "pending", request }));
}

/** Decides a call, and records a block or a request. It claims nothing. */
export async function petition(
  engine: Engine,
  call: ValidCall,
): Promise<(Refused | { status: "authorized" }) & { basis: Basis }> {
  const { traces } = await new Approach(engine, call).next();
  const world = await worldFor(call, traces, engine.runtime.id("att"));
  return engine.write(call.record.scope, async (tx) => {
    const judgement = await judgeIn(engine, tx, call, await tracesOf(tx, call), world);
    const { verdict, found } = judgement;
    const refused = verdict.action === "block" || verdict.action === "ask";
    const status = refused
      ? await recordRefusal(engine, tx, call, judgement, verdict)
      : { status: "authorized" as const };
    return { ...status, basis: found.facts.basis };
  });
}

/**
 * Decides a call, and claims it if it may run. It notes the targets' versions while nobody holds them, reads
 * the state before, and then decides and claims in one transaction, only if those versions are unchanged.
 */
export async function claim(
  engine: Engine,
  call: ValidCall,
  leaseMs: number,
): Promise<Claimed | Answered | Refused | InProgressOutcome> {
  const { runtime } = engine;
  const ticket: Ticket = { attemptId: runtime.id("att"), worker: runtime.id("wrk"), leaseMs };
  const approach = new Approach(engine, call);
  do {
    const { traces: noted, busy } = await approach.next();
    if (busy) return busy;
    const world = await worldFor(call, noted, ticket.attemptId);
    if (call.context.signal?.aborted) return ABORTED;

    const result = await confirmed(engine, call, async (tx, first) => {
      const [leads, flags] = first ?? [];
      const traces = await tracesOf(tx, call, leads);
      if (hasMoved(noted, traces) && !isDecidedByKey(traces, call)) return undefined;
      return act(engine, tx, call, await judgeIn(engine, tx, call, traces, world, flags), ticket);
    });
    if (result) return result;
  } while (!approach.exhausted);
  return { status: "in_progress" };
}

const ABORTED: BlockedOutcome = Object.freeze({
  status: "blocked",
  decision: "REJECT",
  reasons: [{ code: "aborted", message: "The call was aborted before anything ran." } as const],
  attempts: 0,
  next: "stop_and_ask",
});

async function act(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  judgement: Judgement,
  ticket: Ticket,
): Promise<Claimed | Answered | Refused> {
  const { verdict, traces, world, found } = judgement;
  if (verdict.action === "block" || verdict.action === "ask")
    return recordRefusal(engine, tx, call, judgement, verdict);
  if (verdict.action === "replay") {
    const standing = await standingOf(tx, verdict.attempt);
    await bindKey(tx, call, traces.keyed, verdict.attempt.id);
    return { status: "answered", standing, replayed: true, note: verdict.note };
  }

  engine.requireSigner();
  const claimed = {
    status: "claimed",
    call,
    writtenAt: engine.runtime.elapsed(),
    events: tx.events,
  } as const;
  if (verdict.action === "resend")
    return { ...claimed, attempt: await recordResend(tx, call, traces, ticket, verdict.attempt) };
  const attempt = await recordClaim(tx, call, { traces, world, found, ticket }, verdict);
  const change = world.survey?.change;
  if (!change || !("apply" in change)) return { attempt, before: world.before, ...claimed };

  const observed = await change.apply(tx, attempt.id);
  const differences = compare(change.expected, observed);
  const read = differences.length === 0 ? "matches" : "differs";
  const error = world.survey?.withheld;
  const settled = await settleIn(
    engine,
    tx,
    attempt,
    { reply: error === undefined ? "ok" : "not_applied", error, read, observed, differences, warnings: [] },
    ticket.worker,
  );
  return { status: "answered", standing: settled ?? { attempt }, replayed: false };
}

type FirstReads = readonly [Leads, missions.Flags];

/** Commits a transaction that may claim. If the commit's reply is lost, it looks the claim up before trusting it. */
async function confirmed(
  engine: Engine,
  call: ValidCall,
  work: (tx: Transaction, first?: FirstReads) => Promise<Claimed | Answered | Refused | undefined>,
): Promise<Claimed | Answered | Refused | undefined> {
  const { scope, effect } = call.record;
  let written:
    | { result: Claimed | Answered; attempt: AttemptRecord; events: readonly HistoryEvent[] }
    | undefined;
  const transact = () =>
    engine.commit(
      scope,
      async (tx, first?: FirstReads) => {
        const result = await work(tx, first);
        const { events } = tx;
        if (result?.status === "claimed") written = { result, events, attempt: result.attempt };
        if (result?.status === "answered" && !result.replayed)
          written = { result, events, attempt: result.standing.attempt };
        return result;
      },
      // A local effect may search for a long time, or change rows of any kind, so it shares no transaction.
      call.local ? undefined : (session) => Promise.all([leadsOf(session, call), flagsOf(session, call)]),
    );
  const holds = [effect.fingerprint, ...effect.targets].map((name) => `${scope}\n${name}`);
  try {
    const { value, events = [] } =
      (await engine.contest.enter(holds, transact, () => written !== undefined)) ?? {};
    if (value?.status !== "claimed") await engine.announce(events);
    return value;
  } catch (error) {
    if (!written || !isStoreFailure(error)) throw error;
    const { id, status, worker, settlement } = written.attempt;
    const unconfirmed = (cause: unknown) =>
      new SpragError(
        "store_unavailable",
        `${error.message} The claim was not confirmed, so the tool did not run.`,
        {
          cause,
          attemptId: id,
          mayHaveApplied: settlement !== undefined,
        },
      );
    // Under the scope's lock, so that a commit which is still on its way has ended first.
    const found = await persistently(engine, () => engine.write(scope, (tx) => attempts.get(tx, id))).catch(
      (cause) => {
        throw unconfirmed(cause);
      },
    );
    if (found?.status !== status || found.worker !== worker) throw unconfirmed(error);
    if (written.result.status !== "claimed") await engine.announce(written.events);
    return written.result;
  }
}
