import {
  type AttemptRecord,
  type BlockedOutcome,
  type Claim,
  clip,
  errorText,
  freezeJson,
  type Json,
  type JsonObject,
  type Keyed,
  type Reason,
} from "@sprag/core";
import { markOf } from "@sprag/effects";
import { basisOf, nextAfter, type Refusal, refuseInvalid, type Verdict } from "@sprag/kernel";
import { attempts, blocks, deadlines, type Transaction, targets } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import { spendAuthority } from "../holds/authority.js";
import { takeHolds } from "../holds/holds.js";
import { fileWording } from "../owners/filing.js";
import type { Decision } from "./decision.js";
import { fileParts } from "./parts.js";
import type { InvalidCall, ValidCall } from "./prepare.js";
import { bindNames } from "./prior.js";

export type VerdictTo<Action> = Extract<Verdict, { action: Action }>;

/** A verdict's reasons as they may be stored and shown. A policy's own text may quote a secret. */
export function safeReasons({ scrubber, record }: ValidCall, reasons: readonly Reason[]): Reason[] {
  return reasons.map((reason) => ({
    ...reason,
    message: clip(
      record.effect.secret && reason.code === "rule_error" ? scrubber.text(reason.message) : reason.message,
    ),
  }));
}

export async function recordInvalid(
  engine: Engine,
  tx: Transaction,
  call: InvalidCall,
): Promise<BlockedOutcome> {
  const refusal = refuseInvalid(call.problems);
  const { mission, actor } = call.context;
  const attempts = await blocks.count(tx, mission, { type: call.type }, [
    { code: "invalid_effect", name: "", missing: [] },
  ]);
  await tx.append(mission, { type: "blocked", ...refusal, tool: call.tool, actor });
  return blocked(engine, refusal, attempts);
}

export async function recordBlock(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  { read }: Decision,
  verdict: VerdictTo<"block">,
): Promise<BlockedOutcome> {
  const { mission } = call.record;
  const refusal = { decision: verdict.decision, reasons: safeReasons(call, verdict.reasons) };
  const attempts = await blocks.count(tx, mission, call.record.effect, await causesOf(tx, mission, verdict));
  await tx.append(mission, { type: "blocked", ...refusal, ...call.record, ...read.outlook });
  const outcome = blocked(engine, refusal, attempts);
  const params = outcome.next === "call_with" && refusal.reasons.at(-1)?.suggested;
  return params ? { ...outcome, suggested: argumentsFor(call, params) } : outcome;
}

/** The params stand in for arguments that the tool cannot make. Nothing runs on them unchecked. */
function argumentsFor({ traits }: ValidCall, params: JsonObject): Json {
  try {
    return traits.argsFor ? freezeJson(traits.argsFor(params)) : params;
  } catch (error) {
    process.emitWarning(
      `argsFor failed, so the model is given the params: ${errorText(error)}`,
      "SpragWarning",
    );
    return params;
  }
}

/** A read that only observe mode lets through is in history, and is no block: later calls are decided as without it. */
export async function recordPass(
  tx: Transaction,
  call: ValidCall,
  verdict: VerdictTo<"pass">,
): Promise<void> {
  if (!verdict.wouldHaveStopped) return;
  const wouldHaveStopped = safeReasons(call, verdict.wouldHaveStopped);
  await tx.append(call.record.mission, { type: "passed", wouldHaveStopped, ...call.record });
}

function blocked({ policy }: Engine, refusal: Refusal, attempts: number): BlockedOutcome {
  return { status: "blocked", ...refusal, attempts, next: nextAfter(refusal, attempts, policy.retryLimit) };
}

const MAX_INSTANCES = 32;
const TOO_MANY = "(too many to list)";

/**
 * Each distinct cause of a block, once. A missing state keeps the instances that the mission has lacked so far. Past a
 * limit it keeps one that can never hold, so that the block counts for the whole mission, as a rule's does.
 */
async function causesOf(
  tx: Transaction,
  mission: string,
  { reasons, missing = [] }: Pick<VerdictTo<"block">, "reasons" | "missing">,
): Promise<blocks.Cause[]> {
  const earlier = missing.length > 0 ? await blocks.byPolicy(tx, mission) : [];
  const lacked = [...earlier.flatMap((block) => block.missing), ...missing];
  const instancesOf = (state: string): Keyed[] => {
    const keys = [...new Set(lacked.filter(({ name }) => name === state).map(({ key }) => key))];
    return (keys.length > MAX_INSTANCES || keys.includes(TOO_MANY) ? [TOO_MANY] : keys).map((key) => ({
      name: state,
      key,
    }));
  };
  const distinct = new Map(reasons.map(({ code, name = "" }) => [`${code} ${name}`, { code, name }]));
  return [...distinct.values()].map(({ code, name }) => ({
    code,
    name,
    missing: code === "precondition" ? instancesOf(name) : [],
  }));
}

/** Names one dispatch. Both ids are chosen before the claim, so that a claim whose reply is lost can be looked up. */
export interface Ticket {
  readonly attemptId: string;
  readonly worker: string;
  readonly leaseMs: number;
}

/** Records a claim, and takes all that it needs: its approval or grant, its targets, and what the checks hold. */
export async function recordClaim(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  decision: Decision,
  { authority, holdings, wouldHaveStopped, observed }: VerdictTo<"run">,
  { attemptId, worker, leaseMs }: Ticket,
): Promise<AttemptRecord> {
  const { inquiry, facts, prior, read, owners } = decision;
  const answers = await owners.signaturesFor(authority, facts.requests);
  const claim: Claim = {
    attemptId,
    at: tx.now,
    ...call.record,
    ...read.outlook,
    authority,
    ...(answers.length > 0 && { answers }),
    basis: basisOf(inquiry),
    readsBack: read.readsBack,
    alreadyTrue: read.alreadyTrue,
    holdings,
    ...(call.handedOff && { handedOff: true }),
    leaseMs,
    ...(call.keyless && { keyless: true }),
    definition: markOf(call.blueprint),
    ...(wouldHaveStopped.length > 0 && { wouldHaveStopped: safeReasons(call, wouldHaveStopped) }),
  };
  const attempt = await attempts.claim(tx, claim, worker, tx.now + leaseMs);
  await targets.take(tx, prior.holds, attemptId, attempt.fence);
  if (call.wording) await fileWording(tx, call.wording, attemptId, attempt.fence);
  await fileParts(tx, attempt);
  if (observed) await blocks.countObserved(tx, claim.mission, await causesOf(tx, claim.mission, observed));
  await owners.noteClaim(attempt);
  if (authority.kind !== "none")
    await takeHolds(tx, attempt, facts, engine.extensions.obligations.allowances);
  await bindNames(tx, call, prior, attempt);
  await spendAuthority(tx, attempt, facts);
  if (call.unattended && authority.kind === "answer")
    await deadlines.set(tx, authority.requestId, "call", tx.now);
  return attempt;
}

export async function recordResend(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  { prior, facts }: Decision,
  verdict: VerdictTo<"resend">,
  ticket: Ticket,
): Promise<AttemptRecord> {
  const { leaseMs = ticket.leaseMs } = verdict.attempt.claim;
  const attempt = await attempts.resend(tx, verdict.attempt, ticket.worker, tx.now + leaseMs);
  await targets.take(tx, prior.holds, attempt.id, attempt.fence);
  await takeHolds(tx, attempt, facts, engine.extensions.obligations.allowances);
  await bindNames(tx, call, prior, attempt);
  return attempt;
}
