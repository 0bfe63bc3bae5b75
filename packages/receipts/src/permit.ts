import { SpragError } from "@sprag/core";
import { open } from "./jws.js";
import {
  checkOptions,
  checkSubject,
  type ExpectedEffect,
  type Subject,
  type SubjectOptions,
} from "./subject.js";

export const PERMIT = "sprag-permit+jws";

/** A permit's payload. Times are milliseconds since 1970. */
export interface PermitClaims extends Subject {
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

/**
 * For a target, before it acts: checks that the firewall claimed exactly this effect, moments ago. To refuse
 * a second use or a superseded worker, the target keeps the `attemptId` and `fence` that this returns.
 *
 * @example
 * const { fence } = await verifyPermit(jws, { keys, effect: { type: "payment.refund", params: body } });
 *
 * @throws SpragError with a code for each fault, such as `wrong_effect`, `wrong_audience` or `permit_expired`.
 */
export async function verifyPermit(jws: string, options: VerifyPermitOptions): Promise<PermitClaims> {
  checkOptions(options, ["keys", "effect", "scope", "audience", "now"]);
  if (options.effect === undefined) {
    throw new SpragError(
      "invalid_argument",
      "verifyPermit needs the effect that the target is about to carry out.",
    );
  }
  const claims = open(PERMIT, jws, options.keys).claims as PermitClaims;
  checkSubject(claims, options);
  if (claims.audience !== options.audience) {
    const name = (audience?: string) => (audience === undefined ? "no audience" : JSON.stringify(audience));
    throw new SpragError(
      "wrong_audience",
      `The permit is for ${name(claims.audience)}, not ${name(options.audience)}.`,
    );
  }
  if (!((options.now ?? Date.now)() < claims.expiresAt)) {
    throw new SpragError(
      "permit_expired",
      "The permit has expired. The caller can make a new one while it holds its attempt.",
    );
  }
  return claims;
}
