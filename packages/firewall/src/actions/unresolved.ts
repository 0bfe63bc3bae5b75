import { type Claim, SpragError } from "@sprag/core";
import { attempts, marks, missions, requests, type Transaction, unconsumed } from "@sprag/ledger";
import { NOT_READ } from "../call/read-back.js";
import { type AttemptWithReceipt, settleIn, withReceipt } from "../call/settle.js";
import type { Engine } from "../engine/engine.js";
import type { Acting } from "../engine/extensions.js";
import type { OwnerRecords } from "../owners/records.js";
import { notFound } from "./answers.js";

/** An attempt that may or may not have happened, with what it was claimed for. */
export interface UnresolvedAttempt extends Omit<Claim, "holdings" | "readsBack"> {
  readonly id: string;
  readonly status: "unknown";
  /** Its worker went silent, and no read has been tried yet. `reconcile` tries one. */
  readonly lost: boolean;
  /** The text of what the tool threw. */
  readonly error?: string;
}

export async function unresolved(tx: Transaction, owners: OwnerRecords): Promise<UnresolvedAttempt[]> {
  const open = await attempts.open(tx);
  const stuck = [
    ...(await owners.unverifiedAttempts(open)),
    ...open.filter((attempt) => !attempts.isLive(tx, attempt)),
  ];
  return stuck.map(
    ({
      id,
      status,
      claim: { holdings, readsBack, leaseMs, keyless, handedOff, definition, ...claim },
      settlement,
    }) => ({
      id,
      status: "unknown",
      lost: status === "running",
      ...claim,
      ...(settlement?.error !== undefined && { error: settlement.error }),
    }),
  );
}

export async function resolve(
  engine: Engine,
  { tx, owners, owner, sign }: Acting,
  id: string,
  applied: boolean,
): Promise<AttemptWithReceipt> {
  const attempt = await attempts.get(tx, id);
  if (!attempt) throw notFound(tx, "attempt", id);
  const { status, settlement } = attempt;
  if (attempts.isLive(tx, attempt)) {
    throw new SpragError(
      "attempt_live",
      `A worker is still running the attempt ${id}. Wait for it to end, or for its lease to.`,
    );
  }
  const recordWord = async () => {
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
      if (!(await owners.isResolved(id, status))) await recordWord();
      return withReceipt(tx, attempt);
    }
    const unverified = [
      ...(await owners.unverifiedAttempts([], attempt.claim)),
      ...(await owners.unverifiedAttempts([])),
    ];
    if (!unverified.some((other) => other.id === id))
      throw new SpragError("attempt_settled", `The attempt ${id} is already settled, as ${status}.`);
  }
  await recordWord();
  const findings = { ...NOT_READ, resolution: { owner, applied } };
  return (await settleIn(engine, tx, attempt, engine.runtime.id("wrk"), findings)) ?? { attempt };
}

export async function closeMission(
  { tx, owner, sign }: Acting,
  mission: string,
  requireVerified: boolean,
): Promise<void> {
  const open = await attempts.anyOpenIn(tx, mission);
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
  const state = requireVerified ? await unconsumed.anyIn(tx, mission) : undefined;
  if (state) {
    throw new SpragError(
      "mission_unverified",
      `The mission "${mission}" has the state "${state.name}" from the attempt ${state.attemptId}, which no step has consumed.`,
    );
  }
  await missions.close(tx, mission, owner, sign({ action: "close_mission", mission }));
  await marks.add(tx, ["closed", mission], tx.nextSeq - 1);
  for (const request of await requests.openIn(tx, mission)) {
    if (request.status === "pending") await requests.save(tx, { ...request, status: "withdrawn" });
  }
}
