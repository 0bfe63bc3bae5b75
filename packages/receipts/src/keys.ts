import { hexToBytes } from "@noble/hashes/utils.js";
import { digestOf, errorText, isObject, SpragError } from "@sprag/core";
import { fromBase64url, toBase64url } from "./base64url.js";
import { ed25519, isSoundKey } from "./ed25519.js";

/** How far a verifier trusts a key. Times are milliseconds since 1970. */
export interface KeyPolicy {
  /** A token dated before this is refused. */
  readonly notBefore?: number;
  /** A token dated after this is refused. */
  readonly notAfter?: number;
  /** Every token is refused, whatever its date: whoever has stolen a key chooses the dates that it signs. */
  readonly revokedAt?: number;
}

/** An Ed25519 key as a JWK. It is loose, so that what `node:crypto` or a JOSE library exports fits. */
export interface Jwk extends KeyPolicy {
  readonly kty?: string;
  readonly crv?: string;
  readonly x?: string;
  /** `"EdDSA"`, or `"Ed25519"` as RFC 9864 has it. Like `kid` and `use`, it is only a label: `crv` decides. */
  readonly alg?: string;
  readonly kid?: string;
  readonly use?: string;
  /** The private part. */
  readonly d?: string;
}

export interface PublicJwk extends KeyPolicy {
  kty: "OKP";
  crv: "Ed25519";
  x: string;
  /** The key's RFC 7638 thumbprint. */
  kid: string;
  alg: "EdDSA";
  use: "sig";
}

export interface PrivateJwk {
  readonly kty: string;
  readonly crv: string;
  readonly x: string;
  readonly d: string;
}

/** A key that is held elsewhere, such as in a KMS. */
export interface ExternalKey {
  readonly publicKey: Jwk;
  /** Gives the 64 bytes of a pure Ed25519 signature. */
  sign(message: Uint8Array): Uint8Array | PromiseLike<Uint8Array>;
}

export interface LocalSigner {
  readonly remote?: false;
  readonly publicKey: PublicJwk;
  sign(message: Uint8Array): Uint8Array;
}

export interface RemoteSigner {
  readonly remote: true;
  readonly publicKey: PublicJwk;
  sign(message: Uint8Array): Promise<Uint8Array>;
}

/** Only a local signer may be used inside a transaction. */
export type Signer = LocalSigner | RemoteSigner;

/** The RFC 7638 thumbprint of an Ed25519 key. */
export function thumbprint(x: string): string {
  return toBase64url(hexToBytes(digestOf({ crv: "Ed25519", kty: "OKP", x })));
}

/** A new private key, to pass as `signingKey`. */
export function generateSigningKey(): PrivateJwk {
  const seed = crypto.getRandomValues(new Uint8Array(32));
  return { kty: "OKP", crv: "Ed25519", x: toBase64url(ed25519.signer(seed).publicKey), d: toBase64url(seed) };
}

/**
 * The public part of a key, with its `kid` and nothing else.
 *
 * @throws SpragError `invalid_key` unless `jwk` is an Ed25519 key.
 */
export function publicKeyOf(jwk: unknown, label: string): PublicJwk {
  const bytes = keyBytes(jwk, "x");
  if (!bytes || !isSoundKey(bytes)) {
    throw new SpragError(
      "invalid_key",
      `${label} must be an Ed25519 JWK: { kty: "OKP", crv: "Ed25519", x }.`,
    );
  }
  const x = toBase64url(bytes);
  return { kty: "OKP", crv: "Ed25519", x, kid: thumbprint(x), alg: "EdDSA", use: "sig" };
}

/** @throws SpragError `invalid_key` unless `jwk` is a whole Ed25519 private key. */
export function signerOf(jwk: unknown, label: string): LocalSigner {
  const seed = keyBytes(jwk, "d");
  const signer = seed && ed25519.signer(seed);
  if (!signer || toBase64url(signer.publicKey) !== (jwk as Jwk).x) {
    throw new SpragError(
      "invalid_key",
      `${label} must be a private Ed25519 JWK: { kty: "OKP", crv: "Ed25519", x, d }, where x belongs to d.`,
    );
  }
  return { publicKey: publicKeyOf(jwk, label), sign: signer.sign };
}

/**
 * A signer that rejects with `signer_unavailable` unless the key's holder gives a good signature. A stored
 * signature is final, so one from the wrong key must never get that far.
 *
 * @throws SpragError `invalid_key` unless `key.publicKey` is an Ed25519 key.
 */
export function remoteSignerOf(key: ExternalKey, label: string): RemoteSigner {
  const publicKey = publicKeyOf(key.publicKey, `${label}.publicKey`);
  const verify = ed25519.verifier(keyBytes(publicKey, "x") as Uint8Array);
  return {
    remote: true,
    publicKey,
    async sign(message) {
      try {
        const signature = new Uint8Array(await key.sign(Uint8Array.from(message)));
        if (signature.length === 64 && verify(message, signature)) return signature;
        throw new Error("what it gave is not the 64 bytes of an Ed25519 signature by its publicKey.");
      } catch (cause) {
        throw new SpragError("signer_unavailable", `${label} did not sign: ${errorText(cause)}`, { cause });
      }
    },
  };
}

export function keyBytes(jwk: unknown, part: "x" | "d"): Uint8Array | undefined {
  if (!isObject(jwk) || jwk.kty !== "OKP" || jwk.crv !== "Ed25519") return undefined;
  const text = jwk[part];
  const bytes = typeof text === "string" ? fromBase64url(text) : undefined;
  return bytes?.length === 32 ? bytes : undefined;
}
