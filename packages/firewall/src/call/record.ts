import {
  type ApprovalRequest,
  type AttemptRecord,
  type BlockedOutcome,
  type Claim,
  clip,
  type Keyed,
  type Reason,
} from "@sprag/core";
import {
  asksAbout,
  liveApprovals,
  missingStates,
  nextAfter,
  type Refusal,
  requestDigest,
  type Verdict,
} from "@sprag/kernel";
import { attempts, blocks, operations, requests, type Transaction, targets } from "@sprag/ledger";
import { takeHoldings } from "../attempt/holdings.js";
import type { Engine } from "../engine.js";
import { markClaim } from "../owner/doubts.js";
import { answersBehind } from "../owner/facts.js";
import type { Case } from "./gather.js";
import type { InvalidCall, ValidCall } from "./prepare.js";
import type { Traces } from "./traces.js";
import type { World } from "./world.js";

/** A verdict's reasons as they may be stored and shown. A policy's own text may quote a secret. */
export function safeReasons({ scrubber, record }: ValidCall, reasons: readonly Reason[]): Reason[] {
  return reasons.map((reason) => ({
    ...reason,
    message: clip(
      record.effect.secret && reason.code === "rule_error" ? scrubber.text(reason.message) : reason.message,
    ),
  }));
}

export function refusalOf({ problems }: InvalidCall): Refusal {
  return {
    decision: "REJECT",
    reasons: problems.map(({ field, message }) => ({ code: "invalid_effect", field, message })),
  };
}

export async function recordInvalid(
  engine: Engine,
  tx: Transaction,
  call: InvalidCall,
): Promise<BlockedOutcome> {
  const refusal = refusalOf(call);
  const { mission, actor } = call.context;
  const attempts = await blocks.count(tx, mission, call.type, [
    { code: "invalid_effect", name: "", missing: [] },
  ]);
  await tx.append(mission, { type: "blocked", ...refusal, tool: call.tool, actor });
  return blocked(engine, refusal, attempts);
}

export async function recordBlock(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  { inquiry, facts }: Case,
  verdict: Refusal,
): Promise<BlockedOutcome> {
  const { mission } = call.record;
  const refusal = { decision: verdict.decision, reasons: safeReasons(call, verdict.reasons) };
  const causes = await causesOf(tx, mission, facts, refusal.reasons);
  const attempts = await blocks.count(tx, mission, call.record.effect.type, causes);
  await tx.append(mission, { type: "blocked", ...refusal, ...call.record, ...inquiry.outlook });
  return blocked(engine, refusal, attempts);
}

function blocked({ policy }: Engine, refusal: Refusal, attempts: number): BlockedOutcome {
  return { status: "blocked", ...refusal, attempts, next: nextAfter(refusal, attempts, policy.retryLimit) };
}

/** Each distinct cause among some reasons, once. */
function causesOf(
  tx: Transaction,
  mission: string,
  facts: Case["facts"],
  reasons: readonly Reason[],
): Promise<blocks.Cause[]> {
  const distinct = new Map(reasons.map(({ code, name = "" }) => [`${code} ${name}`, { code, name }]));
  return Promise.all(
    [...distinct.values()].map(async ({ code, name }) => ({
      code,
      name,
      missing: code === "precondition" ? await missedSoFar(tx, mission, name, facts) : [],
    })),
  );
}

/** Every instance of a state that a call in the mission has lacked. A block on one target does not excuse another. */
async function missedSoFar(
  tx: Transaction,
  mission: string,
  state: string,
  facts: Case["facts"],
): Promise<Keyed[]> {
  const earlier = (await blocks.byPolicy(tx, mission)).flatMap(({ missing }) => missing);
  const all = [...earlier, ...missingStates(facts.needs.states, facts.states)].filter(
    ({ name }) => name === state,
  );
  return [...new Map(all.map((instance) => [instance.key, instance])).values()];
}

/** A mission has one pending request for a fingerprint. Asking again returns it, under a new digest if it has changed. */
export async function recordRequest(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  { inquiry, facts, roster }: Case,
  { reasons, related, quorum }: Extract<Verdict, { action: "ask" }>,
): Promise<ApprovalRequest> {
  await bindKey(tx, call, facts.keyed);
  const pending = facts.requests.find(({ status }) => status === "pending");
  // An approved one is here only because the policy now wants more owners, or one approval of several has expired.
  const same = (
    pending ? [pending] : facts.requests.filter((open) => liveApprovals(open, tx.now).length > 0)
  ).find((open) => asksAbout(open, inquiry, related));
  if (same?.status === "pending" && same.quorum >= quorum) {
    // Its row may claim an approval that nobody signed, which would keep it from the owners' list.
    if (roster) await requests.save(tx, same);
    return same;
  }
  if (same) {
    const { answer: _, ...asked } = same;
    const reopened: ApprovalRequest = {
      ...asked,
      status: "pending",
      reasons: safeReasons(call, reasons),
      quorum: Math.max(quorum, same.quorum),
      approvals: liveApprovals(same, tx.now),
    };
    await requests.ask(tx, reopened);
    return reopened;
  }

  const earlier = related.map(({ id, status, claim }) => ({ attemptId: id, status, at: claim.at }));
  const request: ApprovalRequest = {
    id: pending?.id ?? engine.runtime.id("req"),
    digest: requestDigest(inquiry, earlier),
    status: "pending",
    ...call.record,
    ...inquiry.outlook,
    reasons: safeReasons(call, reasons),
    earlier,
    requestedAt: tx.now,
    approvalTtlMs: engine.policy.approvalTtlMs,
    quorum,
    approvals: [],
  };
  await requests.ask(tx, request);
  return request;
}

/** Ties the call's key, and the request that it resumes, to its effect and to the attempt that answers for it. */
export async function bindKey(
  tx: Transaction,
  { record, requestId }: ValidCall,
  keyed: Traces["keyed"],
  attemptId?: string,
): Promise<void> {
  const { mission, key, effect } = record;
  const resumed = requestId !== undefined && attemptId !== undefined && (await requests.get(tx, requestId));
  if (resumed && resumed.attemptId !== attemptId) await requests.save(tx, { ...resumed, attemptId });
  if (key === undefined || (keyed && (attemptId === undefined || keyed.attempt?.id === attemptId))) return;
  await operations.bind(tx, mission, key, { fingerprint: effect.fingerprint, attemptId });
}

/** Names one dispatch. Both ids are chosen before the claim, so that a claim whose reply is lost can be looked up. */
export interface Ticket {
  readonly attemptId: string;
  readonly worker: string;
  readonly leaseMs: number;
}

export async function recordClaim(
  tx: Transaction,
  call: ValidCall,
  { traces, world, found, ticket }: { traces: Traces; world: World; found: Case; ticket: Ticket },
  { authority, holdings, wouldHaveStopped }: Extract<Verdict, { action: "run" }>,
): Promise<AttemptRecord> {
  const { attemptId, worker, leaseMs } = ticket;
  const { facts, uses, roster } = found;
  const answers = roster ? await answersBehind(tx, roster, facts, authority) : [];
  const claim: Claim = {
    attemptId,
    at: tx.now,
    ...call.record,
    ...world.outlook,
    authority,
    ...(answers.length > 0 && { answers }),
    basis: facts.basis,
    readsBack: world.readsBack,
    alreadyTrue: world.alreadyTrue,
    holdings: { ...holdings, ...(uses && { uses }) },
    ...(wouldHaveStopped.length > 0 && { wouldHaveStopped: safeReasons(call, wouldHaveStopped) }),
  };
  const attempt = await attempts.claim(tx, claim, worker, tx.now + leaseMs);
  await targets.take(tx, traces.holds, attemptId, attempt.fence);
  if (roster) await markClaim(tx, attempt);
  if (authority.kind !== "none") await takeHoldings(tx, attempt, facts);
  await bindKey(tx, call, traces.keyed, attemptId);
  // Other wordings of the same effect are answered by this attempt too. Their approvals must not run it again.
  for (const request of facts.requests) {
    const spent = authority.kind === "answer" && authority.requestId === request.id;
    await requests.save(tx, { ...request, status: spent ? "spent" : "withdrawn", attemptId });
  }
  return attempt;
}

export async function recordResend(
  tx: Transaction,
  call: ValidCall,
  traces: Traces,
  ticket: Ticket,
  unknown: AttemptRecord,
): Promise<AttemptRecord> {
  const attempt = await attempts.resend(tx, unknown, ticket.worker, tx.now + ticket.leaseMs);
  await targets.take(tx, traces.holds, attempt.id, attempt.fence);
  await bindKey(tx, call, traces.keyed, attempt.id);
  return attempt;
}
