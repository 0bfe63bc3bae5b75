import { type Claim, digestOf, SpragError } from "@sprag/core";
import { attempts, marks, missions, requests, type Transaction, views } from "@sprag/ledger";
import { NOT_READ } from "../attempt/read-back.js";
import { isLive } from "../attempt/recover.js";
import { type Standing, settleIn, standingOf } from "../attempt/settle.js";
import type { Engine } from "../engine.js";
import { notFound } from "./answers.js";
import { doubtedIn, doubtedNear, signedResolution } from "./doubts.js";
import type { Hand } from "./hand.js";
import type { Roster } from "./roster.js";

/** An attempt that may or may not have happened, with what it was claimed for. */
export interface UnresolvedAttempt extends Omit<Claim, "holdings" | "readsBack"> {
  readonly id: string;
  readonly status: "unknown";
  /** Its worker went silent, and no read has been tried yet. `reconcile` tries one. */
  readonly lost: boolean;
  /** The text of what the tool threw. */
  readonly error?: string;
}

export async function unresolved(tx: Transaction, roster?: Roster): Promise<UnresolvedAttempt[]> {
  const open = await attempts.open(tx);
  const stuck = [
    ...(roster ? await doubtedIn(tx, roster, open) : []),
    ...open.filter((attempt) => !isLive(attempt, tx.now)),
  ];
  return stuck.map(({ id, status, claim: { holdings, readsBack, ...claim }, settlement }) => ({
    id,
    status: "unknown",
    lost: status === "running",
    ...claim,
    ...(settlement?.error !== undefined && { error: settlement.error }),
  }));
}

export async function resolve(
  engine: Engine,
  tx: Transaction,
  { owner, roster, sign }: Hand,
  id: string,
  applied: boolean,
): Promise<Standing> {
  const attempt = await attempts.get(tx, id);
  if (!attempt) throw notFound(tx, "attempt", id);
  const { status, settlement } = attempt;
  if (isLive(attempt, tx.now)) {
    throw new SpragError(
      "attempt_live",
      `A worker is still running the attempt ${id}. Wait for it to end, or for its lease to.`,
    );
  }
  const word = async () => {
    const signed = sign({ action: "resolve", attemptId: id, applied });
    const event = { type: "resolved", attemptId: id, applied, owner, signed } as const;
    if (signed) await marks.append(tx, ["resolved", id], attempt.claim.mission, event);
  };
  if (status !== "running" && status !== "unknown") {
    const agrees =
      settlement?.resolvedBy !== undefined &&
      settlement.status === status &&
      applied === (status === "unverified");
    if (agrees) {
      // The same word twice changes nothing, unless it lacks a signature that counts.
      if (roster && !(await signedResolution(tx, roster, id, status))) await word();
      return standingOf(tx, attempt);
    }
    const doubted = roster ? await doubtedNear(tx, roster, attempt.claim.effect, []) : [];
    if (!doubted.some((other) => other.id === id))
      throw new SpragError("attempt_settled", `The attempt ${id} is already settled, as ${status}.`);
  }
  await word();
  const findings = { ...NOT_READ, resolution: { owner, applied } };
  return (await settleIn(engine, tx, attempt, findings, engine.runtime.id("wrk"))) ?? { attempt };
}

export async function review(
  tx: Transaction,
  { owner, sign }: Hand,
  attemptId: string,
  note: string,
): Promise<void> {
  const attempt = await attempts.get(tx, attemptId);
  if (!attempt) throw notFound(tx, "attempt", attemptId);
  if (attempt.status !== "mismatch") {
    const message = `The attempt ${attemptId} is ${attempt.status}. Only a mismatch is reviewed; an unknown attempt is resolved.`;
    throw new SpragError("invalid_argument", message);
  }
  if (!(await views.markReviewed(tx, attemptId))) return;
  const signed = sign({ action: "review", attemptId, note: digestOf(note) });
  await tx.append(attempt.claim.mission, { type: "reviewed", attemptId, note, owner, signed });
}

export async function closeMission(
  tx: Transaction,
  { owner, sign }: Hand,
  mission: string,
  requireVerified: boolean,
): Promise<void> {
  const open = await attempts.anyWithStatus(tx, mission, ["running", "unknown"]);
  if (open) {
    throw new SpragError(
      "mission_unresolved",
      `The mission "${mission}" has the attempt ${open.id}, which is ${open.status}. Resolve it first.`,
    );
  }
  const doubtful = requireVerified
    ? await attempts.anyWithStatus(tx, mission, ["mismatch", "unverified"])
    : undefined;
  if (doubtful) {
    throw new SpragError(
      "mission_unverified",
      `The mission "${mission}" has the attempt ${doubtful.id}, which ended ${doubtful.status}.`,
    );
  }
  await missions.close(tx, mission, owner, sign({ action: "close_mission", mission }));
  await marks.add(tx, ["closed", mission], tx.nextSeq - 1);
  for (const request of await requests.withStatus(tx, "pending")) {
    if (request.mission === mission) await requests.save(tx, { ...request, status: "withdrawn" });
  }
}
