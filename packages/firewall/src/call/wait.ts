import { type ApprovalRequest, pacer } from "@sprag/core";
import { grants, requests } from "@sprag/ledger";
import type { Engine } from "../engine.js";
import type { FullContext } from "./context.js";

const POLL_MS = 100;

/** Repeats `step` each time that an owner may have let it through, until it is not pending or `waitMs` is over. */
export async function awaitingOwner<
  Result extends { readonly status: string; readonly request?: ApprovalRequest },
>(engine: Engine, { scope, waitMs = 0, signal }: FullContext, step: () => Promise<Result>): Promise<Result> {
  let result = await step();
  const pause = pacer(engine.runtime, { totalMs: waitMs, maxPauseMs: POLL_MS, signal });
  let knownGrant: string | undefined;
  while (result.request && (await pause())) {
    const { id } = result.request;
    const { status, newestGrant } = await engine.read(scope, async (tx) => ({
      status: (await requests.get(tx, id))?.status,
      newestGrant: (await grants.live(tx)).at(-1)?.id,
    }));
    if (status !== "pending" || newestGrant !== knownGrant) result = await step();
    knownGrant = newestGrant;
  }
  return result;
}
