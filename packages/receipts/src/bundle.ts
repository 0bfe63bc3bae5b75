import { canonicalJson, SpragError, sha256Hex } from "@sprag/core";
import { isDigest, type Kind } from "./claims.js";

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

const ROLES = ["checkpoint", "head", "receipt", "answer", "seal"] as const;

/**
 * One line of a bundle. Each is an object, so that no loss of lines turns a bundle into a plain file of receipts.
 * `last` marks the end of a mission, which a verifier may then forget.
 */
export interface Entry {
  readonly type: (typeof ROLES)[number];
  readonly jws: string;
  readonly last?: true;
}

export function lineOf({ type, jws, last }: Entry): string {
  return canonicalJson({ type, jws, last });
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
