import { digestOf, SpragError } from "@sprag/core";
import type { LedgerAccess } from "@sprag/firewall";
import { meta, type Transaction, tree, WHOLE_LEDGER } from "@sprag/ledger";
import {
  CHECKPOINT,
  type CheckpointClaims,
  type ConsistencyProof,
  FORMAT_VERSION,
  type InclusionProof,
  type Jwks,
  type PublicJwk,
  STATUSES,
  signToken,
  verifyCheckpoint,
  verifyReceipt,
} from "@sprag/receipts";
import { type Grown, grow, Paths } from "./tree.js";

export async function signCheckpoint(
  ledger: LedgerAccess,
  scope: string,
): Promise<Grown & { readonly jws: string }> {
  const signer = await ledger.signer();
  const grown = await grow(ledger, scope);
  const { size, root, at } = grown;
  const claims: CheckpointClaims = {
    v: FORMAT_VERSION,
    ledger: ledger.id,
    scope,
    size,
    root,
    issuedAt: at,
  };
  return { ...grown, jws: await signToken(CHECKPOINT, claims, signer) };
}

export async function proveInclusion(
  ledger: LedgerAccess,
  receipt: string,
  checkpoint: string,
): Promise<InclusionProof> {
  const keys = await everyKey(ledger);
  const covered = await verifyCheckpoint(checkpoint, { keys });
  const claims = await verifyReceipt(receipt, { keys, scope: covered.scope, accept: STATUSES });
  return withPaths(ledger, [covered], async (paths, tx) => {
    const leaf = await tree.leaf(tx, claims.mission, claims.seq);
    if (leaf?.hash !== digestOf(claims))
      throw new SpragError("not_found", "This ledger does not have that receipt.");
    const index = await paths.indexOf(leaf.seq);
    if (index < covered.size) return { index, path: await paths.inclusion(index, 0, covered.size) };
    throw new SpragError("not_found", "The receipt is newer than the checkpoint. Make another checkpoint.");
  });
}

export async function proveConsistency(
  ledger: LedgerAccess,
  older: string,
  newer: string,
): Promise<ConsistencyProof> {
  const keys = await everyKey(ledger);
  const first = await verifyCheckpoint(older, { keys });
  const second = await verifyCheckpoint(newer, { keys, scope: first.scope });
  return withPaths(ledger, [first, second], async (paths) => {
    if (first.size > second.size)
      throw new SpragError("invalid_argument", "proveConsistency takes the older checkpoint first.");
    return { path: first.size === 0 ? [] : await paths.consistency(first.size, 0, second.size) };
  });
}

/** A proof is only hashes, and it is for its verifier to say how far a key is trusted. */
async function everyKey(ledger: LedgerAccess): Promise<Jwks> {
  const keys = await ledger.read(WHOLE_LEDGER, (tx) => meta.publicKeys<PublicJwk>(tx));
  return { keys: keys.map(({ kty, crv, x }) => ({ kty, crv, x })) };
}

/** Runs `work` once this ledger is known to have the history that each checkpoint, all of one scope, covers. */
async function withPaths<T>(
  ledger: LedgerAccess,
  checkpoints: readonly [CheckpointClaims, ...CheckpointClaims[]],
  work: (paths: Paths, tx: Transaction) => Promise<T>,
): Promise<T> {
  const [{ scope }] = checkpoints;
  const grown = await grow(ledger, scope);
  return ledger.read(scope, async (tx) => {
    const paths = new Paths(tx);
    for (const { ledger: id, size, root } of checkpoints) {
      if (id !== ledger.id)
        throw new SpragError("wrong_ledger", `The checkpoint is of the ledger ${id}, not ${ledger.id}.`);
      if (size <= grown.size && (await paths.root(0, size)) === root) continue;
      throw new SpragError(
        "bad_proof",
        `This ledger no longer has the ${size} receipts that the checkpoint covers. It was cut, changed or restored from a backup.`,
      );
    }
    return work(paths, tx);
  });
}
