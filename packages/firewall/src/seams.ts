// What adapters build on, besides the public API.
import { type ApprovalRequest, type Outcome, SpragError, sameJson } from "@sprag/core";
import { attempts, requests } from "@sprag/ledger";
import { settle as settleReply } from "./attempt/dispatch.js";
import { outcomeOf, standingOf } from "./attempt/settle.js";
import type { Attempt, Call, Reply } from "./call/call.js";
import { type Context, fullContext } from "./call/context.js";
import { perform, reach } from "./call/perform.js";
import { type Links, prepare } from "./call/prepare.js";
import { callFor, type ToolSpec } from "./call/spec.js";
import { tracesOf } from "./call/traces.js";
import { watched } from "./feed/watch.js";
import { engineOf, type Firewall } from "./firewall.js";

/** The call that `governed` would make. Bad arguments make an invalid effect, and a bad context throws. */
export function buildCall(
  firewall: Firewall,
  spec: ToolSpec<unknown, unknown>,
  args: unknown,
  context?: Context,
): Call<unknown> {
  return callFor(engineOf(firewall), spec, args, fullContext(context));
}

/** Decides, claims, dispatches and settles a call, as `governed` does. */
export async function runCall(
  firewall: Firewall,
  call: Call<unknown>,
  tool: (attempt: Attempt) => unknown,
  links: Pick<Links, "keyless"> = {},
): Promise<Outcome> {
  const engine = engineOf(firewall);
  return perform(engine, prepare(engine, call, links), tool);
}

/**
 * The pending or approved request that was made for exactly this call, if there is one. It makes none. A "no" is
 * about the effect, so for that `answer` it is also the request that another wording has taken over.
 */
export async function requestFor(
  firewall: Firewall,
  given: Call<unknown>,
  answer?: { readonly approved: boolean },
): Promise<ApprovalRequest | undefined> {
  const engine = engineOf(firewall);
  const call = prepare(engine, given);
  if (call.problems) return undefined;
  const { scope, mission, actor, tool, args, effect } = call.record;
  const open = await engine.read(scope, (tx) => requests.openFor(tx, mission, effect.fingerprint));
  const same = open.filter(
    (request) => request.tool === tool && request.actor === actor && sameJson(request.args, args),
  );
  return (
    same.find(({ status }) => status === "pending") ??
    same[0] ??
    (answer?.approved === false ? open[0] : undefined)
  );
}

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
  const prepared = prepare(engine, call, { keyless: true });
  return watched(engine, "claim", prepared, async (): Promise<Handoff | Outcome> => {
    const reached = await reach(engine, prepared, leaseMs);
    if (reached.status !== "claimed") return reached;
    await engine.announce(reached.events);
    return { status: "claimed", attemptId: reached.attempt.id, fence: reached.attempt.fence };
  });
}

/**
 * The second half of `commit`, for the call that was claimed. Where nothing can carry the handoff from one process
 * to the other, the call's key finds the attempt. Settling twice replays the outcome.
 *
 * @throws SpragError `not_found` if this call has no such attempt.
 */
export async function settle(
  firewall: Firewall,
  given: Call<unknown>,
  handoff: Handoff | undefined,
  reply: Reply,
): Promise<Outcome> {
  const engine = engineOf(firewall);
  const call = prepare(engine, given);
  const standing = await engine.read(call.context.scope, async (tx) => {
    if (call.problems) return undefined;
    const attempt = handoff
      ? await attempts.get(tx, handoff.attemptId)
      : (await tracesOf(tx, call)).keyed?.attempt;
    return attempt && standingOf(tx, attempt);
  });
  if (call.problems || standing?.attempt.claim.effect.fingerprint !== call.record.effect.fingerprint) {
    throw new SpragError(
      "not_found",
      `This call of ${given.tool} has no claim, so its result cannot be recorded.`,
    );
  }
  const { attempt } = standing;
  const isOwn = attempt.status === "running" && attempt.fence === (handoff ?? attempt).fence;
  return watched(engine, "settle", call, () =>
    isOwn ? settleReply(engine, { call, attempt }, reply) : outcomeOf(engine, standing, { replayed: true }),
  );
}
