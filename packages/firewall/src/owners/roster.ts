import { A_NAME, canonicalJson, digestOf, isObject, listOf, SpragError } from "@sprag/core";
import type { Transaction } from "@sprag/ledger";
import {
  ANSWER,
  type AnswerClaims,
  FORMAT_VERSION,
  type Jwk,
  type LocalSigner,
  type OwnerAction,
  openAnswer,
  type PublicJwk,
  publicKeyOf,
  sign,
  tokenOf,
} from "@sprag/receipts";

/** Each owner's public keys, by name. */
export type OwnerKeys = Readonly<Record<string, readonly PublicJwk[]>>;

type Signed<Action extends OwnerAction["action"]> = Extract<AnswerClaims, { action: Action }>;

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

/** The ledger that signatures name, and its source of nonces. */
export interface Issuer {
  readonly id: string;
  nonce(): string;
}

/** An owner who may act, in one transaction. */
export interface OwnerSigner {
  readonly owner: string;
  /** The action as a compact JWS, or nothing on a ledger whose owners do not sign. */
  sign(action: OwnerAction): string | undefined;
}

/** One set of owners of one ledger. It says which signatures count. */
export class Roster {
  readonly digest: string;
  /** A standing grant or a lift is met by call after call, and a signature costs more than a query. */
  readonly #opened = new Map<unknown, AnswerClaims>();

  constructor(
    readonly owners: OwnerKeys,
    private readonly ledger: Issuer,
  ) {
    this.digest = digestOf(owners);
  }

  /** What an owner signed, if `token` is one owner's action of this kind, in this ledger and scope. */
  read<Action extends OwnerAction["action"]>(
    { scope }: Pick<Transaction, "scope">,
    action: Action,
    token: unknown,
  ): Signed<Action> | undefined {
    const claims = this.#opened.get(token) ?? this.#open(token);
    const fits = claims?.action === action && claims.ledger === this.ledger.id && claims.scope === scope;
    return fits ? (claims as Signed<Action>) : undefined;
  }

  /** @throws SpragError `owner_unverified` unless the key is one that this owner may sign with now. */
  signerFor(tx: Transaction, owner: string, signer: LocalSigner | undefined): OwnerSigner {
    const refuse = (problem: string) =>
      new SpragError("owner_unverified", `${problem} Nothing was recorded.`);
    const keys = Object.hasOwn(this.owners, owner) ? this.owners[owner] : undefined;
    if (!signer)
      throw refuse(
        "This ledger's owners sign their actions. Pass your private key, as { key } or --key FILE.",
      );
    if (!keys) throw refuse(`"${owner}" is not among this ledger's owners.`);
    const key = keys.find(({ kid }) => kid === signer.publicKey.kid);
    if (!key) throw refuse(`This is not a key of the owner "${owner}".`);
    const { notBefore = tx.now, notAfter = tx.now, revokedAt } = key;
    if (revokedAt !== undefined || tx.now < notBefore || tx.now > notAfter)
      throw refuse(`This key of "${owner}" is ${revokedAt === undefined ? "not valid now" : "revoked"}.`);

    return {
      owner,
      sign: (action) => {
        const about = { v: FORMAT_VERSION, ledger: this.ledger.id, scope: tx.scope, owner };
        const payload = canonicalJson({ ...action, ...about, nonce: this.ledger.nonce(), issuedAt: tx.now });
        return tokenOf(ANSWER, payload, sign(ANSWER, payload, signer));
      },
    };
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
