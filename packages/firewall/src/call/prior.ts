import type { AttemptRecord, CallRecord } from "@sprag/core";
import { hasIdRecurred, isSameCall, type PriorAttempts, wordingOf } from "@sprag/kernel";
import { attempts, operations, requests, type Session, type Transaction, targets } from "@sprag/ledger";
import { restatedAttemptsOn } from "../engine/definitions.js";
import type { Engine } from "../engine/engine.js";
import type { ValidCall } from "./prepare.js";
import { isOutdated } from "./versions.js";

/** The rows of a call's fingerprint and targets, and of each name of its operation. They need no clock to be read. */
export interface CallRows {
  readonly holds: readonly targets.Hold[];
  readonly names: readonly { readonly name: string; readonly operation?: operations.Operation }[];
}

/** What earlier attempts have left on a call's operation, fingerprint and targets. */
export interface Prior extends CallRows, Pick<PriorAttempts, "named"> {
  /** The attempts among those that are running or `unknown`. */
  readonly open: readonly AttemptRecord[];
  /** The open attempts that a worker holds under a lease. */
  readonly live: readonly AttemptRecord[];
  /** The mission's latest attempt at the same fingerprint that is not known to have failed. */
  readonly earlier: AttemptRecord | undefined;
  /** That attempt answers to a key. */
  readonly earlierHasKey: boolean;
  /** The operation's name alone decides the call, so that there is nothing to wait for or read. */
  readonly isDecidedByName: boolean;
}

/** What a look finds where nothing has ever been claimed. A call may assume it, since its claim checks that it holds. */
export const UNTOUCHED: Prior = {
  holds: [],
  names: [],
  open: [],
  live: [],
  earlier: undefined,
  earlierHasKey: false,
  isDecidedByName: false,
};

/** The names that a call's operation goes by. Its key comes first, where it has one. */
function operationNamesOf(call: CallRecord): string[] {
  const { key, callId } = call;
  return [
    ...(key === undefined ? [] : [operations.byKey(key)]),
    ...(callId === undefined ? [] : [operations.byCall(call)]),
  ];
}

/** In a ledger of format 1, an adapter's call has a key: the two parts of its call id, and then its fingerprint. */
function formerName({ callId, effect }: CallRecord): string | undefined {
  return callId?.startsWith("[")
    ? operations.byKey(`${callId.slice(0, -1)},"${effect.fingerprint}"]`)
    : undefined;
}

export async function callRowsOf(session: Session, { record }: ValidCall): Promise<CallRows> {
  const get = (name?: string) =>
    name === undefined ? undefined : operations.get(session, record.mission, name);
  const [holds, former, ...names] = await Promise.all([
    targets.of(session, record),
    get(formerName(record)),
    ...operationNamesOf(record).map(async (name) => ({ name, operation: await get(name) })),
  ]);
  return {
    holds,
    names: names.map(({ name, operation }, index) => ({
      name,
      operation: operation ?? (index === names.length - 1 ? former : undefined),
    })),
  };
}

/** `rows` must have been read in this transaction. */
export async function loadPrior(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  rows: CallRows,
): Promise<Prior> {
  const { mission, effect, key } = call.record;
  const { holds, names } = rows;
  const named = await namedBy(engine, tx, call, names);
  const open: AttemptRecord[] = [];
  for (const id of new Set(holds.flatMap((hold) => hold.open))) {
    const attempt = await attempts.get(tx, id);
    if (attempt) open.push(attempt);
  }
  // The operation's own attempt is on none of those holds if the effect's definition has changed since.
  const own = named?.attempt;
  if ((own?.status === "running" || own?.status === "unknown") && !open.some(({ id }) => id === own.id))
    open.push(own);
  for (const attempt of await restatedAttemptsOn(engine, tx, call.record))
    if (!open.some(({ id }) => id === attempt.id)) open.push(attempt);
  const everClaimed = (holds[0]?.version ?? 0) > 0;
  const earlier = everClaimed ? await attempts.latest(tx, mission, effect.fingerprint) : undefined;
  const earlierHasKey =
    earlier !== undefined &&
    (earlier.claim.key !== undefined ||
      (key !== undefined &&
        (await operations.get(tx, mission, operations.byAdoption(earlier.id))) !== undefined));
  const hasEnded = own?.status === "verified" || own?.status === "unverified" || own?.status === "mismatch";
  const isDecidedByName =
    named?.conflicts === true ||
    (hasEnded && !own.claim.erased && !hasIdRecurred(named, tx.now, engine.policy.retryWindowMs));
  const live = open.filter((attempt) => attempts.isLive(tx, attempt));
  return { holds, names, named, open, live, earlier, earlierHasKey, isDecidedByName };
}

/** A resumed request names its operation as a key does, so that resuming twice runs the tool once. */
async function namedBy(
  engine: Engine,
  tx: Transaction,
  { record, requestId }: ValidCall,
  names: CallRows["names"],
): Promise<Prior["named"]> {
  const request = requestId === undefined ? undefined : await requests.get(tx, requestId);
  const byKey = record.key === undefined ? undefined : names[0]?.operation;
  const byCallId = record.callId === undefined ? undefined : names.at(-1)?.operation;
  const known = [byKey, request, byCallId].filter((found) => found !== undefined);
  if (known.length === 0) return undefined;
  const tie = known.find((found) => found.attemptId !== undefined);
  const attempt = tie?.attemptId === undefined ? undefined : await attempts.get(tx, tie.attemptId);
  // A second key says that this is another operation, whatever id the framework gave it.
  const earlierKey = attempt?.claim.key;
  if (tie === byCallId && !request && earlierKey !== undefined && (record.key ?? earlierKey) !== earlierKey)
    return (
      byKey && { byCallId: false, conflicts: await isKeyOfAnother(engine, tx, record, byKey, undefined) }
    );
  const hasAskedSince = attempt?.status === "failed" && known.some((found) => found.attemptId === undefined);
  return {
    attempt: hasAskedSince ? undefined : attempt,
    byCallId: tie !== undefined && tie === byCallId,
    // Only a key is tied to one effect. The other names stand for the tool's own arguments.
    conflicts: byKey !== undefined && (await isKeyOfAnother(engine, tx, record, byKey, attempt)),
  };
}

/** After a deploy, the very same call may give another fingerprint. It is still the key's operation. */
async function isKeyOfAnother(
  engine: Engine,
  tx: Transaction,
  call: CallRecord,
  { fingerprint }: operations.Operation,
  attempt: AttemptRecord | undefined,
): Promise<boolean> {
  if (fingerprint === call.effect.fingerprint || fingerprint === "" || attempt?.claim.erased) return false;
  if (
    attempt &&
    wordingOf(attempt.claim) === wordingOf(call) &&
    call.args !== null &&
    isOutdated(engine, attempt.claim, call.effect.type)
  )
    return false;
  // An operation that has only asked may go on as its owner amended it.
  const amended = attempt ? [] : await requests.openFor(tx, call.mission, call.effect.fingerprint);
  for (const { amends } of amended)
    if (amends && (await requests.get(tx, amends.requestId))?.key === call.key) return false;
  const first = attempt ? [attempt.claim] : await requests.openFor(tx, call.mission, fingerprint);
  return !first.some((other) => isSameCall(other, call));
}

/**
 * Ties the operation's names, and the request that it resumes, to its effect and to the attempt that answers for it.
 * With no attempt, the operation is asking an owner, and one that failed before no longer answers for it.
 */
export async function bindNames(
  tx: Transaction,
  { record, requestId }: ValidCall,
  { names, named }: Pick<Prior, "names" | "named">,
  attempt?: AttemptRecord,
): Promise<void> {
  const attemptId = attempt?.id;
  const bind = (name: string) =>
    operations.bind(tx, record.mission, name, { fingerprint: record.effect.fingerprint, attemptId });
  const resumed =
    requestId !== undefined && attemptId !== undefined && (await requests.getAsRecorded(tx, requestId));
  if (resumed && resumed.attemptId !== attemptId) await requests.save(tx, { ...resumed, attemptId });
  // Asking leaves a name with its erased attempt, since nothing else would show that only an approval may repeat that.
  const erased =
    !attempt && named?.attempt?.claim.erased && named.attempt.status !== "failed" && named.attempt.id;
  const unbound = names.filter(
    ({ operation }) => !operation || (operation.attemptId !== attemptId && operation.attemptId !== erased),
  );
  for (const { name } of unbound) await bind(name);
  if (attempt && attempt.claim.key === undefined && record.key !== undefined && unbound.length > 0)
    await bind(operations.byAdoption(attempt.id));
}

/** Whether anything has been claimed or settled on the call's holds between two looks. */
export function hasMoved(then: Prior, now: Prior): boolean {
  // An attempt that an earlier definition made is on none of those holds.
  if (then === UNTOUCHED && now.open.length > 0) return true;
  return now.holds.some(({ version }, index) => version !== (then.holds[index]?.version ?? 0));
}

/** The same, as the kernel takes it. `stillTrue` says whether a fresh read shows the earlier attempt's result. */
export function priorFacts(call: ValidCall, prior: Prior, stillTrue: boolean): PriorAttempts {
  const { holds, named, open, live, earlier, earlierHasKey } = prior;
  // The first hold is the fingerprint, and what is open on it is this very effect.
  const harmless = call.blueprint.repeatable ? (holds[0]?.open ?? []) : [];
  const untouchedSince = ({ id, fence }: AttemptRecord) =>
    holds.every(
      ({ isTarget, acted, open }) =>
        !isTarget || (acted <= fence && open.every((other) => other === id || harmless.includes(other))),
    );
  return {
    named,
    earlier: earlier && {
      attempt: earlier,
      hasKey: earlierHasKey,
      untouched: untouchedSince(earlier),
      stillTrue,
    },
    unresolved: open.filter((attempt) => !live.includes(attempt)),
  };
}
