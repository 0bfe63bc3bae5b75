import { errorText, SpragError, type SpragErrorCode } from "@sprag/core";
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";

/** A request that the console turns away by itself, before the firewall hears of it. */
export class Refusal extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Any other code means that the ledger's state does not allow the action: 409. */
const STATUS_OF: Partial<Record<SpragErrorCode, ContentfulStatusCode>> = {
  invalid_argument: 400,
  not_an_approver: 403,
  owner_unverified: 403,
  wrong_owners: 403,
  not_found: 404,
  store_unavailable: 503,
  signer_unavailable: 503,
  firewall_closed: 503,
};

export function answerError(error: Error, context: Context): Response {
  if (error instanceof Refusal)
    return context.json({ code: error.code, message: error.message }, error.status);
  if (error instanceof SpragError)
    return context.json({ code: error.code, message: error.message }, STATUS_OF[error.code] ?? 409);
  // It may come from the host's sign-in, and hold what no visitor should read.
  process.emitWarning(`The console failed on a request: ${errorText(error)}`, "SpragWarning");
  return context.json({ code: "internal", message: "The console failed. Its process has logged why." }, 500);
}
