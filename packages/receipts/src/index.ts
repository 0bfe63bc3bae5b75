export { FORMAT_VERSION, type Signature, sign, tokenOf } from "./jws.js";
export { generateSigningKey, type Jwk, type Jwks, type PublicJwk, type Signer, signerOf } from "./keys.js";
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
