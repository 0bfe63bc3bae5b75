import type { Outcome } from "./outcome.js";

/** What went wrong. Codes are stable: branch on these, never on a message. */
export type SpragErrorCode =
  // Misuse
  | "invalid_argument"
  | "invalid_context"
  | "invalid_definition"
  | "invalid_policy"
  | "invalid_portfolio"
  | "invalid_key"
  | "invalid_contract"
  | "firewall_closed"
  | "secret_not_stored"
  | "not_completed"
  // The store and the signer
  | "store_unavailable"
  | "signer_unavailable"
  | "not_a_ledger"
  | "ledger_too_new"
  | "wrong_ledger"
  | "wrong_secret_key"
  | "wrong_owners"
  // Runs
  | "wrong_root"
  | "resource_unavailable"
  | "run_closed"
  | "repair_refused"
  // An owner's actions
  | "owner_unverified"
  | "not_found"
  | "digest_mismatch"
  | "request_closed"
  | "not_an_approver"
  | "attempt_live"
  | "attempt_settled"
  | "mission_unresolved"
  | "mission_unverified"
  // Verification
  | "token_too_large"
  | "token_malformed"
  | "wrong_algorithm"
  | "wrong_type"
  | "unknown_header"
  | "unknown_key"
  | "bad_signature"
  | "not_canonical"
  | "unknown_version"
  | "wrong_effect"
  | "wrong_scope"
  | "wrong_audience"
  | "status_not_accepted"
  | "permit_expired"
  | "broken_chain"
  | "duplicate_key"
  | "malleable_signature"
  | "critical_header"
  | "key_revoked"
  | "key_not_valid"
  | "permit_missing"
  | "permit_reused"
  | "stale_fence"
  | "bad_proof"
  | "bad_bundle"
  | "bad_lineage";

export interface SpragErrorOptions extends ErrorOptions {
  attemptId?: string;
  mayHaveApplied?: boolean;
  outcome?: Outcome;
}

/** Thrown on misuse, or when the store or signer cannot be reached. A refusal is a value instead. */
export class SpragError extends Error {
  override readonly name = "SpragError";
  readonly code: SpragErrorCode;
  /** The attempt that was under way, when the error came after a claim. */
  declare readonly attemptId?: string;
  /** True when the tool had started, so that its effect may have happened. */
  declare readonly mayHaveApplied?: boolean;
  /** What a decorated method ended in, when the code is `not_completed`. */
  declare readonly outcome?: Outcome;

  constructor(code: SpragErrorCode, message: string, { cause, ...details }: SpragErrorOptions = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    Object.assign(this, details);
  }
}

/**
 * Throw this from a tool that is certain its effect did not happen and never will.
 * Any other error leaves the outcome `unknown`.
 *
 * @example
 * if (response.status === 402) throw new NotApplied("The card was declined.");
 */
export class NotApplied extends Error {
  override readonly name = "NotApplied";
}

const MAX_ERROR_LENGTH = 4000;

/** The whole text of anything that can be thrown. */
export function errorText(error: unknown): string {
  try {
    if (error instanceof Error) return String(error.message || error.name).toWellFormed();
    return (typeof error === "object" ? JSON.stringify(error) : String(error)).toWellFormed();
  } catch {
    return "a value that cannot be shown";
  }
}

/** Cuts text to a length that is fit to store and show. Scrub secrets first: a cut one is not found. */
export function clip(text: string, length: number = MAX_ERROR_LENGTH): string {
  return text.length <= length ? text : `${text.slice(0, length).toWellFormed()}…`;
}
