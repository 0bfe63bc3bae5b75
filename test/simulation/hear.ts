import { SpragError } from "sprag";
import type { Intent } from "./intents.js";
import { claimsOf } from "./model/chains.js";
import type { Stage } from "./stage.js";

/** A `SpragError` as an outcome whose status is its code. */
export function asOutcome(error: unknown) {
  if (!(error instanceof SpragError)) throw error;
  return { ...error, status: error.code, message: error.message };
}

/**
 * The errors that faults and erasures excuse. A worker that was paused may find that another has settled its attempt,
 * and that an owner has erased it since. An agent may resume a request that has been erased.
 */
export function isExcused({ model, scopes }: Stage, { code, attemptId }, resumed?: string): boolean {
  const inAnyScope = (holds) => scopes.some((scope) => holds(model.books(scope)));
  if (code === "attempt_settled") return inAnyScope(({ attempts }) => attempts.get(attemptId)?.erased);
  if (code === "request_closed") return inAnyScope(({ erasedRequests }) => erasedRequests.has(resumed));
  return code === "store_unavailable";
}

/** Checks what a caller was told. `started` says whether its tool ran, and `resumed` is the request that it had. */
export function hear(
  stage: Stage,
  caller: string,
  intent: Intent,
  { started, outcome, resumed = undefined },
): void {
  const { world } = stage;
  const { scope, mission } = intent.context;
  const { status, receipt, request, attemptId, replayed } = outcome;
  const about = `${attemptId ?? request?.id ?? ""}${replayed ? " (replayed)" : ""}`;
  world.log(`${caller} ${scope}/${mission} ${intent.kind} -> ${status} ${about}`);
  world.count(`outcome.${status}`);
  if (outcome.warnings?.some((text) => text.includes("not sent again") && text.includes("breaker")))
    world.count("reached.resend_met_breaker");
  if (outcome.warnings?.some((text) => text.includes("not sent again") && text.includes("backed_up")))
    world.count("reached.resend_lacked_state");
  if (replayed) world.count("reached.replayed");
  world.checkNoSecret(JSON.stringify(outcome), "an outcome");
  intent.status = status;

  if (outcome.code !== undefined) {
    world.check(isExcused(stage, outcome, resumed), "unexpected_error", outcome.message);
    const honest = !started || (outcome.mayHaveApplied && attemptId);
    world.check(honest, "durable_claim", "a call threw after its tool had run, and did not say so");
  }
  const ranNothing = status === "blocked" || status === "pending";
  world.check(!ranNothing || !started, "durable_claim", `a call is ${status}, and its tool ran`);
  if (receipt) {
    const claims = claimsOf(receipt);
    const own = claims.status === status && claims.attemptId === attemptId && claims.scope === scope;
    world.check(own, "chain", `${attemptId} came with another outcome's receipt`);
    stage.receipts.add(receipt);
  }
  if (request) {
    intent.request = request;
    stage.requests.push(request);
    stage.acknowledged(scope, `the request ${request.id}`, ({ asked }) =>
      asked.has(`${request.id} ${request.digest}`),
    );
  }
}
