import {
  type AttemptRecord,
  canonicalJson,
  digestOf,
  errorText,
  fingerprintOf,
  type Json,
  type Settlement,
  SpragError,
  sha256Hex,
} from "@sprag/core";
import { receipts, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import {
  FORMAT_VERSION,
  RECEIPT,
  type ReceiptClaims,
  type Signature,
  type Subject,
  sign,
  signAsync,
  tokenOf,
} from "@sprag/receipts";
import type { Engine } from "../engine/engine.js";

/** What a receipt or a permit says of its attempt. */
export function tokenSubject(engine: Engine, { id, fence, claim }: AttemptRecord): Subject {
  const { type, params, targets, secret, fingerprint } = claim.effect;
  return {
    v: FORMAT_VERSION,
    ledger: engine.store.id,
    scope: claim.scope,
    mission: claim.mission,
    attemptId: id,
    fence,
    effect: { type, params, targets, secret },
    fingerprint,
    publicFingerprint: secret && fingerprintOf(type, params, secret),
  };
}

/** Adds the one receipt of a settlement to its mission's chain. `attempt` is as it was before the settlement. */
export async function issueReceipt(
  engine: Engine,
  tx: Transaction,
  attempt: AttemptRecord,
  settlement: Settlement,
  seq: number,
  head: { readonly number: number; readonly hash: string } | undefined,
): Promise<receipts.StoredReceipt> {
  const { claim } = attempt;
  const superseded = attempt.settlement && (await receipts.get(tx, attempt.settlement.seq));
  const resolution = await engine.owners.lastKnownIn(tx).noteSettlement(attempt, settlement);
  const digest = (state: Json | undefined) => (state === undefined ? null : digestOf(state));
  const claims: ReceiptClaims = {
    seq: (head?.number ?? 0) + 1,
    prev: head?.hash ?? null,
    ...tokenSubject(engine, attempt),
    actor: claim.actor,
    tool: claim.tool,
    server: claim.server,
    parts: claim.parts?.map(({ type, params, targets, secret }) => ({ type, params, targets, secret })),
    authority: claim.authority,
    answers: resolution === undefined ? claim.answers : [...(claim.answers ?? []), resolution],
    basis: claim.basis,
    status: settlement.status,
    states: {
      before: digest(claim.before),
      expected: digest(claim.expected),
      observed: digest(settlement.observed),
    },
    alreadyTrue: claim.alreadyTrue,
    actuals: settlement.actuals ?? {},
    claimedAt: claim.at,
    settledAt: tx.now,
    supersedes: superseded?.hash,
    resolvedBy: settlement.resolvedBy,
    salt: engine.runtime.id("slt"),
  };
  const payload = canonicalJson(claims);
  if (engine.keyring.isDue) await engine.keyring.refresh(tx);
  const signer = engine.keyring.signerAt(tx.now);
  // A key that is held elsewhere signs after the commit, since a transaction waits on nothing but the ledger.
  const signature =
    signer && !signer.remote ? sign(RECEIPT, payload, signer) : { kid: null, signature: null };
  const receipt = {
    seq,
    mission: claim.mission,
    number: claims.seq,
    hash: sha256Hex(payload),
    payload,
    erased_by: null,
    ...signature,
  };
  await receipts.add(tx, receipt);
  return receipt;
}

/** Signs what processes with no key have settled, in one scope or in all, if this one has a key. */
export async function signOutstanding(engine: Engine, only: string | undefined): Promise<void> {
  if (!engine.signer) return;
  for (const { scope, seq } of await engine.read(WHOLE_LEDGER, receipts.unsigned)) {
    const receipt = (only ?? scope) === scope && (await engine.read(scope, (tx) => receipts.get(tx, seq)));
    if (!receipt) continue;
    try {
      await signedReceipt(engine, scope, receipt);
    } catch (error) {
      // It stays unsigned, and must not hold up the others.
      if (!(error instanceof SpragError && error.code === "owner_unverified")) throw error;
      process.emitWarning(error.message, "SpragWarning");
    }
  }
}

/**
 * A stored receipt as a JWS. One that its settlement left unsigned is signed now.
 *
 * @throws SpragError `signer_unavailable` with `attemptId`; or `owner_unverified` for a resolve that no owner signed.
 */
export async function signedReceipt(
  engine: Engine,
  scope: string,
  receipt: receipts.StoredReceipt,
): Promise<string> {
  const { seq, payload, kid, signature } = receipt;
  if (kid !== null && signature !== null) return tokenOf(RECEIPT, payload, { kid, signature });
  const { attemptId, status, settledAt, resolvedBy } = JSON.parse(payload) as ReceiptClaims;
  const details = { attemptId, mayHaveApplied: status !== "failed" };
  const isResolved = async (tx: Transaction) =>
    (await engine.owners.recordsIn(tx)).isResolved(attemptId, status);
  if (resolvedBy !== undefined && !(await engine.read(scope, isResolved))) {
    const message = `No owner has signed that the attempt ${attemptId} ended ${status}, so its receipt stays unsigned. An owner resolves it again, with a key.`;
    throw new SpragError("owner_unverified", message, details);
  }
  if (engine.keyring.isDue) await engine.read(WHOLE_LEDGER, (tx) => engine.keyring.refresh(tx));
  let late: Signature;
  try {
    late = await signAsync(RECEIPT, payload, engine.keyring.require(settledAt));
  } catch (cause) {
    const message = `${errorText(cause)} The attempt ${attemptId} is settled, as ${status}, and its receipt is not signed yet. A process whose key works signs it on a retry, or in firewall.reconcile().`;
    throw new SpragError("signer_unavailable", message, { ...details, cause });
  }
  await engine.write(scope, (tx) => receipts.addSignature(tx, seq, late));
  return tokenOf(RECEIPT, payload, late);
}
