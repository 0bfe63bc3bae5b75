import { type SettledStatus, sha256Hex } from "@sprag/core";
import { type TrustedOwners, verifyAuthority } from "./answer.js";
import { read } from "./claims.js";
import { RECEIPTS, type ReceiptClaims } from "./receipt.js";
import { checkName } from "./subject.js";
import type { Keys } from "./trust.js";
import { Uses } from "./uses.js";

export interface TallyOptions {
  readonly keys: Keys;
  /** The owners' public keys, by name. Without them, no answer is checked. */
  readonly owners?: TrustedOwners;
  /** Every receipt must be of this scope. */
  readonly scope?: string;
  /** Every receipt must be of this mission. */
  readonly mission?: string;
}

export interface Checked {
  readonly claims: ReceiptClaims;
  /** The digest of the payload. */
  readonly hash: string;
}

/** Checks receipts one by one, and counts what they say. */
export class Tally {
  count = 0;
  missions = 0;
  readonly statuses: Record<SettledStatus, number> = {
    verified: 0,
    unverified: 0,
    mismatch: 0,
    failed: 0,
    unknown: 0,
  };
  /** The same for attempts, each by its latest receipt. */
  readonly attempts = { ...this.statuses };
  /** The digests of the `unknown` receipts that no later one has superseded. */
  readonly #unknown = new Set<string>();
  /** How many receipts rest on an owner's word. */
  answered = 0;
  /** How many were signed by a key that is revoked. */
  revoked = 0;
  readonly #uses = new Uses();

  constructor(private readonly options: TallyOptions) {}

  async add(jws: string, vouched = false): Promise<Checked> {
    const { keys, owners, scope, mission } = this.options;
    const { claims, payload, key } = await read(RECEIPTS, jws, keys, vouched);
    checkName("scope", claims.scope, scope);
    checkName("mission", claims.mission, mission);
    const { authority, resolvedBy, answers } = claims;
    if (["answer", "grant"].includes(authority.kind) || resolvedBy !== undefined || answers?.length) {
      if (owners) this.#uses.add(claims, await verifyAuthority(claims, { owners }));
      this.answered++;
    }
    this.count++;
    this.statuses[claims.status]++;
    const hash = sha256Hex(payload);
    this.attempts[claims.status]++;
    if (claims.supersedes !== undefined && this.#unknown.delete(claims.supersedes)) this.attempts.unknown--;
    if (claims.status === "unknown") this.#unknown.add(hash);
    if (claims.seq === 1) this.missions++;
    if (key.revoked) this.revoked++;
    return { claims, hash };
  }
}
