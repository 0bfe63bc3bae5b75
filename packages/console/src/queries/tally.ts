import type { AttemptRecord, Effect, HistoryEvent } from "@sprag/core";
import { replanning } from "@sprag/obligations";

type Status = AttemptRecord["status"];

/** What a mission's events add up to, as far as `through`. Its size does not grow with them. */
export interface Tally {
  through: number;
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
  asked: Effect[];
  askedMore: boolean;
  /** The last few of the owners' answers, and the ids of the last few attempts. */
  answers: HistoryEvent[];
  attemptIds: string[];
  /** The attempt that last changed the plan. */
  planId?: string;
  /** Whether any of it was work against the scope's capacity. */
  usesCapacity: boolean;
}

const KEPT = 5;

export function emptyTally(): Tally {
  return {
    through: 0,
    approvals: 0,
    denials: 0,
    blocks: 0,
    receipts: 0,
    statuses: { running: 0, verified: 0, unverified: 0, mismatch: 0, failed: 0, unknown: 0 },
    open: new Map(),
    asked: [],
    askedMore: false,
    answers: [],
    attemptIds: [],
    usesCapacity: false,
  };
}

export function count(tally: Tally, event: HistoryEvent): void {
  tally.through = event.seq;
  tally.startedAt ??= event.at;
  switch (event.type) {
    case "requested":
      ask(tally, event.request.effect);
      break;
    case "blocked":
      tally.blocks++;
      if (event.effect) ask(tally, event.effect);
      break;
    case "approved":
    case "denied":
      tally[event.type === "approved" ? "approvals" : "denials"]++;
      tally.answers = [...tally.answers, event].slice(-KEPT);
      break;
    case "claimed":
      ask(tally, event.effect);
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
      break;
    case "mission_closed":
      tally.closedBy = event.owner;
      break;
  }
}

function ask(tally: Tally, effect: Effect): void {
  if (tally.asked.some(({ fingerprint }) => fingerprint === effect.fingerprint)) return;
  if (tally.asked.length < KEPT) tally.asked.push(effect);
  else tally.askedMore = true;
}

function move({ statuses, open }: Tally, attemptId: string, status: Status): void {
  const was = open.get(attemptId);
  if (was) statuses[was]--;
  statuses[status]++;
  if (status === "running" || status === "unknown") open.set(attemptId, status);
  else open.delete(attemptId);
}
