import { digestOf, errorText, type Requirement, SpragError } from "@sprag/core";
import {
  checkFresh,
  PERMIT_MS,
  PERMIT_OPTIONS,
  type PermitClaims,
  readPermit,
  type VerifyPermitOptions,
} from "./permit.js";
import type { PermitStore } from "./permit-store.js";
import { checkOptions, checkSubject } from "./subject.js";

/** How far the clocks of a target's processes may be apart. */
const SKEW_MS = 300_000;

export interface RedeemOptions extends VerifyPermitOptions {
  readonly store: PermitStore;
}

export const A_STORE: Requirement = ["a PermitStore", (value) => typeof Object(value).raise === "function"];

/**
 * `verifyPermit`, and then uses the permit up. It is the guard for what is not HTTP, and for a store that is inside
 * the target's own transaction.
 *
 * @example
 * await redeemPermit(message.permit, { keys, audience: "bank", effect, store: postgresPermitStore(client) });
 *
 * @throws SpragError `permit_reused`, `stale_fence`, `store_unavailable`, or what `verifyPermit` throws.
 */
export async function redeemPermit(
  jws: string | null | undefined,
  options: RedeemOptions,
): Promise<PermitClaims> {
  checkOptions(options, { ...PERMIT_OPTIONS, store: A_STORE }, ["effect", "store"]);
  const permit = await readPermit(jws, options);
  checkSubject(permit, options);
  await useUp(permit, options);
  return permit;
}

/**
 * A refusal may leave some entries raised. That is safe: each is a fence that the firewall did give out, and a
 * raised entry only ever refuses.
 */
export async function useUp(
  permit: PermitClaims,
  options: Pick<RedeemOptions, "store" | "now">,
): Promise<void> {
  const { ledger, scope, audience = null, attemptId, fence, effect, issuedAt } = permit;
  async function raise(...name: readonly (string | number)[]): Promise<boolean> {
    const key = digestOf([ledger, scope, audience, ...name]);
    try {
      // Every permit with a lower fence was made before this one, so all have expired by then.
      return (await options.store.raise(key, fence, issuedAt + PERMIT_MS + SKEW_MS)) === true;
    } catch (cause) {
      throw new SpragError("store_unavailable", `The permit store failed: ${errorText(cause)}`, { cause });
    }
  }

  if (!(await raise("use", attemptId, fence)))
    throw new SpragError(
      "permit_reused",
      `A permit for this claim of the attempt ${attemptId} was already used.`,
    );
  // The targets are sorted, so two transactions lock their rows in the same order.
  for (const name of [["attempt", attemptId], ...effect.targets.map((target) => ["target", target])]) {
    if (await raise(...name)) continue;
    throw new SpragError(
      "stale_fence",
      `The permit's fence, ${fence}, is stale: a later claim has acted on the ${name[0]} ${JSON.stringify(name[1])}.`,
    );
  }
  // A slow body or store may have outlasted the entries that would have refused it.
  checkFresh(permit, options);
}
