// The one present status of an attempt, a request, a run and a mission. Every page shows these, and works out none.
import {
  type ApprovalRequest,
  type AttemptRecord,
  type Claim,
  type Denial,
  liveApprovals,
  type Settlement,
} from "@sprag/core";
import { attentionIn } from "@sprag/firewall";
import { attempts, denials, type Transaction, views } from "@sprag/ledger";
import type { Run } from "@sprag/runs/ledger";
import type { Reader } from "./reader.js";

/** An attempt as it stands. One whose worker has gone silent is `unknown`, though nothing has settled it. */
export interface AttemptView {
  readonly id: string;
  readonly status: AttemptRecord["status"];
  readonly claim: Claim;
  readonly settlement?: Settlement;
}

export async function attemptView(tx: Transaction, id: string): Promise<AttemptView | undefined> {
  const attempt = await attempts.get(tx, id);
  if (!attempt) return undefined;
  const { status, claim, settlement } = attempt;
  const lost = status === "running" && !attempts.isLive(tx, attempt);
  return { id, status: lost ? "unknown" : status, claim, ...(settlement && { settlement }) };
}

/**
 * A request's own status, but for three that later events give it: a denial that an amendment replaced, a denial that
 * was lifted, and an approval that cannot be used because the call has changed and was asked again.
 */
export type RequestStatus = ApprovalRequest["status"] | "amended" | "lifted" | "asked_again";

export async function requestStatus(
  { tx, owners }: Reader,
  request: ApprovalRequest,
): Promise<RequestStatus> {
  if (request.status === "approved" && !request.amends) {
    const open = await owners.requestsFor(request);
    return open.some(({ status }) => status === "pending") ? "asked_again" : "approved";
  }
  if (request.status !== "denied") return request.status;
  const standing = await denialsOn(tx, request.id);
  if (standing.length === 0) return "lifted";
  return standing.every(({ amendment }) => amendment) ? "amended" : "denied";
}

/** The standing denials that were given as answers to a request, oldest first. */
export async function denialsOn(tx: Transaction, requestId: string): Promise<Denial[]> {
  return (await denials.standingOn(tx, requestId)).sort((left, right) => left.seq - right.seq);
}

/** A waiting request without the approvals that lapsed while it waited for the others. */
export function withLiveApprovals(request: ApprovalRequest, now: number): ApprovalRequest {
  return request.status === "pending" ? { ...request, approvals: liveApprovals(request, now) } : request;
}

/** A run's disposition, unless its owner's answer says more. `unanswered` is asked again when its root is next opened. */
export type RunStatus = Run["disposition"] | "approved" | "denied" | "declined" | "unanswered";

export async function runStatus(reader: Reader, { disposition, requestId }: Run): Promise<RunStatus> {
  const request = requestId === undefined ? undefined : await reader.owners.request(requestId);
  if (!request || disposition === "promoted") return disposition;
  const status = await requestStatus(reader, request);
  if (status === "denied" || status === "declined") return status;
  if (disposition !== "pending") return disposition;
  return status === "pending" || status === "approved" ? status : "unanswered";
}

/** The first of these that is true of a mission. */
export type MissionStatus = "attention" | "waiting" | "running" | "closed" | "quiet";

/** Gives a function from a mission to its status. What concerns the whole scope is read once. */
export async function missionStatuses({
  tx,
  owners,
}: Reader): Promise<(mission: string) => Promise<MissionStatus>> {
  const [entries, open] = await Promise.all([attentionIn(tx, owners), attempts.open(tx)]);
  const troubled = new Set(entries.map(({ mission }) => mission));
  const running = new Set(open.map(({ claim }) => claim.mission));
  return async (mission) => {
    if (troubled.has(mission)) return "attention";
    if ((await views.pendingIn(tx, { mission, now: tx.now })).length > 0) return "waiting";
    if (running.has(mission)) return "running";
    return (await owners.isClosed(mission)) ? "closed" : "quiet";
  };
}
