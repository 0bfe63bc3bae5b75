import { canonicalJson, SpragError } from "@sprag/core";
import { fromBase64url, toBase64url, utf8Of } from "./base64url.js";
import { isReduced } from "./ed25519.js";
import type { LocalSigner, Signer } from "./keys.js";
import { type Fields, isCanonical, parsePart, refuseDuplicates } from "./strict-json.js";
import { findKey, type Jwks, jwksFor, type Keys, refuseRevoked, type TrustedKey } from "./trust.js";

/** Each kind of token has its own type, so that one can never pass for another. */
export type TokenType =
  `sprag-${"receipt" | "permit" | "answer" | "checkpoint" | "head" | "seal" | "erasure"}+jws`;

/** The version of every token's payload. */
export const FORMAT_VERSION = 1;

/** Room for params at their limit of 4 MiB, with escapes, in base64. */
export const MAX_TOKEN_LENGTH = 40 * 1024 * 1024;
const MAX_HEADER_LENGTH = 1024;

const encode = (text: string) => toBase64url(utf8Of(text));

/** A signature with the key that made it. With its payload, it is a whole token. */
export interface Signature {
  readonly kid: string;
  readonly signature: string;
}

function signingInput(typ: TokenType, kid: string, payload: string): string {
  return `${encode(canonicalJson({ alg: "EdDSA", kid, typ }))}.${encode(payload)}`;
}

/** Signs without waiting, as a transaction must. */
export function sign(typ: TokenType, payload: string, signer: LocalSigner): Signature {
  const { kid } = signer.publicKey;
  return { kid, signature: toBase64url(signer.sign(utf8Of(signingInput(typ, kid, payload)))) };
}

/** Signs with a key of either kind. */
export async function signAsync(typ: TokenType, payload: string, signer: Signer): Promise<Signature> {
  const { kid } = signer.publicKey;
  return { kid, signature: toBase64url(await signer.sign(utf8Of(signingInput(typ, kid, payload)))) };
}

/** A compact JWS. */
export function tokenOf(typ: TokenType, payload: string, { kid, signature }: Signature): string {
  return `${signingInput(typ, kid, payload)}.${signature}`;
}

/** Claims as a compact JWS. */
export async function signToken(typ: TokenType, claims: object, signer: Signer): Promise<string> {
  const payload = canonicalJson(claims);
  return tokenOf(typ, payload, await signAsync(typ, payload, signer));
}

/** A token whose form and signature hold. */
export interface Opened<Claims = object> {
  readonly payload: string;
  readonly claims: Claims;
  readonly key: TrustedKey;
}

/** Checks a token's form and signature, and that its key is not revoked, without waiting. */
export function open(typ: TokenType, token: unknown, keys: Jwks): Opened {
  const parts = split(typ, token);
  const key = keyOf(parts, keys);
  const opened = unseal(
    parts,
    key,
    parts.signature.length === 64 && key.verify(parts.signed, parts.signature),
  );
  refuseRevoked(opened.key);
  return opened;
}

let underWay = 0;

/** Checks a token's form and signature. What the policy says of its key is left to the caller. */
export async function authenticate(typ: TokenType, token: unknown, keys: Keys): Promise<Opened<Fields>> {
  const parts = split(typ, token);
  const { kid, signed, signature } = parts;
  underWay++;
  try {
    const key = keyOf(parts, await jwksFor(keys, kid));
    // Another thread is slower for one check, and lets several run at once.
    const verify = (underWay > 1 && key.verify.inPool) || key.verify;
    return unseal(parts, key, signature.length === 64 && (await verify(signed, signature)));
  } finally {
    underWay--;
  }
}

interface Parts {
  readonly kid: string;
  readonly signed: Uint8Array;
  readonly payload: Uint8Array;
  readonly signature: Uint8Array;
}

function split(typ: TokenType, token: unknown): Parts {
  if (typeof token !== "string") {
    const hint =
      typ === "sprag-receipt+jws" ? " Pass outcome.receipt. A pending or blocked outcome has none." : "";
    throw new SpragError("token_malformed", `A token is a string, and this is not.${hint}`);
  }
  if (token.length > MAX_TOKEN_LENGTH)
    throw new SpragError("token_too_large", "The token is over 40 MiB, which no Sprag token is.");
  const parts = token.split(".", 4);
  const [header, payload, signature] = parts.map(fromBase64url);
  // The last character of 64 bytes has four spare bits. With one set, it is still a signature, and is malleable.
  if (parts.length !== 3 || !header || !payload || !(signature || /^[\w-]{86}$/.test(parts[2] ?? ""))) {
    throw new SpragError(
      "token_malformed",
      "This is not a compact JWS: three base64url parts joined by dots.",
    );
  }
  const kid = keyIdIn(header, typ);
  if (!signature || (signature.length === 64 && !isReduced(signature))) {
    throw new SpragError(
      "malleable_signature",
      "The signature is not in its one allowed form. The token was changed after it was signed.",
    );
  }
  return { kid, signed: utf8Of(token.slice(0, token.lastIndexOf("."))), payload, signature };
}

function keyIdIn(bytes: Uint8Array, wanted: TokenType): string {
  if (bytes.length > MAX_HEADER_LENGTH)
    throw new SpragError("token_too_large", "The token's header is over 1 KiB, which no Sprag header is.");
  const header = parsePart(bytes, "header");
  if (!isCanonical(header)) refuseDuplicates(header, "header");
  const { alg, typ, kid, crit, ...others } = header.value;
  // RFC 9864 gives the same algorithm the name "Ed25519".
  if (alg !== "EdDSA" && alg !== "Ed25519")
    throw new SpragError(
      "wrong_algorithm",
      `The token's alg is ${JSON.stringify(alg)}, not "EdDSA" or "Ed25519".`,
    );
  if (typ !== wanted)
    throw new SpragError("wrong_type", `The token's typ is ${JSON.stringify(typ)}, not "${wanted}".`);
  if (crit !== undefined)
    throw new SpragError("critical_header", "The token has a critical header, and Sprag knows of none.");
  const [other] = Object.keys(others);
  if (other !== undefined) {
    throw new SpragError(
      "unknown_header",
      `The token has the header ${JSON.stringify(other)}, which Sprag never sets.`,
    );
  }
  if (typeof kid !== "string") throw new SpragError("unknown_key", "The token names no key.");
  return kid;
}

function keyOf({ kid }: Parts, keys: Jwks): TrustedKey {
  const key = findKey(keys, kid);
  if (key) return key;
  throw new SpragError(
    "unknown_key",
    `The token's key, ${JSON.stringify(kid)}, is not among the trusted keys.`,
  );
}

/** The payload is parsed only once the signature holds. */
function unseal({ payload }: Parts, key: TrustedKey, signatureHolds: boolean): Opened<Fields> {
  if (!signatureHolds) {
    throw new SpragError(
      "bad_signature",
      "The signature does not match. The token was changed after it was signed.",
    );
  }
  const parsed = parsePart(payload, "payload");
  if (!isCanonical(parsed)) {
    refuseDuplicates(parsed, "payload");
    throw new SpragError("not_canonical", "The token's payload is not canonical JSON (RFC 8785).");
  }
  if (parsed.value.v !== FORMAT_VERSION) {
    throw new SpragError(
      "unknown_version",
      "The token has a format version that this Sprag does not know. Upgrade it.",
    );
  }
  return { payload: parsed.text, claims: parsed.value, key };
}
