import { A_FLAG, isObject, leafHash, type Requirement, SpragError, sha256Hex } from "@sprag/core";
import type { ChainHead } from "./chain.js";
import { isCount, isDigest, isText, type Kind, read } from "./claims.js";
import { includes, isPrefix } from "./merkle-proofs.js";
import {
  checkReceipt,
  RECEIPT_OPTIONS,
  RECEIPTS,
  type ReceiptClaims,
  type VerifyReceiptOptions,
} from "./receipt.js";
import { A_STRING, checkName, checkOptions } from "./subject.js";
import type { Keys } from "./trust.js";

export const CHECKPOINT = "sprag-checkpoint+jws";
export const HEAD = "sprag-head+jws";

/** A checkpoint's payload: the Merkle root of a scope's first `size` receipts. */
export interface CheckpointClaims {
  readonly v: 1;
  readonly ledger: string;
  readonly scope: string;
  readonly size: number;
  readonly root: string;
  readonly issuedAt: number;
}

/** A signed head's payload: where one mission's chain ended at `issuedAt`. */
export interface HeadClaims extends ChainHead {
  readonly v: 1;
  readonly issuedAt: number;
}

/** Where a receipt is among its scope's, from 0, and the hashes that lead from there to a checkpoint's root. */
export interface InclusionProof {
  readonly index: number;
  readonly path: readonly string[];
}

export interface ConsistencyProof {
  readonly path: readonly string[];
}

export const CHECKPOINTS: Kind<CheckpointClaims> = {
  typ: CHECKPOINT,
  dated: "issuedAt",
  needs: { size: isCount, root: isDigest },
};

export const HEADS: Kind<HeadClaims> = {
  typ: HEAD,
  dated: "issuedAt",
  needs: { mission: isText, seq: isCount, hash: isDigest },
};

const A_PROOF: Requirement = ["a proof, as the firewall gave it", isObject];

/**
 * Checks a checkpoint's signature, and returns its claims.
 *
 * @example
 * const { size, root } = await verifyCheckpoint(await firewall.checkpoint(), { keys });
 *
 * @throws SpragError with a code for each fault, such as `bad_signature` or `wrong_scope`.
 */
export async function verifyCheckpoint(
  jws: string,
  options: { readonly keys: Keys; readonly scope?: string },
): Promise<CheckpointClaims> {
  checkOptions(options, { scope: A_STRING });
  const { claims } = await read(CHECKPOINTS, jws, options.keys);
  checkName("scope", claims.scope, options.scope);
  return claims;
}

export interface VerifyInclusionOptions extends VerifyReceiptOptions {
  readonly checkpoint: string;
  readonly proof: InclusionProof;
  /** Takes a receipt whose key is revoked, on the word of the checkpoint, whose own key must not be. */
  readonly acceptRevoked?: boolean;
}

/**
 * `verifyReceipt`, and that a checkpoint covers the receipt.
 *
 * @example
 * const proof = await firewall.proveInclusion(receipt, checkpoint);
 * await verifyInclusion(receipt, { keys, checkpoint, proof });
 *
 * @throws SpragError `bad_proof`, or what `verifyReceipt` and `verifyCheckpoint` throw.
 */
export async function verifyInclusion(
  receipt: string,
  options: VerifyInclusionOptions,
): Promise<ReceiptClaims> {
  const fields = { ...RECEIPT_OPTIONS, checkpoint: A_STRING, proof: A_PROOF, acceptRevoked: A_FLAG };
  checkOptions(options, fields, ["checkpoint", "proof"]);
  const { keys, proof } = options;
  const checkpoint = await verifyCheckpoint(options.checkpoint, { keys });
  const { claims, payload } = await read(RECEIPTS, receipt, keys, options.acceptRevoked);
  checkSameLog(claims, checkpoint);
  if (!includes(checkpoint, leafHash(sha256Hex(payload)), proof.index, proof.path))
    throw new SpragError("bad_proof", "The proof does not show that the checkpoint covers this receipt.");
  checkReceipt(claims, options);
  return claims;
}

/**
 * Checks that the newer checkpoint covers every receipt of the older, unchanged and in order, and returns its claims.
 *
 * @example
 * await verifyConsistency(older, newer, { keys, proof: await firewall.proveConsistency(older, newer) });
 *
 * @throws SpragError `bad_proof`, or what `verifyCheckpoint` throws.
 */
export async function verifyConsistency(
  older: string,
  newer: string,
  options: { readonly keys: Keys; readonly proof: ConsistencyProof; readonly scope?: string },
): Promise<CheckpointClaims> {
  checkOptions(options, { proof: A_PROOF, scope: A_STRING }, ["proof"]);
  const { keys, scope, proof } = options;
  const first = await verifyCheckpoint(older, { keys, scope });
  const second = await verifyCheckpoint(newer, { keys, scope });
  checkSameLog(second, first);
  if (first.size === 0 || isPrefix(first, second, proof.path)) return second;
  throw new SpragError(
    "bad_proof",
    second.size < first.size
      ? `The newer checkpoint covers fewer receipts than the older: ${second.size}, not ${first.size}.`
      : "The proof does not show that the newer checkpoint continues the older. The history may have forked.",
  );
}

type Log = Pick<CheckpointClaims, "ledger" | "scope">;

export function checkSameLog(found: Log, wanted: Log): void {
  checkName("ledger", found.ledger, wanted.ledger);
  checkName("scope", found.scope, wanted.scope);
}
