import { A_NAME, type AttemptRecord, checkOptions, SpragError } from "@sprag/core";
import { attempts } from "@sprag/ledger";
import { PERMIT, PERMIT_MS, type PermitClaims, signToken } from "@sprag/receipts";
import type { Engine } from "../engine/engine.js";
import { tokenSubject } from "./receipt.js";

/** A permit for a claim that this worker still holds. It never outlasts one lease. */
export async function permitFor(
  engine: Engine,
  attempt: AttemptRecord,
  options: { readonly audience?: string } = {},
): Promise<string> {
  checkOptions("permit", options, { audience: A_NAME });
  const { id, fence, claim } = attempt;
  const { current, now } = await engine.read(claim.scope, async (tx) => ({
    current: await attempts.get(tx, id),
    now: tx.now,
  }));
  if (current?.status !== "running" || current.fence !== fence) {
    throw new SpragError(
      "attempt_settled",
      `This worker no longer holds the attempt ${id}, so it gets no permit.`,
    );
  }
  const { type, targets, secret } = claim.effect;
  const claims: PermitClaims = {
    ...tokenSubject(engine, attempt),
    effect: { type, targets, secret },
    audience: options.audience,
    issuedAt: now,
    expiresAt: now + Math.min(PERMIT_MS, engine.leaseMs),
  };
  return signToken(PERMIT, claims, engine.requireSigner());
}
