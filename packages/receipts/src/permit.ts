import { A_FUNCTION, SpragError } from "@sprag/core";
import { type Kind, read } from "./claims.js";
import {
  A_STRING,
  type BriefSubject,
  checkOptions,
  checkSubject,
  type ExpectedEffect,
  SUBJECT_NEEDS,
  SUBJECT_OPTIONS,
  type SubjectOptions,
} from "./subject.js";

export const PERMIT = "sprag-permit+jws";

/** The longest that a permit lasts. */
export const PERMIT_MS = 60_000;

/** A permit's payload. It leaves out the params, so that it fits a header. Times are milliseconds since 1970. */
export interface PermitClaims extends BriefSubject {
  readonly audience?: string;
  readonly issuedAt: number;
  readonly expiresAt: number;
}

export interface VerifyPermitOptions extends SubjectOptions {
  readonly effect: ExpectedEffect;
  /** The target's own name. It must be the one that the permit was made for. */
  readonly audience?: string;
  /** A clock in milliseconds, for tests. */
  readonly now?: () => number;
}

const PERMITS: Kind<PermitClaims> = {
  typ: PERMIT,
  dated: "issuedAt",
  needs: { ...SUBJECT_NEEDS, expiresAt: Number.isSafeInteger },
};

export const PERMIT_OPTIONS = { ...SUBJECT_OPTIONS, audience: A_STRING, now: A_FUNCTION };

/**
 * For a target, before it acts: checks that the firewall claimed exactly this effect, moments ago. It keeps no
 * state. `guard` and `redeemPermit` also refuse a second use and a superseded worker.
 *
 * @example
 * const { fence } = await verifyPermit(jws, { keys, effect: { type: "payment.refund", params: body } });
 *
 * @throws SpragError with a code for each fault, such as `wrong_effect`, `wrong_audience` or `permit_expired`.
 */
export async function verifyPermit(jws: string, options: VerifyPermitOptions): Promise<PermitClaims> {
  checkOptions(options, PERMIT_OPTIONS, ["effect"]);
  const claims = await readPermit(jws, options);
  checkSubject(claims, options);
  return claims;
}

/** Checks all of a permit but its effect. */
export async function readPermit(
  jws: string | null | undefined,
  options: Omit<VerifyPermitOptions, "effect">,
): Promise<PermitClaims> {
  if (!jws)
    throw new SpragError("permit_missing", "There is no permit. Make this call through the firewall.");
  const { claims } = await read(PERMITS, jws, options.keys);
  if (claims.audience !== options.audience) {
    const name = (audience?: string) => (audience === undefined ? "no audience" : JSON.stringify(audience));
    throw new SpragError(
      "wrong_audience",
      `The permit is for ${name(claims.audience)}, not ${name(options.audience)}.`,
    );
  }
  checkFresh(claims, options);
  return claims;
}

export function checkFresh(
  { issuedAt, expiresAt }: PermitClaims,
  { now = Date.now }: { readonly now?: () => number },
): void {
  // Otherwise a retired key could date a permit within its validity, and let it run until today.
  if (now() < Math.min(expiresAt, issuedAt + PERMIT_MS)) return;
  throw new SpragError(
    "permit_expired",
    "The permit has expired. The caller can make a new one while it holds its attempt.",
  );
}
