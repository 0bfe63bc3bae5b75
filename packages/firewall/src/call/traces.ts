import type { AttemptRecord } from "@sprag/core";
import type { Facts } from "@sprag/kernel";
import { attempts, operations, requests, type Session, type Transaction, targets } from "@sprag/ledger";
import type { ValidCall } from "./prepare.js";

/** What earlier attempts have left on a call's key, fingerprint and targets. */
export interface Traces {
  readonly now: number;
  readonly holds: readonly targets.Hold[];
  /** The attempts on those holds that are running or `unknown`. */
  readonly open: readonly AttemptRecord[];
  readonly keyed: Facts["keyed"];
  /** The mission's latest attempt at the same fingerprint that is not known to have failed. */
  readonly earlier: AttemptRecord | undefined;
}

/** Where a call's traces start: its holds, and what its key means. */
export type Leads = readonly [readonly targets.Hold[], operations.Operation | undefined];

export function leadsOf(session: Session, { record: { mission, key, effect } }: ValidCall): Promise<Leads> {
  return Promise.all([
    targets.of(session, effect),
    key === undefined ? undefined : operations.get(session, mission, key),
  ]);
}

/** `leads` must have been read in this transaction. */
export async function tracesOf(tx: Transaction, call: ValidCall, leads?: Leads): Promise<Traces> {
  const { mission, effect } = call.record;
  const [holds, byKey] = leads ?? (await leadsOf(tx, call));
  const open: AttemptRecord[] = [];
  for (const id of new Set(holds.flatMap((hold) => hold.open))) {
    const attempt = await attempts.get(tx, id);
    if (attempt) open.push(attempt);
  }
  const everClaimed = holds.some(({ isTarget, version }) => !isTarget && version > 0);
  const earlier = everClaimed ? await attempts.latest(tx, mission, effect.fingerprint) : undefined;
  return { now: tx.now, holds, open, keyed: await keyedBy(tx, call, byKey), earlier };
}

/** A resumed request names its operation as a key does, so that resuming twice runs the tool once. */
async function keyedBy(
  tx: Transaction,
  { record: { effect }, requestId }: ValidCall,
  byKey: operations.Operation | undefined,
): Promise<Facts["keyed"]> {
  const request = requestId === undefined || byKey?.attemptId ? undefined : await requests.get(tx, requestId);
  const attemptId =
    byKey?.attemptId ?? (request?.effect.fingerprint === effect.fingerprint ? request.attemptId : undefined);
  if (attemptId === undefined) return byKey;
  return {
    fingerprint: byKey?.fingerprint ?? effect.fingerprint,
    attempt: await attempts.get(tx, attemptId),
  };
}

/** Whether the key alone decides the call, so that there is nothing to wait for or read. */
export function isDecidedByKey({ keyed }: Traces, { record }: ValidCall): boolean {
  if (keyed && keyed.fingerprint !== record.effect.fingerprint) return true;
  const status = keyed?.attempt?.status;
  return status === "verified" || status === "unverified" || status === "mismatch";
}

/** Whether anything has been claimed or settled on the call's holds between two looks. */
export function hasMoved(then: Traces, now: Traces): boolean {
  return now.holds.some(({ version }, index) => version !== then.holds[index]?.version);
}

/** Whether no other effect has acted on an attempt's targets since, or may have. */
export function isUntouched({ holds }: Traces, { id, fence }: AttemptRecord): boolean {
  return holds.every(
    ({ isTarget, acted, open }) => !isTarget || (acted <= fence && open.every((other) => other === id)),
  );
}
