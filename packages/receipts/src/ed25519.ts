import * as noble from "@noble/ed25519";
import { sha512 } from "@noble/hashes/sha2.js";
import { hexToBytes } from "@noble/hashes/utils.js";
import { nodeCrypto } from "@sprag/core";
import { toBase64url } from "./base64url.js";

/** Ed25519 over raw 32-byte keys. A key is prepared once, because importing one costs more than using it. */
export interface Ed25519 {
  signer(seed: Uint8Array): { readonly publicKey: Uint8Array; sign(message: Uint8Array): Uint8Array };
  verifier(publicKey: Uint8Array): Verify;
}

export interface Verify {
  (message: Uint8Array, signature: Uint8Array): boolean;
  /** The same on another thread, where there is one. */
  readonly inPool?: (message: Uint8Array, signature: Uint8Array) => Promise<boolean>;
}

/** Runs anywhere, and gives the same bytes as Node's own. */
export const portableEd25519: Ed25519 = {
  signer(seed) {
    noble.hashes.sha512 ??= sha512;
    return { publicKey: noble.getPublicKey(seed), sign: (message) => noble.sign(message, seed) };
  },
  verifier(publicKey) {
    noble.hashes.sha512 ??= sha512;
    return (message, signature) => noble.verify(signature, message, publicKey, { zip215: false });
  },
};

/** The PKCS #8 structure of RFC 8410, up to the 32 bytes of the seed. */
const PKCS8_PREFIX = "302e020100300506032b657004220420";

function nativeEd25519(crypto: NonNullable<typeof nodeCrypto>): Ed25519 {
  return {
    signer(seed) {
      const der = Buffer.concat([Buffer.from(PKCS8_PREFIX, "hex"), seed]);
      const key = crypto.createPrivateKey({ key: der, format: "der", type: "pkcs8" });
      const publicKey = crypto.createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32);
      return { publicKey, sign: (message) => crypto.sign(null, message, key) };
    },
    verifier(publicKey) {
      const key = crypto.createPublicKey({
        key: { kty: "OKP", crv: "Ed25519", x: toBase64url(publicKey) },
        format: "jwk",
      });
      const inPool: Verify["inPool"] = (message, signature) =>
        new Promise((resolve, reject) =>
          crypto.verify(null, message, key, signature, (error, holds) =>
            error ? reject(error) : resolve(holds),
          ),
        );
      const verify: Verify = (message, signature) => crypto.verify(null, message, key, signature);
      return Object.assign(verify, { inPool });
    },
  };
}

export const ed25519: Ed25519 = nodeCrypto ? nativeEd25519(nodeCrypto) : portableEd25519;

/** Whether the bytes are a point of large order. Anyone can sign for one of small order, such as all zeros. */
export function isSoundKey(publicKey: Uint8Array): boolean {
  try {
    return !noble.Point.fromBytes(publicKey).isSmallOrder();
  } catch {
    return false;
  }
}

/** The order of the group, with its least byte first as in a signature. */
const ORDER = hexToBytes("edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010");

/** Whether a signature's S is below the order. Adding the order to S makes a second signature with no key. */
export function isReduced(signature: Uint8Array): boolean {
  const at = ORDER.findLastIndex((byte, index) => byte !== signature[32 + index]);
  return at >= 0 && (signature[32 + at] as number) < (ORDER[at] as number);
}
