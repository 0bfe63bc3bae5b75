export * from "./answer.js";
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
  type RemoteSigner,
  remoteSignerOf,
  type Signer,
  signerOf,
} from "./keys.js";
export { PERMIT, type PermitClaims, type VerifyPermitOptions, verifyPermit } from "./permit.js";
export {
  type ChainHead,
  RECEIPT,
  type ReceiptClaims,
  type VerifyReceiptOptions,
  verifyChain,
  verifyReceipt,
} from "./receipt.js";
export type { ExpectedEffect, Subject, SubjectOptions } from "./subject.js";
export { type Jwks, jwksOf, type Keys } from "./trust.js";
