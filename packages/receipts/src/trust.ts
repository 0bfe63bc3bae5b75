import { isObject, SpragError } from "@sprag/core";
import { ed25519, isSoundKey, type Verify } from "./ed25519.js";
import { type Jwk, type KeyPolicy, keyBytes, thumbprint } from "./keys.js";

/** The keys that a verifier trusts. It is a plain JWKS, and also the trust policy. */
export interface Jwks<Key extends Jwk = Jwk> {
  readonly keys: Key[];
  /** Kept out of `keys`, so that a JOSE library, which knows nothing of revocation, refuses them too. */
  readonly revoked?: Key[];
}

type Found = Jwks | Jwk | undefined | null;

/** A JWKS, or a function from a token's `kid` to that key, to a JWKS, or to nothing. */
export type Keys = Jwks | ((kid: string) => Found | PromiseLike<Found>);

/** A key, with all that the verifier's policy says of it. */
export interface TrustedKey {
  readonly kid: string;
  readonly verify: Verify;
  readonly notBefore: number;
  readonly notAfter: number;
  readonly revoked: boolean;
}

/** Keys as a JWKS, with those that have `revokedAt` set apart. */
export function jwksOf<Key extends Jwk>(all: readonly Key[]): Jwks<Key> {
  const keys = all.filter(({ revokedAt }) => revokedAt === undefined);
  return keys.length === all.length ? { keys } : { keys, revoked: all.filter((key) => !keys.includes(key)) };
}

/** @throws SpragError `invalid_key` unless `keys` has the shape of a JWKS, or is a function. */
export function checkKeys(keys: unknown): void {
  if (typeof keys !== "function") checkJwks(keys);
}

function checkJwks(jwks: unknown): void {
  if (isObject(jwks) && Array.isArray(jwks.keys) && Array.isArray(jwks.revoked ?? [])) return;
  throw new SpragError(
    "invalid_key",
    "keys must be a JWKS, { keys: [...] }, as `await firewall.publicKeys()` gives.",
  );
}

/** Asks the caller's function, if that is what `keys` is. What it throws is passed on. */
export async function jwksFor(keys: Keys, kid: string): Promise<Jwks> {
  if (typeof keys !== "function") return keys;
  // The kid is a stranger's text, and the function may put it into a URL or a path.
  const found = /^[\w-]{43}$/.test(kid) ? await keys(kid) : undefined;
  if (!found) return { keys: [] };
  return "keys" in Object(found) ? (found as Jwks) : { keys: [found as Jwk] };
}

/**
 * The key with this thumbprint. A key's own `kid` is only a label, and is ignored. Where a key is listed
 * twice, as when two exports are joined, the stricter word counts.
 */
export function findKey(jwks: Jwks, kid: string): TrustedKey | undefined {
  checkJwks(jwks);
  const isWanted = (jwk: Jwk) => prepare(jwk)?.kid === kid;
  const revoked = jwks.revoked?.filter(isWanted) ?? [];
  const entries = [...jwks.keys.filter(isWanted), ...revoked];
  const key = entries[0] && prepare(entries[0]);
  if (!key) return undefined;
  return {
    kid,
    verify: key.verify,
    notBefore: Math.max(...timesOf(entries, "notBefore")),
    notAfter: Math.min(...timesOf(entries, "notAfter")),
    revoked: revoked.length > 0 || entries.some(({ revokedAt }) => revokedAt !== undefined),
  };
}

function timesOf(entries: readonly Jwk[], name: keyof KeyPolicy): number[] {
  const times = entries.map((entry) => entry[name]).filter((time) => time !== undefined);
  if (times.every(Number.isSafeInteger)) return times;
  throw new SpragError("invalid_key", `A key's ${name} must be a whole number of milliseconds since 1970.`);
}

export function refuseRevoked({ kid, revoked }: TrustedKey): void {
  if (!revoked) return;
  throw new SpragError(
    "key_revoked",
    `The token's key, "${kid}", is revoked. Its dates prove nothing, since a stolen key can backdate.`,
  );
}

/** `at` is the date that the token gives itself. */
export function checkValidity({ kid, notBefore, notAfter }: TrustedKey, at: number): void {
  if (notBefore <= at && at <= notAfter) return;
  const bound = at < notBefore ? `from ${timeText(notBefore)}` : `until ${timeText(notAfter)}`;
  throw new SpragError(
    "key_not_valid",
    `The token is dated ${timeText(at)}, but its key, "${kid}", is trusted only ${bound}.`,
  );
}

export function timeText(ms: number): string {
  return new Date(ms).toJSON() ?? String(ms);
}

const MAX_PREPARED = 1000;

/** By `x`, so that a JWKS which is parsed afresh for each token still imports each key once. */
const prepared = new Map<unknown, { readonly kid: string; readonly verify: Verify }>();

function prepare(jwk: Jwk): { readonly kid: string; readonly verify: Verify } | undefined {
  if (jwk?.kty !== "OKP" || jwk.crv !== "Ed25519") return undefined;
  const known = prepared.get(jwk.x);
  if (known) return known;
  const bytes = keyBytes(jwk, "x");
  if (!bytes) return undefined;
  let verify: Verify | undefined;
  const key = {
    kid: thumbprint(jwk.x as string),
    // Only a key that a token names is worth importing.
    get verify(): Verify {
      verify ??= isSoundKey(bytes) ? ed25519.verifier(bytes) : () => false;
      return verify;
    },
  };
  if (prepared.size === MAX_PREPARED) prepared.clear();
  prepared.set(jwk.x, key);
  return key;
}
