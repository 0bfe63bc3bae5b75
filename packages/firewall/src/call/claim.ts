import {
  type AttemptRecord,
  type BlockedOutcome,
  type HistoryEvent,
  type Json,
  type PendingOutcome,
  SpragError,
} from "@sprag/core";
import {
  attempts,
  missions,
  operations,
  type Session,
  type Transaction,
  UnconfirmedCommit,
} from "@sprag/ledger";
import { compare } from "@sprag/verifier";
import type { Engine } from "../engine/engine.js";
import { adoptPolicy } from "../engine/policy-version.js";
import { persistently } from "../engine/retry.js";
import { recordRequest } from "./ask.js";
import { type Decision, decideIn } from "./decision.js";
import type { ValidCall } from "./prepare.js";
import { bindNames, type CallRows, callRowsOf, hasMoved, loadPrior, type Prior } from "./prior.js";
import type { PreRead } from "./read.js";
import { recordBlock, recordClaim, recordPass, recordResend, type Ticket } from "./record.js";
import { type AttemptWithReceipt, settleIn, withReceipt } from "./settle.js";
import { noteSeen } from "./told.js";

/** How far a call is taken: to a verdict, to the record of a refusal, to its claim, or to its end. */
export type Goal = "evaluate" | "authorize" | "claim" | "commit";

/** A verdict that was acted on as far as `evaluate` or `authorize` does. */
export interface Decided {
  readonly status: "decided";
  readonly decision: Decision;
  readonly refusal?: BlockedOutcome | PendingOutcome;
}

/** A claim that is durable, and whose tool has not started. */
export interface Claimed {
  readonly status: "claimed";
  readonly attempt: AttemptRecord;
  /** The state before with its secrets. A resent attempt has only the stored one. */
  readonly before?: Json;
  /** The runtime's elapsed time when the claim was written. */
  readonly writtenAt: number;
}

/** A call that needs no tool: it was made before, or it was a local effect. */
export interface Settled extends AttemptWithReceipt {
  readonly status: "settled";
  readonly replayed: boolean;
  readonly note?: string;
}

/** With `moved`, another attempt has come between the read and the decision, and nothing was recorded. */
export type Recorded =
  | Decided
  | Claimed
  | Settled
  | BlockedOutcome
  | PendingOutcome
  | { readonly status: "passed" }
  | { readonly status: "moved" };

interface Committed {
  readonly value: Recorded;
  /** They have not been announced yet. */
  readonly events: readonly HistoryEvent[];
}

/**
 * Decides a call and records the verdict, in one transaction under the scope's lock. It claims only if the targets
 * still have the versions that were `noted` before the `read`.
 */
export async function claim(
  engine: Engine,
  call: ValidCall,
  noted: Prior,
  read: PreRead,
  ticket: Ticket & { readonly goal: Goal },
): Promise<Committed> {
  const { scope, mission, effect } = call.record;
  const { goal } = ticket;
  const opening = (session: Session) =>
    Promise.all([
      callRowsOf(session, call),
      missions.flags(session, mission, effect.fingerprint, call.wording),
    ]);

  async function work(tx: Transaction, opened?: [CallRows, missions.Flags]): Promise<Recorded> {
    const [rows, flags] = opened ?? (await opening(tx));
    const prior = await loadPrior(engine, tx, call, rows);
    const claims = (goal === "claim" || goal === "commit") && !call.isRead;
    if (claims && hasMoved(noted, prior) && !prior.isDecidedByName) return { status: "moved" };
    if (engine.keyring.isDue) await engine.keyring.refresh(tx);
    const decision = await decideIn(engine, tx, call, prior, read, flags);
    if (goal === "evaluate") return { status: "decided", decision };
    if (call.unattended) requireApproval(call, decision);
    const refusal = await recordRefusal(engine, tx, call, decision);
    if (engine.policy.version > tx.highestPolicyVersion) await adoptPolicy(tx, engine.policy);
    if (goal === "authorize") return { status: "decided", decision, refusal };
    if (refusal) return refusal;
    const recorded = await act(engine, tx, call, decision, ticket);
    if (!call.local)
      await noteSeen(engine, tx, recorded.status === "settled" ? recorded.attempt.claim : call.record);
    return recorded;
  }

  // A local effect may search for a long time, or change rows of any kind, so it shares no transaction.
  const first = call.local ? undefined : opening;
  if (goal === "evaluate") return { value: await engine.read(scope, work, first), events: [] };
  return engine.commit(scope, work, first).catch((error) => lookUpClaim(engine, scope, error));
}

/**
 * Nobody wants an unattended call but for its approval. If that has ended since its worker looked, the call must
 * neither ask again nor run on other authority.
 */
function requireApproval({ requestId }: ValidCall, { verdict, facts }: Decision): void {
  if (verdict.action === "replay" || verdict.action === "resend") return;
  if (!facts.requests.some(({ id, status }) => id === requestId && status === "approved"))
    throw new SpragError("request_closed", `The request ${requestId} is no longer approved.`);
}

async function recordRefusal(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  decision: Decision,
): Promise<Decided["refusal"]> {
  const { verdict } = decision;
  if (verdict.action === "block") return recordBlock(engine, tx, call, decision, verdict);
  if (verdict.action !== "ask") return undefined;
  return { status: "pending", request: await recordRequest(engine, tx, call, decision, verdict) };
}

/** Acts on a verdict that is no refusal. */
async function act(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  decision: Decision,
  ticket: Ticket & { readonly goal: Goal },
): Promise<Recorded> {
  const { verdict, prior, read, local } = decision;
  if (verdict.action === "replay") {
    const earlier = await withReceipt(tx, verdict.attempt);
    if (!verdict.inDoubt) await bindNames(tx, call, prior, verdict.attempt);
    return { status: "settled", replayed: true, note: verdict.note, ...earlier };
  }
  if (verdict.action === "pass") await recordPass(tx, call, verdict);
  if (verdict.action !== "run" && verdict.action !== "resend") return { status: "passed" };

  engine.requireSigner();
  const writtenAt = engine.runtime.elapsed();
  if (verdict.action === "resend")
    return {
      status: "claimed",
      writtenAt,
      attempt: await recordResend(engine, tx, call, decision, verdict, ticket),
    };
  const attempt = await recordClaim(engine, tx, call, decision, verdict, ticket);
  const { callId, mission, effect, args } = call.record;
  if (ticket.goal === "claim" && callId !== undefined) {
    for (const name of [operations.byCallId(callId), operations.byCallIdAndArgs(callId, args)])
      await operations.bind(tx, mission, name, { fingerprint: effect.fingerprint, attemptId: attempt.id });
  }
  if (!local?.change) return { status: "claimed", writtenAt, attempt, before: read.before };

  const observed = await local.change.apply(tx, attempt.id);
  const differences = compare(local.change.expected, observed);
  const { withheld: error } = local;
  const settled = await settleIn(engine, tx, attempt, ticket.worker, {
    reply: error === undefined ? "ok" : "not_applied",
    read: differences.length === 0 ? "matches" : "differs",
    error,
    observed,
    differences,
    warnings: [],
  });
  return { status: "settled", replayed: false, ...(settled ?? { attempt }) };
}

/** When the reply to a commit that held a claim is lost, the claim is trusted only if the ledger turns out to have it. */
async function lookUpClaim(engine: Engine, scope: string, error: unknown): Promise<Committed> {
  if (!(error instanceof UnconfirmedCommit)) throw error;
  const committed: Committed = error.value;
  const { value } = committed;
  if (value.status !== "claimed" && (value.status !== "settled" || value.replayed)) throw error;
  const { id, status, worker, settlement } = value.attempt;
  const unconfirmed = (cause: unknown): never => {
    const message = `${error.message} The claim was not confirmed, so the tool did not run.`;
    throw new SpragError("store_unavailable", message, {
      cause,
      attemptId: id,
      mayHaveApplied: settlement !== undefined,
    });
  };
  // It is read under the scope's lock, so that a commit which is still on its way has ended first.
  const found = await persistently(engine.runtime, () =>
    engine.write(scope, (tx) => attempts.get(tx, id)),
  ).catch(unconfirmed);
  return found?.status === status && found.worker === worker ? committed : unconfirmed(error);
}
