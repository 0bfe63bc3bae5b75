/**
 * Verify receipts and permits offline. It loads no native module.
 *
 * @module sprag/receipts
 */
export { SpragError, type SpragErrorCode } from "@sprag/core";
export {
  type ChainHead,
  generateSigningKey,
  type Jwk,
  type Jwks,
  type PermitClaims,
  type PublicJwk,
  type ReceiptClaims,
  type VerifyPermitOptions,
  type VerifyReceiptOptions,
  verifyChain,
  verifyPermit,
  verifyReceipt,
} from "@sprag/receipts";
