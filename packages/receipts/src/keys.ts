import { hexToBytes } from "@noble/hashes/utils.js";
import { digestOf, isObject, SpragError } from "@sprag/core";
import { fromBase64url, toBase64url } from "./base64url.js";
import { ed25519 } from "./ed25519.js";

/** An Ed25519 key as a JWK. It is loose, so that what `node:crypto` or a JOSE library exports fits. */
export interface Jwk {
  readonly kty?: string;
  readonly crv?: string;
  readonly x?: string;
  /** The private part. */
  readonly d?: string;
}

export interface PublicJwk {
  kty: "OKP";
  crv: "Ed25519";
  x: string;
  /** The key's RFC 7638 thumbprint. */
  kid: string;
  alg: "EdDSA";
  use: "sig";
}

/** The keys that a verifier trusts. */
export interface Jwks<Key extends Jwk = Jwk> {
  readonly keys: Key[];
}

export interface Signer {
  readonly publicKey: PublicJwk;
  sign(message: Uint8Array): Uint8Array;
}

/** The RFC 7638 thumbprint of an Ed25519 key. */
export function thumbprint(x: string): string {
  return toBase64url(hexToBytes(digestOf({ crv: "Ed25519", kty: "OKP", x })));
}

/** A new private key, to pass as `signingKey`. */
export function generateSigningKey(): Required<Jwk> {
  const seed = crypto.getRandomValues(new Uint8Array(32));
  return { kty: "OKP", crv: "Ed25519", x: toBase64url(ed25519.signer(seed).publicKey), d: toBase64url(seed) };
}

/** @throws SpragError `invalid_key` unless `jwk` is a whole Ed25519 private key. */
export function signerOf(jwk: unknown, label: string): Signer {
  const seed = keyBytes(jwk, "d");
  const signer = seed && ed25519.signer(seed);
  const x = signer && toBase64url(signer.publicKey);
  if (!signer || !x || x !== (jwk as Jwk).x) {
    throw new SpragError(
      "invalid_key",
      `${label} must be a private Ed25519 JWK: { kty: "OKP", crv: "Ed25519", x, d }, where x belongs to d.`,
    );
  }
  return {
    publicKey: { kty: "OKP", crv: "Ed25519", x, kid: thumbprint(x), alg: "EdDSA", use: "sig" },
    sign: signer.sign,
  };
}

interface Trusted {
  readonly x: string;
  readonly kid: string;
  readonly verify: (message: Uint8Array, signature: Uint8Array) => boolean;
}

const prepared = new WeakMap<Jwk, Trusted>();

/** The trusted key with this thumbprint. A key's own `kid` is only a label, and is ignored. */
export function findKey(jwks: Jwks, kid: string): Trusted | undefined {
  if (!isObject(jwks) || !Array.isArray(jwks.keys)) {
    throw new SpragError(
      "invalid_key",
      "keys must be a JWKS, { keys: [...] }, as `await firewall.publicKeys()` gives.",
    );
  }
  return jwks.keys.map(prepare).find((key) => key?.kid === kid);
}

function prepare(jwk: Jwk): Trusted | undefined {
  const known = prepared.get(jwk);
  if (known && known.x === jwk.x) return known;
  const bytes = keyBytes(jwk, "x");
  if (!bytes) return undefined;
  const x = toBase64url(bytes);
  const key = { x, kid: thumbprint(x), verify: ed25519.verifier(bytes) };
  prepared.set(jwk, key);
  return key;
}

function keyBytes(jwk: unknown, part: "x" | "d"): Uint8Array | undefined {
  if (!isObject(jwk) || jwk.kty !== "OKP" || jwk.crv !== "Ed25519") return undefined;
  const text = jwk[part];
  const bytes = typeof text === "string" ? fromBase64url(text) : undefined;
  return bytes?.length === 32 ? bytes : undefined;
}
