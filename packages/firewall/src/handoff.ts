import { type Outcome, SpragError } from "@sprag/core";
import { attempts } from "@sprag/ledger";
import { settle as settleReply } from "./attempt/dispatch.js";
import { outcomeOf, standingOf } from "./attempt/settle.js";
import type { Call, Reply } from "./call/call.js";
import { reach } from "./call/perform.js";
import { prepare } from "./call/prepare.js";
import { engineOf, type Firewall } from "./firewall.js";

/** A durable claim, as plain JSON for another process to settle. The caller may now run the tool, once. */
export interface Handoff {
  readonly status: "claimed";
  readonly attemptId: string;
  readonly fence: number;
}

/**
 * The first half of `commit`, for a hook that runs before a tool in a process of its own. Nothing renews the
 * lease, so `leaseMs` must cover the tool.
 */
export async function claim(
  firewall: Firewall,
  call: Call<unknown>,
  { leaseMs }: { readonly leaseMs: number },
): Promise<Handoff | Outcome> {
  if (!Number.isSafeInteger(leaseMs) || leaseMs <= 0) {
    throw new SpragError(
      "invalid_argument",
      "claim needs leaseMs to be a positive whole number of milliseconds.",
    );
  }
  const engine = engineOf(firewall);
  const reached = await reach(engine, prepare(engine, call), leaseMs);
  if (reached.status !== "claimed") return reached;
  await engine.announce(reached.events);
  return { status: "claimed", attemptId: reached.attempt.id, fence: reached.attempt.fence };
}

/**
 * The second half of `commit`. `call` must be the one that was claimed. Settling twice replays the outcome.
 *
 * @throws SpragError `not_found` if this call has no such attempt.
 */
export async function settle(
  firewall: Firewall,
  given: Call<unknown>,
  { attemptId, fence }: Omit<Handoff, "status">,
  reply: Reply,
): Promise<Outcome> {
  const engine = engineOf(firewall);
  const call = prepare(engine, given);
  const standing = await engine.read(call.context.scope, async (tx) => {
    const attempt = await attempts.get(tx, attemptId);
    return attempt && standingOf(tx, attempt);
  });
  if (call.problems || standing?.attempt.claim.effect.fingerprint !== call.record.effect.fingerprint) {
    throw new SpragError("not_found", `The attempt ${attemptId} was not claimed for this call.`);
  }
  const { attempt } = standing;
  if (attempt.status !== "running" || attempt.fence !== fence)
    return outcomeOf(engine, standing, { replayed: true });
  return settleReply(engine, { call, attempt }, reply);
}
