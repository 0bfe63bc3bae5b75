import { type Claim, SpragError } from "@sprag/core";
import { attempts, missions, requests, type Transaction } from "@sprag/ledger";
import { NOT_READ } from "../attempt/read-back.js";
import { isLive } from "../attempt/recover.js";
import { type Standing, settleIn, standingOf } from "../attempt/settle.js";
import type { Engine } from "../engine.js";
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

export async function unresolved(tx: Transaction): Promise<UnresolvedAttempt[]> {
  const stuck = (await attempts.open(tx)).filter((attempt) => !isLive(attempt, tx.now));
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
  owner: string,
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
  if (status !== "running" && status !== "unknown") {
    // The same word twice changes nothing.
    if (settlement?.resolvedBy !== undefined && applied === (status === "unverified"))
      return standingOf(tx, attempt);
    throw new SpragError("attempt_settled", `The attempt ${id} is already settled, as ${status}.`);
  }
  const findings = { ...NOT_READ, resolution: { owner, applied } };
  return (await settleIn(engine, tx, attempt, findings, engine.runtime.id("wrk"))) ?? { attempt };
}

export async function closeMission(
  tx: Transaction,
  owner: string,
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
  await missions.close(tx, mission, owner);
  for (const request of await requests.withStatus(tx, "pending")) {
    if (request.mission === mission) await requests.save(tx, { ...request, status: "withdrawn" });
  }
}
