import { ANYTHING, type Authority, type Basis, isObject, type SettledStatus, SpragError } from "@sprag/core";
import { isCount, isEffect, isTexts, type Kind, read, STATUSES } from "./claims.js";
import {
  checkOptions,
  checkSubject,
  SUBJECT_NEEDS,
  SUBJECT_OPTIONS,
  type Subject,
  type SubjectOptions,
} from "./subject.js";

export const RECEIPT = "sprag-receipt+jws";

/** A receipt's payload. Digests are SHA-256 in hex, and times are milliseconds since 1970. */
export interface ReceiptClaims extends Subject {
  /** Counts the receipts of one mission in one scope, from 1. */
  readonly seq: number;
  /** The digest of the mission's previous payload. */
  readonly prev: string | null;
  readonly actor?: string;
  readonly tool: string;
  /** The MCP server that the tool belongs to. */
  readonly server?: string;
  /** The effects that its effect implied. */
  readonly parts?: readonly Subject["effect"][];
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
  /** Random, so that the payload cannot be guessed from its digest once it has been erased. 0.1.0 has none. */
  readonly salt?: string;
}

export const RECEIPTS: Kind<ReceiptClaims> = {
  typ: RECEIPT,
  dated: "settledAt",
  needs: {
    ...SUBJECT_NEEDS,
    seq: isCount,
    status: (value) => STATUSES.includes(value as SettledStatus),
    authority: isObject,
    parts: (value) => value === undefined || (Array.isArray(value) && value.every(isEffect)),
    answers: (value) => value === undefined || isTexts(value),
  },
};

export const RECEIPT_OPTIONS = { ...SUBJECT_OPTIONS, accept: ANYTHING };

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
  checkOptions(options, RECEIPT_OPTIONS);
  const { claims } = await read(RECEIPTS, jws, options.keys);
  checkReceipt(claims, options);
  return claims;
}

export function checkReceipt(claims: ReceiptClaims, options: VerifyReceiptOptions): void {
  checkSubject(claims, options);
  const accepted = [options.accept ?? "verified"].flat();
  if (accepted.includes(claims.status)) return;
  throw new SpragError(
    "status_not_accepted",
    `The receipt is genuine, but its status is ${claims.status}. Accepted here: ${accepted.join(", ")}.`,
  );
}
