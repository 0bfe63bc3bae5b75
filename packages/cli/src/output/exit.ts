import { errorText, SpragError, type SpragErrorCode } from "@sprag/core";
import { CommanderError } from "commander";
import { warn } from "./terminal.js";

/** The exit codes that scripts rely on. */
export const EXIT = {
  ok: 0,
  /** The command ran, and the answer is no: a check failed, or an action was refused. */
  refused: 1,
  /** The command line, or a file that it names, cannot be understood. */
  usage: 2,
  /** The store cannot be opened or used. */
  store: 3,
  /** Anything else, such as output that cannot be written. */
  fault: 4,
} as const;

const KIND_OF: Readonly<Record<SpragErrorCode, keyof typeof EXIT>> = {
  invalid_argument: "usage",
  invalid_context: "usage",
  invalid_definition: "usage",
  invalid_policy: "usage",
  invalid_portfolio: "usage",
  invalid_key: "usage",
  invalid_contract: "usage",

  store_unavailable: "store",
  signer_unavailable: "store",
  not_a_ledger: "store",
  ledger_too_new: "store",
  wrong_ledger: "store",
  wrong_secret_key: "store",
  wrong_owners: "store",
  wrong_root: "store",
  resource_unavailable: "store",

  secret_not_stored: "refused",
  not_completed: "refused",
  not_found: "refused",
  digest_mismatch: "refused",
  request_closed: "refused",
  not_an_approver: "refused",
  attempt_live: "refused",
  attempt_settled: "refused",
  mission_unresolved: "refused",
  mission_unverified: "refused",
  token_too_large: "refused",
  token_malformed: "refused",
  wrong_algorithm: "refused",
  wrong_type: "refused",
  unknown_header: "refused",
  unknown_key: "refused",
  bad_signature: "refused",
  not_canonical: "refused",
  unknown_version: "refused",
  wrong_effect: "refused",
  wrong_scope: "refused",
  wrong_audience: "refused",
  status_not_accepted: "refused",
  permit_expired: "refused",
  broken_chain: "refused",
  owner_unverified: "refused",
  run_closed: "refused",
  repair_refused: "refused",
  duplicate_key: "refused",
  malleable_signature: "refused",
  critical_header: "refused",
  key_revoked: "refused",
  key_not_valid: "refused",
  permit_missing: "refused",
  permit_reused: "refused",
  stale_fence: "refused",
  bad_proof: "refused",
  bad_bundle: "refused",
  bad_lineage: "refused",

  firewall_closed: "fault",
};

/** Tells standard error what ended a command, with no stack, and gives the exit code for it. */
export function report(error: unknown): number {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  const known = error instanceof SpragError;
  const text = `${errorText(error)}${known ? ` [${error.code}]` : ""}`;
  // A policy's error has one line for each mistake. Any other line break may be a model's, and is shown as an escape.
  const lines = known && error.code === "invalid_policy" ? text.split("\n") : [text];
  warn(...lines.map((line) => `sprag: ${line}`));
  return EXIT[known ? KIND_OF[error.code] : "fault"];
}
