import { type ApprovalRequest, type Approvers, liveApprovals, sameJson } from "@sprag/core";
import { asksAbout, namesAnybody, requestDigest } from "@sprag/kernel";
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
  const approvers = approversToAsk(verdict.approvers, same);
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

/** A request keeps its approvers where the policy names nobody. If their word has fallen short, the admins join them. */
function approversToAsk(
  needed: readonly Approvers[],
  same: ApprovalRequest | undefined,
): readonly Approvers[] | undefined {
  if (namesAnybody(needed)) return needed;
  const kept = same?.approvers;
  if (!kept || same.status !== "approved") return kept;
  return [...kept, ...needed.filter((one) => !kept.some((other) => sameJson(one, other)))];
}
