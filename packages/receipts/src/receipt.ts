import { type Authority, type Basis, type SettledStatus, SpragError, sha256Hex } from "@sprag/core";
import { open } from "./jws.js";
import { checkOptions, checkSubject, type Subject, type SubjectOptions } from "./subject.js";
import type { Jwks } from "./trust.js";

export const RECEIPT = "sprag-receipt+jws";

/** A receipt's payload. Digests are SHA-256 in hex, and times are milliseconds since 1970. */
export interface ReceiptClaims extends Subject {
  /** Counts the receipts of one mission in one scope, from 1. */
  readonly seq: number;
  /** The digest of the mission's previous payload. */
  readonly prev: string | null;
  readonly actor?: string;
  readonly tool: string;
  readonly authority: Authority;
  readonly basis: Basis;
  readonly status: SettledStatus;
  /** Digests of the canonical states. Each is `null` where there was none. */
  readonly states: {
    readonly before: string | null;
    readonly expected: string | null;
    readonly observed: string | null;
  };
  /** The expectation held before the tool ran. */
  readonly alreadyTrue: boolean;
  readonly actuals: Readonly<Record<string, number>>;
  readonly claimedAt: number;
  readonly settledAt: number;
  /** The digest of this attempt's earlier, `unknown` payload. */
  readonly supersedes?: string;
  /** The owner whose word settled it. */
  readonly resolvedBy?: string;
  /** Where owners have keys: the signed answers that authorized or resolved the attempt, as compact JWS. */
  readonly answers?: readonly string[];
}

export interface VerifyReceiptOptions extends SubjectOptions {
  /** The statuses to accept. Unless set, only `verified`. */
  readonly accept?: readonly SettledStatus[];
}

/**
 * Checks a receipt offline, and returns its claims.
 *
 * @example
 * const claims = await verifyReceipt(jws, { keys, effect: refund({ order: "A1", cents: 900 }) });
 *
 * @throws SpragError with a code for each fault, such as `bad_signature`, `wrong_effect` or `status_not_accepted`.
 */
export async function verifyReceipt(jws: string, options: VerifyReceiptOptions): Promise<ReceiptClaims> {
  checkOptions(options, ["keys", "effect", "scope", "accept"]);
  const claims = open(RECEIPT, jws, options.keys).claims as ReceiptClaims;
  checkSubject(claims, options);
  const accepted = [options.accept ?? "verified"].flat();
  if (!accepted.includes(claims.status)) {
    throw new SpragError(
      "status_not_accepted",
      `The receipt is genuine, but its status is ${claims.status}. Accepted here: ${accepted.join(", ")}.`,
    );
  }
  return claims;
}

/** The last receipt that was seen of one mission. */
export interface ChainHead {
  readonly ledger: string;
  readonly scope: string;
  readonly mission: string;
  readonly seq: number;
  readonly hash: string;
}

/**
 * Checks every signature, and that each mission's receipts start at the first and follow in order with no
 * gap. Missions may be interleaved. Receipts cut from the end leave no gap: compare `heads` with a record
 * of your own to see that.
 *
 * @example
 * await verifyChain(firewall.receipts({ mission: "ticket-7" }), { keys });
 *
 * @throws SpragError `broken_chain`, or what `verifyReceipt` throws for a bad signature.
 */
export async function verifyChain(
  receipts: Iterable<string> | AsyncIterable<string>,
  options: { readonly keys: Jwks },
): Promise<{ readonly count: number; readonly heads: readonly ChainHead[] }> {
  checkOptions(options, ["keys"]);
  const heads = new Map<string, ChainHead>();
  let count = 0;
  for await (const jws of receipts) {
    count++;
    const { payload, claims } = open(RECEIPT, jws, options.keys);
    const { ledger, scope, mission, seq, prev } = claims as ReceiptClaims;
    const chain = JSON.stringify([ledger, scope, mission]);
    const head = heads.get(chain);
    const due = (head?.seq ?? 0) + 1;
    if (seq !== due || prev !== (head?.hash ?? null)) {
      const fault =
        seq === due ? "follows another receipt than the one before it" : `stands where number ${due} should`;
      throw new SpragError(
        "broken_chain",
        `Receipt number ${seq} of the mission ${JSON.stringify(mission)} ${fault}.`,
      );
    }
    heads.set(chain, { ledger, scope, mission, seq, hash: sha256Hex(payload) });
  }
  return { count, heads: [...heads.values()] };
}
