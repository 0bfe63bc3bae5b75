import { type ApprovalRequest, type Approvers, liveApprovals, sameJson } from "@sprag/core";
import { approversOf, asksAbout, namesAnybody, requestDigest } from "@sprag/kernel";
import { requests, type Transaction } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import { settleEnded } from "../holds/authority.js";
import { fileRequest } from "../owners/filing.js";
import type { Decision } from "./decision.js";
import { recordOfParts } from "./parts.js";
import type { ValidCall } from "./prepare.js";
import { bindNames } from "./prior.js";
import { safeReasons, type VerdictTo } from "./record.js";

/** A mission has one pending request for a fingerprint. Asking again returns it, under a new digest if it has changed. */
export async function recordRequest(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  { inquiry, facts, prior, owners }: Decision,
  verdict: VerdictTo<"ask">,
): Promise<ApprovalRequest> {
  await bindNames(tx, call, prior);
  await settleEnded(
    tx,
    facts.endedRequests.filter(({ request }) => request.status !== "declined"),
  );
  const pending = facts.requests.find(({ status, amends }) => status === "pending" && !amends);
  // An approved one is here only because the policy now wants other owners, or one approval of several has expired.
  const same = facts.requests
    .filter((open) => open.amends || (pending ? open === pending : liveApprovals(open, tx.now).length > 0))
    .find((open) => asksAbout(open, inquiry, verdict.related));
  // A looser policy takes neither a quorum nor approvers away from a request.
  const quorum = Math.max(verdict.quorum, same?.quorum ?? 1);
  const approvers = approversToAsk(verdict, same);
  if (same?.status === "pending" && same.quorum === quorum && sameJson(same.approvers, approvers)) {
    await owners.restore(same);
    return same;
  }

  // Rewording a request does not put off its escalation or its end.
  const waiting = same ?? pending;
  const terms = {
    status: "pending",
    reasons: safeReasons(call, verdict.reasons),
    requestedAt: waiting?.requestedAt ?? tx.now,
    expiresAt: (waiting?.status === "pending" && waiting.expiresAt) || tx.now + verdict.expiresMs,
    ...(approvers && { approvers }),
    // An amendment is made without parts, since only a call can work them out.
    ...(same?.amends && recordOfParts(call.parts)),
    quorum,
    approvals: same ? liveApprovals(same, tx.now) : [],
  } as const;
  const earlier = verdict.related.map(({ id, status, claim }) => ({ attemptId: id, status, at: claim.at }));
  const wording = { ...call.record, ...inquiry.outlook, earlier };
  const { answer: _, ...asked } = same ?? {
    id: pending?.id ?? engine.runtime.id("req"),
    digest: requestDigest(wording),
    ...wording,
    approvalTtlMs: engine.policy.approvalTtlMs,
    answer: undefined,
  };
  const request = { ...asked, ...terms };
  await requests.ask(tx, request);
  await fileRequest(tx, request);
  return request;
}

/**
 * A request keeps its approvers unless a rule now names some. Those whom the ledger names, as for a near miss, only
 * join them, and so do the admins if their word has fallen short.
 */
function approversToAsk(
  { approvers: needed, reasons }: VerdictTo<"ask">,
  same: ApprovalRequest | undefined,
): readonly Approvers[] | undefined {
  if (!same) return namesAnybody(needed) ? needed : undefined;
  const asking = reasons.filter(({ code }) => code === "rule").map(({ name }) => name);
  if (namesAnybody(needed.filter(({ rule }) => rule !== undefined && asking.includes(rule)))) return needed;
  if (!namesAnybody(needed) && (!same.approvers || same.status !== "approved")) return same.approvers;
  const kept = approversOf(same);
  return [...kept, ...needed.filter((one) => !kept.some((other) => sameJson(one, other)))];
}
