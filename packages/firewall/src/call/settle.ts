import {
  type AttemptRecord,
  didYouMean,
  type HistoryEvent,
  type Json,
  type Outcome,
  type Settlement,
  SpragError,
} from "@sprag/core";
import { type Amounts, NO_SECRETS, type Scrubber } from "@sprag/effects";
import { attempts, blocks, history, receipts, type Session, type Transaction, targets } from "@sprag/ledger";
import { conclude } from "@sprag/verifier";
import type { Engine } from "../engine/engine.js";
import { persistently } from "../engine/retry.js";
import type { Recording } from "../engine/sources.js";
import { settleHolds } from "../holds/holds.js";
import { NOT_READ, pollBack, type ReadBack, readBack } from "./read-back.js";
import { issueReceipt, signedReceipt } from "./receipt.js";
import { type Report, understand } from "./reply.js";
import type { Subject } from "./subject.js";
import { finishRecording, recordingOfResult } from "./told.js";

/** An attempt with the receipt of its latest settlement. One that is running has none to show. */
export interface AttemptWithReceipt {
  readonly attempt: AttemptRecord;
  readonly receipt?: receipts.StoredReceipt;
}

/** What there is to go on: the tool's reply if there was one and a read, or else an owner's word. */
type Findings = ReadBack &
  Pick<Settlement, "reply" | "result" | "error" | "ref" | "inputDiffered"> & {
    /** What the tool itself reported through `spend`, or its `cost`. */
    readonly spent?: Settlement["actuals"];
    readonly resolution?: { readonly owner: string; readonly applied: boolean };
  };

/** What a settlement builds on: whether the attempt is as it was seen, its holds, and the end of its mission's chain. */
type SettleReads = readonly [
  isCurrent: boolean,
  readonly targets.Hold[],
  { number: number; hash: string } | undefined,
];

function settleReadsOf(session: Session, attempt: AttemptRecord): Promise<SettleReads> {
  const { claim } = attempt;
  return Promise.all([
    attempts.isCurrent(session, attempt),
    targets.heldNow(session, claim),
    receipts.head(session, claim.mission),
  ]);
}

/** A claim whose tool has ended. */
export interface Ended {
  readonly attempt: AttemptRecord;
  /** Absent where this process lacks the effect's definition, or the secrets of the call. */
  readonly subject: Subject | undefined;
  /** The state before with its secrets, where this process read it. */
  readonly before?: Json;
  /** Cuts the reading back short. */
  readonly signal?: AbortSignal;
  /** Called once the settlement is durable, before anybody is told of it. */
  readonly onSettled?: () => void;
}

/** For a call whose secrets this process does not know, and so cannot find in a text. */
const WITHHOLD: Scrubber = { json: () => WITHHELD, text: () => WITHHELD };
const WITHHELD = "(This is left out, because it may hold a secret.)";

/** Reads the target back after a tool's reply, and records the outcome with its receipt. */
export async function settle(engine: Engine, ended: Ended, report: Report): Promise<Outcome> {
  const { attempt, subject, before, signal } = ended;
  const { claim, worker, fence } = attempt;
  const { inputDiffered } = report;
  const scrubber = subject?.scrubber ?? (claim.effect.secret ? WITHHOLD : NO_SECRETS);
  const understood = understand(report, scrubber);
  const reading = { claim, before, signal, ref: understood.ref };
  let seen = NOT_READ;
  // A tool that is sure that it did nothing is checked once, since nothing is on its way to wait for.
  if (subject && !understood.lostRef)
    seen = await (understood.reply === "not_applied" ? readBack : pollBack)(engine, subject, reading);

  const warnings = [
    ...understood.warnings,
    ...seen.warnings,
    ...strayAmounts(engine, ended, { ...understood.spent, ...seen.actuals }),
  ];
  if (!subject && claim.readsBack)
    warnings.push(
      "The target was not read back, because this process lacks the effect's definition or its secrets.",
    );
  if (inputDiffered)
    warnings.push(
      "The tool's input differed from the one that was claimed. The receipt is for the claimed one.",
    );
  const ref = subject && understood.ref && scrubber.text(understood.ref);
  const { result } = report.reply;
  const told = { reply: understood.reply, result: claim.effect.secret ? understood.result : result };
  const source = recordingOfResult(engine, attempt, told, report.ranWith);
  if (source?.warning) warnings.push(source.warning);
  // A result is recorded as a source in the settlement's own commit. Only a large one takes more.
  const [first, ...later] = source?.writes ?? [];
  const findings = { inputDiffered, ...understood, ...seen, ref, warnings };
  const [stands, events] = await record(engine, attempt, findings, first);
  ended.onSettled?.();
  const unrecorded = later.length > 0 ? await finishRecording(engine, claim.scope, later) : undefined;
  await engine.announce(events, signal);

  const own = stands.attempt.worker === worker && stands.attempt.fence === fence;
  const note = own ? unrecorded : "This worker had lost its lease, so its own result was not recorded.";
  const outcome = await outcomeOf(engine, { replayed: false, note, ...stands });
  // The first caller gets the very value that the tool returned, unless it may hold a secret.
  const verbatim = own && outcome.status !== "in_progress" && result !== undefined && !claim.effect.secret;
  return verbatim ? ({ ...outcome, result } as Outcome) : outcome;
}

/** A misspelt name would leave its limit uncharged, with nothing to show for it. */
function strayAmounts(
  { policy }: Engine,
  { subject, attempt: { claim } }: Ended,
  amounts: Amounts,
): string[] {
  if (subject?.blueprint.uses || claim.obligation !== undefined) return [];
  const known = [...policy.limits, ...(claim.holdings.limits ?? [])].map(({ name }) => name);
  return Object.keys(amounts)
    .filter((name) => !known.includes(name))
    .map(
      (name) =>
        `The amount for "${name}" was charged to nothing, because no limit has that name.${didYouMean(name, known)}`,
    );
}

/** Settles this worker's attempt or, if it has lost that, notes what it found. It gives the events to announce too. */
async function record(
  engine: Engine,
  attempt: AttemptRecord,
  findings: Findings,
  recordResult: Recording["writes"][number] | undefined,
): Promise<[AttemptWithReceipt, readonly HistoryEvent[]]> {
  const { id, claim, worker } = attempt;
  async function work(
    tx: Transaction,
    reads: SettleReads,
  ): Promise<[AttemptWithReceipt, readonly HistoryEvent[]]> {
    const settled = await settleIn(engine, tx, attempt, worker, findings, reads);
    if (settled) {
      await recordResult?.(tx);
      return [settled, tx.events];
    }
    const stands = await withReceipt(tx, (await attempts.get(tx, id)) ?? attempt);
    const { settlement } = stands.attempt;
    // An earlier try committed, and only its reply was lost.
    if (settlement && stands.attempt.worker === worker)
      return [stands, await history.page(tx, { after: settlement.seq - 1, limit: 1 })];
    await tx.append(claim.mission, {
      type: "superseded",
      attemptId: id,
      reply: findings.reply,
      result: findings.result,
      error: findings.error,
    });
    return [stands, tx.events];
  }
  const commit = () => engine.commit(claim.scope, work, (session) => settleReadsOf(session, attempt));
  return (await persistently(engine.runtime, commit)).value;
}

/**
 * The one way in which an attempt ends. It compares and swaps the attempt's status and fence, and returns
 * `undefined` with nothing written if the attempt has moved on, or would only go from `unknown` to `unknown`.
 */
export async function settleIn(
  engine: Engine,
  tx: Transaction,
  attempt: AttemptRecord,
  worker: string,
  findings: Findings,
  reads?: SettleReads,
): Promise<AttemptWithReceipt | undefined> {
  const { id, fence, claim, settlement: previous } = attempt;
  const { reply, read, resolution, warnings } = findings;
  const [isCurrent, holds, head] = reads ?? (await settleReadsOf(tx, attempt));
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
  const { result, error, ref, inputDiffered } = reply === undefined && previous ? previous : findings;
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
    inputDiffered,
    resolvedBy: resolution?.owner,
  };
  const seq = tx.nextSeq;
  const settled = await attempts.settle(tx, attempt, settlement, worker);

  await targets.release(tx, holds, { id, fence, status, seq });
  await settleHolds(tx, attempt, settlement, engine.extensions.obligations.allowances);
  if (status === "verified" || status === "unverified") await blocks.recover(tx, claim.mission, claim.effect);
  return { attempt: settled, receipt: await issueReceipt(engine, tx, attempt, settlement, seq, head) };
}

export async function withReceipt(tx: Transaction, attempt: AttemptRecord): Promise<AttemptWithReceipt> {
  const { id, status, claim, settlement } = attempt;
  if (claim.erased)
    throw new SpragError(
      "attempt_settled",
      `The attempt ${id} ended ${status}, and its record has been erased.`,
      { attemptId: id, mayHaveApplied: status !== "failed" },
    );
  return {
    attempt,
    receipt: status !== "running" && settlement ? await receipts.get(tx, settlement.seq) : undefined,
  };
}

/** An attempt as its caller sees it. */
export async function outcomeOf(
  engine: Engine,
  {
    attempt,
    receipt,
    replayed,
    note,
  }: AttemptWithReceipt & { readonly replayed: boolean; readonly note?: string },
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
