import { A_NAME, digestOf, isObject, listOf, SpragError } from "@sprag/core";
import type { Transaction } from "@sprag/ledger";
import {
  type AnswerClaims,
  type Deed,
  type Jwk,
  openAnswer,
  type PublicJwk,
  publicKeyOf,
} from "@sprag/receipts";

/** Each owner's public keys, by name. */
export type OwnerKeys = Readonly<Record<string, readonly PublicJwk[]>>;

type Signed<Action extends Deed["action"]> = Extract<AnswerClaims, { action: Action }>;

const MAX_OWNERS = 1000;
const MAX_KEYS = 100;
const MAX_REMEMBERED = 2000;
const TIMES = ["notBefore", "notAfter", "revokedAt"] as const;

/** A key that is neither retired nor revoked. */
export function isCurrent({ notAfter, revokedAt }: Jwk): boolean {
  return notAfter === undefined && revokedAt === undefined;
}

/**
 * Owners in one form, so that equal sets have equal digests.
 *
 * @throws SpragError `invalid_key`
 */
export function checkOwners(given: unknown): OwnerKeys {
  const entries = isObject(given) && !("kty" in given) ? Object.entries(given) : [];
  if (entries.length === 0 || entries.length > MAX_OWNERS)
    throw refusal("owners must give 1 to 1,000 names their public keys, as in { ana: publicJwk }.");
  const holders = new Map<string, string>();
  const owners = entries.map(([name, value]) => {
    if (!A_NAME[1](name)) throw refusal(`Each name in owners must be ${A_NAME[0]}.`);
    const list = listOf(value);
    if (list.length === 0 || list.length > MAX_KEYS) throw refusal(`owners.${name} needs 1 to 100 keys.`);
    const keys = list.map((jwk) => ownerKey(jwk, `owners.${name}`));
    for (const { kid } of keys) {
      // One person could otherwise make a quorum alone.
      if (holders.has(kid))
        throw refusal(`owners.${name} repeats a key of ${holders.get(kid)}. List each key once.`);
      holders.set(kid, name);
    }
    return [name, keys.sort((left, right) => (left.kid < right.kid ? -1 : 1))] as const;
  });
  if (!owners.some(([, keys]) => keys.some(isCurrent)))
    throw refusal(
      "owners needs one key that has neither notAfter nor revokedAt, or they could never be changed.",
    );
  return Object.fromEntries(owners);
}

function ownerKey(jwk: unknown, label: string): PublicJwk {
  const key = publicKeyOf(jwk, label);
  const given = jwk as Jwk;
  if (given.d !== undefined)
    throw refusal(`${label} is a private key, which only its owner may hold. Leave out d.`);
  const times = TIMES.filter((name) => given[name] !== undefined);
  const odd = times.find((name) => !Number.isSafeInteger(given[name]));
  if (odd) throw refusal(`${label}.${odd} must be a whole number of milliseconds since 1970.`);
  return { ...key, ...Object.fromEntries(times.map((name) => [name, given[name]])) };
}

function refusal(message: string): SpragError {
  return new SpragError("invalid_key", message);
}

/** One set of owners of one ledger. It says which signatures count. */
export class Roster {
  readonly digest: string;
  /** A standing grant or a lift is met by call after call, and a signature costs more than a query. */
  readonly #opened = new Map<unknown, AnswerClaims>();

  constructor(
    readonly owners: OwnerKeys,
    private readonly ledgerId: string,
  ) {
    this.digest = digestOf(owners);
  }

  /** What an owner signed, if `token` is one owner's action of this kind, in this ledger and scope. */
  read<Action extends Deed["action"]>(
    { scope }: Pick<Transaction, "scope">,
    action: Action,
    token: unknown,
  ): Signed<Action> | undefined {
    const claims = this.#opened.get(token) ?? this.#open(token);
    const fits = claims?.action === action && claims.ledger === this.ledgerId && claims.scope === scope;
    return fits ? (claims as Signed<Action>) : undefined;
  }

  #open(token: unknown): AnswerClaims | undefined {
    try {
      const claims = openAnswer(token, this.owners);
      if (this.#opened.size === MAX_REMEMBERED) this.#opened.clear();
      this.#opened.set(token, claims);
      return claims;
    } catch (error) {
      // Whatever is wrong with it, it is nobody's answer.
      if (error instanceof SpragError) return undefined;
      throw error;
    }
  }
}
