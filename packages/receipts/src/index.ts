export { SpragError } from "@sprag/core";
export {
  ANSWER,
  type AnswerClaims,
  type OwnerAction,
  openAnswer,
  type TrustedOwners,
  verifyAnswer,
  verifyAuthority,
} from "./answer.js";
export { type Entry, type ErasedEntry, lineOf, SEAL, type SealClaims, sealHash } from "./bundle.js";
export { type ChainHead, verifyChain } from "./chain.js";
export {
  CHECKPOINT,
  type CheckpointClaims,
  type ConsistencyProof,
  HEAD,
  type HeadClaims,
  type InclusionProof,
  type VerifyInclusionOptions,
  verifyCheckpoint,
  verifyConsistency,
  verifyInclusion,
} from "./checkpoint.js";
export { STATUSES } from "./claims.js";
export {
  digestOfTaken,
  ERASURE,
  type ErasedReceipt,
  type Erasure,
  type ErasureClaims,
  verifyErasure,
} from "./erasure.js";
export { type Progress, type VerifyEvidenceOptions, verifyEvidence } from "./evidence.js";
export type { Findings } from "./findings.js";
export { type GuardOptions, guard, PERMIT_HEADER, type Permitted } from "./guard.js";
export { FORMAT_VERSION, type Signature, sign, signAsync, signToken, tokenOf } from "./jws.js";
export {
  type ExternalKey,
  generateSigningKey,
  type Jwk,
  type KeyPolicy,
  type LocalSigner,
  type PrivateJwk,
  type PublicJwk,
  publicKeyOf,
  remoteSignerOf,
  type Signer,
  signerOf,
} from "./keys.js";
export { type CanonicalState, verifyLineage } from "./lineage.js";
export type { TextSource } from "./lines.js";
export { PERMIT, PERMIT_MS, type PermitClaims, type VerifyPermitOptions, verifyPermit } from "./permit.js";
export {
  memoryPermitStore,
  PERMIT_TABLE_SQL,
  type PermitStore,
  postgresPermitStore,
  type SqlPermitStore,
  sqlitePermitStore,
} from "./permit-store.js";
export {
  RECEIPT,
  type ReceiptClaims,
  type VerifyReceiptOptions,
  verifyReceipt,
} from "./receipt.js";
export { type RedeemOptions, redeemPermit } from "./redeem.js";
export { verifyStored } from "./stored.js";
export type { ExpectedEffect, Subject } from "./subject.js";
export { type Jwks, jwksOf, type Keys } from "./trust.js";
