import { errorText, NotApplied, SpragError } from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import type { Engine } from "../engine/engine.js";
import { checkAmounts } from "../holds/amounts.js";
import type { Attempt } from "./call.js";
import type { Claimed } from "./claim.js";
import type { Lease } from "./lease.js";
import { permitFor } from "./permit.js";
import type { ValidCall } from "./prepare.js";
import type { Report } from "./reply.js";

/** Runs the tool of a claimed call, unless the call was aborted or its lease was lost first, and reports how it ended. */
export async function dispatch(
  engine: Engine,
  { params, context, traits }: ValidCall,
  { attempt }: Claimed,
  lease: Lease,
  tool: (attempt: Attempt) => unknown,
): Promise<Report> {
  if (!(await lease.confirm()) || context.signal?.aborted)
    return { reply: { error: new NotApplied("The call was stopped before its tool started.") }, traits: {} };

  const spent: Record<string, number> = {};
  let signal: AbortSignal | undefined;
  const handle: Attempt = Object.freeze({
    id: attempt.id,
    idempotencyKey: attempt.id,
    fence: attempt.fence,
    params,
    authority: Object.freeze({ ...attempt.claim.authority }),
    // It is made on first use, because a combined signal is costly and most tools never look at it.
    get signal() {
      signal ??= context.signal ? AbortSignal.any([context.signal, lease.signal]) : lease.signal;
      return signal;
    },
    spend: (amounts: Amounts) => void Object.assign(spent, checkAmounts("spend", amounts)),
    permit: (options?: { audience?: string }) => permitFor(engine, attempt, options),
  });
  lease.isUsed = true;
  try {
    return { reply: { result: await tool(handle) }, traits, spent };
  } catch (error) {
    return { reply: { error }, traits, spent };
  }
}

/** The error for a call whose store or signer failed after its claim. It says whether the tool had started. */
export function failureAfterClaim(cause: unknown, { attempt }: Claimed, { isUsed }: Lease): SpragError {
  const code = cause instanceof SpragError ? cause.code : "store_unavailable";
  const state = isUsed ? "The tool ran, and its effect may have happened" : "The tool did not run";
  const advice =
    code === "attempt_settled" ? "" : ` Make the same call again to settle the attempt ${attempt.id}.`;
  const message = `${errorText(cause)} ${state}.${advice}`;
  return new SpragError(code, message, {
    cause,
    attemptId: attempt.id,
    mayHaveApplied: isUsed || attempt.settlement !== undefined,
  });
}
