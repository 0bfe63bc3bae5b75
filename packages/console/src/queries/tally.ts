import type { AttemptRecord, CallRecord, Effect, HistoryEvent, Outlook } from "@sprag/core";
import { replanning } from "@sprag/obligations";

type Status = AttemptRecord["status"];

export type Asked = Effect & { readonly description?: string };

/** What a mission's events add up to, as far as `through`. Its size does not grow with them. */
export interface Tally {
  through: number;
  /** The number of the scope's last erasure when it was begun. */
  readonly erasure: number;
  startedAt?: number;
  closedBy?: string;
  approvals: number;
  denials: number;
  blocks: number;
  receipts: number;
  statuses: Record<Status, number>;
  /** The attempts that can still change their status. */
  open: Map<string, Status>;
  /** The first few effects that were asked for. */
  asked: Asked[];
  askedMore: boolean;
  /** How often owners decided something, and the last few times. */
  decisions: number;
  answers: HistoryEvent[];
  /** The ids of the last few attempts, and of the last few mismatches. */
  attemptIds: string[];
  mismatchIds: string[];
  /** The first few owners and agents that took part. */
  owners: string[];
  agents: string[];
  /** The last few grants that were given or used, so that each is one decision. */
  grantIds: string[];
  /** The attempt that last changed the plan. */
  planId?: string;
  /** Whether any of it was work against the scope's capacity. */
  usesCapacity: boolean;
}

export const KEPT = 5;
const MAX_NAMES = 20;

export function emptyTally(erasure: number): Tally {
  return {
    erasure,
    through: 0,
    approvals: 0,
    denials: 0,
    blocks: 0,
    receipts: 0,
    statuses: { running: 0, verified: 0, unverified: 0, mismatch: 0, failed: 0, unknown: 0 },
    open: new Map(),
    asked: [],
    askedMore: false,
    decisions: 0,
    answers: [],
    mismatchIds: [],
    owners: [],
    agents: [],
    grantIds: [],
    attemptIds: [],
    usesCapacity: false,
  };
}

export function count(tally: Tally, event: HistoryEvent): void {
  tally.through = event.seq;
  tally.startedAt ??= event.at;
  countDecision(tally, event);
  switch (event.type) {
    case "requested":
      ask(tally, event.request);
      break;
    case "blocked":
      tally.blocks++;
      ask(tally, event);
      break;
    case "approved":
    case "denied":
      tally[event.type === "approved" ? "approvals" : "denials"]++;
      break;
    case "claimed":
      ask(tally, event);
      move(tally, event.attemptId, "running");
      tally.attemptIds = [...tally.attemptIds, event.attemptId].slice(-KEPT);
      if (event.effect.type === replanning.type) tally.planId = event.attemptId;
      tally.usesCapacity ||= event.basis.capacity !== undefined || event.obligation !== undefined;
      break;
    case "resent":
      move(tally, event.attemptId, "running");
      break;
    case "settled":
      tally.receipts++;
      move(tally, event.attemptId, event.status);
      if (event.status === "mismatch")
        tally.mismatchIds = [...tally.mismatchIds, event.attemptId].slice(-KEPT);
      break;
    case "mission_closed":
      tally.closedBy = event.owner;
      break;
  }
}

function note(names: string[], name: string | undefined): void {
  if (name !== undefined && names.length < MAX_NAMES && !names.includes(name)) names.push(name);
}

/** The owner whose decision an event is. A signed `resolved` is left out, since its settlement follows. */
function deciderOf(event: HistoryEvent): string | undefined {
  if (event.type === "denied") return event.denial.amendment ? undefined : event.denial.owner;
  if (event.type === "granted") return event.grant.owner;
  if (event.type === "settled") return event.resolvedBy;
  // A grant for every mission is given in none, so here it shows only by its use.
  if (event.type === "claimed") return event.authority.kind === "grant" ? event.authority.owner : undefined;
  return "owner" in event && event.type !== "resolved" && event.type !== "erased" ? event.owner : undefined;
}

function countDecision(tally: Tally, event: HistoryEvent): void {
  const owner = deciderOf(event);
  if (owner === undefined) return;
  const grantId =
    event.type === "granted"
      ? event.grant.id
      : "authority" in event
        ? Object(event.authority).grantId
        : undefined;
  if (tally.grantIds.includes(grantId)) return;
  if (grantId !== undefined) tally.grantIds = [...tally.grantIds, grantId].slice(-MAX_NAMES);
  note(tally.owners, owner);
  // An amendment is recorded as a denial, an approval and itself. It takes the approval's place.
  if (event.type === "amended") tally.answers.pop();
  else tally.decisions++;
  tally.answers = [...tally.answers, event].slice(-KEPT);
}

function ask(tally: Tally, { effect, description, actor }: Partial<CallRecord & Outlook>): void {
  note(tally.agents, actor);
  if (!effect || tally.asked.some(({ fingerprint }) => fingerprint === effect.fingerprint)) return;
  if (tally.asked.length < KEPT) tally.asked.push({ ...effect, description });
  else tally.askedMore = true;
}

function move({ statuses, open }: Tally, attemptId: string, status: Status): void {
  const was = open.get(attemptId);
  if (was) statuses[was]--;
  statuses[status]++;
  if (status === "running" || status === "unknown") open.set(attemptId, status);
  else open.delete(attemptId);
}
