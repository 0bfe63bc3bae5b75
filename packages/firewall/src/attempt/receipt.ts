import {
  type AttemptRecord,
  canonicalJson,
  digestOf,
  fingerprintOf,
  type Json,
  type Settlement,
  SpragError,
  sha256Hex,
} from "@sprag/core";
import { receipts, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { FORMAT_VERSION, RECEIPT, type ReceiptClaims, type Subject, sign, tokenOf } from "@sprag/receipts";
import type { Engine } from "../engine.js";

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
  const digest = (state: Json | undefined) => (state === undefined ? null : digestOf(state));
  const claims: ReceiptClaims = {
    ...tokenSubject(engine, attempt),
    seq: (head?.number ?? 0) + 1,
    prev: head?.hash ?? null,
    actor: claim.actor,
    tool: claim.tool,
    authority: claim.authority,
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
  };
  const payload = canonicalJson(claims);
  const signature = engine.signer ? sign(RECEIPT, payload, engine.signer) : { kid: null, signature: null };
  const receipt = {
    seq,
    mission: claim.mission,
    number: claims.seq,
    hash: sha256Hex(payload),
    payload,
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
    if (receipt) await signedReceipt(engine, scope, receipt);
  }
}

/** A stored receipt as a JWS. One that a process with no key settled is signed now. */
export async function signedReceipt(
  engine: Engine,
  scope: string,
  receipt: receipts.StoredReceipt,
): Promise<string> {
  const { seq, payload, kid, signature } = receipt;
  if (kid !== null && signature !== null) return tokenOf(RECEIPT, payload, { kid, signature });
  if (!engine.signer) {
    const message =
      "A receipt is not signed yet, and this process has no key. One that has signingKey signs it in firewall.reconcile().";
    throw new SpragError("signer_unavailable", message);
  }
  const late = sign(RECEIPT, payload, engine.signer);
  await engine.write(scope, (tx) => receipts.addSignature(tx, seq, late));
  return tokenOf(RECEIPT, payload, late);
}
