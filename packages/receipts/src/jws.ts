import { canonicalJson, isObject, SpragError } from "@sprag/core";
import { fromBase64url, toBase64url } from "./base64url.js";
import { findKey, type Jwks, type Signer } from "./keys.js";

/** Each kind of token has its own type, so that one can never pass for another. */
export type TokenType = "sprag-receipt+jws" | "sprag-permit+jws";

/** The version of every token's payload. */
export const FORMAT_VERSION = 1;

/** Room for params at their limit of 4 MiB, with escapes, in base64. */
const MAX_TOKEN_LENGTH = 40 * 1024 * 1024;
const MAX_HEADER_LENGTH = 1024;

const encoder = new TextEncoder();
const encode = (text: string) => toBase64url(encoder.encode(text));

/** A signature with the key that made it. With its payload, it is a whole token. */
export interface Signature {
  readonly kid: string;
  readonly signature: string;
}

function signingInput(typ: TokenType, kid: string, payload: string): string {
  return `${encode(canonicalJson({ alg: "EdDSA", kid, typ }))}.${encode(payload)}`;
}

export function sign(typ: TokenType, payload: string, signer: Signer): Signature {
  const { kid } = signer.publicKey;
  return { kid, signature: toBase64url(signer.sign(encoder.encode(signingInput(typ, kid, payload)))) };
}

/** A compact JWS. */
export function tokenOf(typ: TokenType, payload: string, { kid, signature }: Signature): string {
  return `${signingInput(typ, kid, payload)}.${signature}`;
}

/** Checks a token's form and signature. Its payload is parsed only once the signature holds. */
export function open(typ: TokenType, token: unknown, keys: Jwks): { payload: string; claims: object } {
  if (typeof token === "string" && token.length > MAX_TOKEN_LENGTH) {
    throw new SpragError("token_too_large", "The token is over 40 MiB, which no Sprag token is.");
  }
  const parts = typeof token === "string" ? token.split(".", 4) : [];
  const [header, payload, signature] = parts.map(fromBase64url);
  if (parts.length !== 3 || !header || !payload || !signature || header.length > MAX_HEADER_LENGTH) {
    throw new SpragError(
      "token_malformed",
      "This is not a compact JWS: three base64url parts joined by dots.",
    );
  }
  const kid = keyIdIn(parse(header, "header").value, typ);
  const key = findKey(keys, kid);
  if (!key)
    throw new SpragError(
      "unknown_key",
      `The token's key, ${JSON.stringify(kid)}, is not among the trusted keys.`,
    );
  if (signature.length !== 64 || !key.verify(encoder.encode(`${parts[0]}.${parts[1]}`), signature)) {
    throw new SpragError(
      "bad_signature",
      "The signature does not match. The token was changed after it was signed.",
    );
  }
  const { text, value } = parse(payload, "payload");
  // Parsers disagree about duplicate keys and long numbers. The canonical form has neither.
  if (!isCanonical(text, value)) {
    throw new SpragError("not_canonical", "The token's payload is not canonical JSON (RFC 8785).");
  }
  if (value.v !== FORMAT_VERSION) {
    throw new SpragError(
      "unknown_version",
      "The token has a format version that this Sprag does not know. Upgrade it.",
    );
  }
  return { payload: text, claims: value };
}

function isCanonical(text: string, value: unknown): boolean {
  try {
    return canonicalJson(value) === text;
  } catch {
    // It has no canonical form: it holds a lone surrogate, or a number too large for a double.
    return false;
  }
}

function keyIdIn({ alg, typ, kid, ...others }: Readonly<Record<string, unknown>>, wanted: TokenType): string {
  if (alg !== "EdDSA")
    throw new SpragError("wrong_algorithm", `The token's alg is ${JSON.stringify(alg)}, not "EdDSA".`);
  if (typ !== wanted)
    throw new SpragError("wrong_type", `The token's typ is ${JSON.stringify(typ)}, not "${wanted}".`);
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

function parse(bytes: Uint8Array, part: string): { text: string; value: Readonly<Record<string, unknown>> } {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    const value: unknown = JSON.parse(text);
    if (!isObject(value)) throw new TypeError("not an object");
    return { text, value };
  } catch (cause) {
    throw new SpragError("token_malformed", `The token's ${part} is not a JSON object.`, { cause });
  }
}
