import type { AttemptRecord, Outcome, Settlement } from "@sprag/core";
import { attempts, receipts, type Session, type Transaction, targets } from "@sprag/ledger";
import { conclude } from "@sprag/verifier";
import type { Engine } from "../engine.js";
import { settleHoldings } from "./holdings.js";
import type { ReadBack } from "./read-back.js";
import { issueReceipt, signedReceipt } from "./receipt.js";

/** An attempt with the receipt of its latest settlement. One that is running has none to show. */
export interface Standing {
  readonly attempt: AttemptRecord;
  readonly receipt?: receipts.StoredReceipt;
}

/** What there is to go on: the tool's reply if there was one and a read, or else an owner's word. */
export type Findings = ReadBack &
  Pick<Settlement, "reply" | "result" | "error" | "ref"> & {
    /** What the tool itself reported through `spend`. */
    readonly spent?: Settlement["actuals"];
    readonly resolution?: { readonly owner: string; readonly applied: boolean };
  };

/** What a settlement builds on: whether the attempt is as it was seen, its holds, and the end of its mission's chain. */
export type Grounds = readonly [
  isCurrent: boolean,
  readonly targets.Hold[],
  { number: number; hash: string } | undefined,
];

export function groundsOf(session: Session, attempt: AttemptRecord): Promise<Grounds> {
  const { effect, mission } = attempt.claim;
  return Promise.all([
    attempts.isCurrent(session, attempt),
    targets.of(session, effect),
    receipts.head(session, mission),
  ]);
}

/**
 * The one way in which an attempt ends. It compares and swaps the attempt's status and fence, and returns
 * `undefined` with nothing written if the attempt has moved on, or would only go from `unknown` to `unknown`.
 */
export async function settleIn(
  engine: Engine,
  tx: Transaction,
  attempt: AttemptRecord,
  findings: Findings,
  worker: string,
  grounds?: Grounds,
): Promise<Standing | undefined> {
  const { id, fence, claim, settlement: previous } = attempt;
  const { reply, read, resolution, warnings } = findings;
  const [isCurrent, holds, head] = grounds ?? (await groundsOf(tx, attempt));
  if (!isCurrent) return undefined;
  const alone = holds.every(
    ({ claimed, acted, open }) => claimed === fence && acted <= fence && open.length === 1,
  );
  const status = resolution
    ? resolution.applied
      ? "unverified"
      : "failed"
    : conclude({
        reply,
        read,
        alone,
        readsBack: claim.readsBack,
        alreadyTrue: claim.alreadyTrue,
        resent: previous !== undefined,
      });
  if (status === "unknown" && attempt.status === "unknown") return undefined;

  // With no new reply, what the tool said before is still the last word from it.
  const { result, error, ref } = reply === undefined && previous ? previous : findings;
  // A read that leaves the attempt unknown was too early to say what it used.
  const actuals = { ...previous?.actuals, ...findings.spent, ...(status !== "unknown" && findings.actuals) };
  const settlement: Settlement = {
    attemptId: id,
    status,
    reply,
    result,
    error,
    ref,
    observed: findings.observed,
    differences: status === "mismatch" ? (findings.differences ?? []) : undefined,
    actuals: status !== "failed" && Object.keys(actuals).length > 0 ? actuals : undefined,
    warnings: warnings.length > 0 ? warnings : undefined,
    resolvedBy: resolution?.owner,
  };
  const seq = tx.nextSeq;
  const settled = await attempts.settle(tx, attempt, settlement, worker);

  await targets.release(tx, holds, { id, fence, status, seq });
  await settleHoldings(tx, attempt, settlement);
  return { attempt: settled, receipt: await issueReceipt(engine, tx, attempt, settlement, seq, head) };
}

export async function standingOf(tx: Transaction, attempt: AttemptRecord): Promise<Standing> {
  const { status, settlement } = attempt;
  return {
    attempt,
    receipt: status !== "running" && settlement ? await receipts.get(tx, settlement.seq) : undefined,
  };
}

/** An attempt as its caller sees it. */
export async function outcomeOf(
  engine: Engine,
  { attempt, receipt }: Standing,
  { replayed, note }: { replayed: boolean; note?: string },
): Promise<Outcome> {
  const { id: attemptId, claim, settlement } = attempt;
  if (!receipt || !settlement) return { status: "in_progress", attemptId };
  const { status, reply, result, error, differences } = settlement;
  const warnings = [...(settlement.warnings ?? []), ...(note === undefined ? [] : [note])];
  return {
    status,
    attemptId,
    receipt: await signedReceipt(engine, claim.scope, receipt),
    replayed,
    ...(reply && { reply }),
    ...(result !== undefined && { result }),
    ...(error !== undefined && { error }),
    ...(differences && { differences }),
    ...(warnings.length > 0 && { warnings }),
    ...(claim.wouldHaveStopped && { wouldHaveStopped: claim.wouldHaveStopped }),
  };
}
