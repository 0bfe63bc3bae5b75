import { canonicalJson, SpragError, sha256Hex } from "@sprag/core";
import { isCount, isDigest, isText, type Kind, STATUSES } from "./claims.js";
import type { ErasedReceipt } from "./erasure.js";

export const SEAL = "sprag-seal+jws";

/** The last line of a bundle signs all the others, so that it also covers what no checkpoint does. */
export interface SealClaims {
  readonly v: 1;
  readonly ledger: string;
  readonly scope: string;
  readonly hash: string;
  readonly issuedAt: number;
}

export const SEALS: Kind<SealClaims> = { typ: SEAL, dated: "issuedAt", needs: { hash: isDigest } };

const ROLES = ["checkpoint", "head", "receipt", "erasure", "answer", "seal"] as const;

/**
 * One line of a bundle. Each is an object, so that no loss of lines turns a bundle into a plain file of receipts.
 * `last` marks the end of a mission, which a verifier may then forget.
 */
export interface Entry {
  readonly type: (typeof ROLES)[number];
  readonly jws: string;
  readonly last?: true;
}

/** The line of a receipt that has been erased. */
export interface ErasedEntry extends ErasedReceipt {
  readonly type: "erased";
  readonly last?: true;
}

export function lineOf(entry: Entry | ErasedEntry): string {
  return canonicalJson(entry);
}

const ERASED_START = '{"effect":';
const ERASED_FIELDS = {
  effect: isText,
  erasure: isCount,
  hash: isDigest,
  mission: isText,
  number: isCount,
  seq: isCount,
};
const MAX_ERASED_LENGTH = 8192;

/** The erased receipt that a line stands for, if it is one. */
export function erasedEntryOf(line: string): ErasedEntry | undefined {
  if (!line.startsWith(ERASED_START) || line.length > MAX_ERASED_LENGTH) return undefined;
  try {
    const { effect, erasure, hash, mission, number, seq, status, last } = JSON.parse(line);
    const entry = {
      type: "erased",
      effect,
      erasure,
      hash,
      mission,
      number,
      seq,
      status,
      last: last === true || undefined,
    } as const;
    const isWhole = Object.entries(ERASED_FIELDS).every(([name, holds]) => holds(Object(entry)[name]));
    return isWhole && STATUSES.includes(status) && lineOf(entry) === line ? entry : undefined;
  } catch {
    // `entryOf` then refuses it.
    return undefined;
  }
}

export function entryOf(line: string): Entry {
  const [, jws, last, type] = /^\{"jws":"([\w.-]*)",("last":true,)?"type":"(\w+)"\}$/.exec(line) ?? [];
  const role = ROLES.find((name) => name === type);
  if (role && jws) return { type: role, jws, ...(last && { last: true }) };
  throw new SpragError(
    "bad_bundle",
    "This is not a line of a bundle as `sprag export` writes it. It was changed, reformatted or cut.",
  );
}

/** The hash for a seal after one more line. It starts as the empty string. */
export function sealHash(soFar: string, line: string): string {
  return sha256Hex(soFar + line);
}
