import {
  ANYTHING,
  type Authority,
  type Basis,
  type BlockedOutcome,
  checkOptions,
  type Decision,
  type Effect,
  freezeJson,
  type InvalidEffect,
  isObject,
  type JsonObject,
  type Outcome,
  type Outlook,
  type PendingOutcome,
  type Reason,
  SpragError,
} from "@sprag/core";
import type { Admission, Plan, Verdict } from "@sprag/kernel";
import type { Attempt, Call } from "./call/call.js";
import { type Context, fullContext } from "./call/context.js";
import { judge, petition } from "./call/judge.js";
import { perform } from "./call/perform.js";
import { checkTool, prepare, TRAITS } from "./call/prepare.js";
import { recordInvalid, refusalOf, safeReasons } from "./call/record.js";
import { awaitingOwner } from "./call/wait.js";
import { watched } from "./feed/watch.js";
import { engineOf, type Firewall } from "./firewall.js";
import { A_PLAN, replanInstead } from "./portfolio/offer.js";

/** What would happen to a call now. For an obligation it also has `remaining`, `plans`, `additions` and `optimal`. */
export interface Evaluation<Params = JsonObject>
  extends Outlook,
    Partial<Omit<Admission, "decision" | "reasons">> {
  readonly decision: Decision;
  readonly needsApproval: boolean;
  /** Why it would be blocked, or why an owner would be asked. */
  readonly reasons: readonly Reason[];
  /** What would let it run now. */
  readonly authority?: Authority;
  readonly basis: Basis;
  readonly call: Call<Params>;
}

/** It carries no authority of its own: `commit` decides again from the ledger. */
export type Authorization<Params = JsonObject> = { readonly call: Call<Params>; readonly basis: Basis } & (
  | { readonly status: "authorized" }
  | PendingOutcome
  | BlockedOutcome
);

/**
 * Says what would happen to an effect or a call now. It reads the target, and writes nothing.
 *
 * @example
 * const { decision, needsApproval } = await evaluate(firewall, refund({ order: "A1", cents: 9000 }), { mission: "ticket-7" });
 *
 * @throws SpragError `invalid_context` or `store_unavailable`. A refusal is a value.
 */
export async function evaluate<Params>(
  firewall: Firewall,
  subject: Effect<Params> | InvalidEffect | Call<Params>,
  context?: Context,
): Promise<Evaluation<Params>> {
  const engine = engineOf(firewall);
  const given = callOf(subject, context);
  const prepared = prepare(engine, given);
  if (prepared.problems)
    return {
      ...refusalOf(prepared),
      needsApproval: false,
      basis: { policy: engine.policy.version },
      call: given,
    };

  // The caller may change its own objects afterwards. What was evaluated must not change with them.
  const call = Object.freeze({ ...given, args: freezeJson(given.args ?? null), context: prepared.context });
  const { verdict, world, found } = await judge(engine, prepared);
  const { decision: _, reasons: __, ...portfolio } = world.survey?.admission ?? {};
  return {
    ...portfolio,
    ...world.outlook,
    decision: verdict.action === "block" ? verdict.decision : "ADMITTABLE",
    needsApproval: verdict.action === "ask",
    reasons: safeReasons(prepared, reasonsOf(verdict)),
    ...(verdict.action === "run" && { authority: verdict.authority }),
    basis: found.facts.basis,
    call,
  };
}

function callOf<Params>(
  subject: Effect<Params> | InvalidEffect | Call<Params>,
  context: Context | undefined,
): Call<Params> {
  if (isObject(subject) && "effect" in subject) {
    const call = subject as Call<Params>;
    checkOptions("The call", call, {
      effect: ANYTHING,
      tool: ANYTHING,
      args: ANYTHING,
      context: ANYTHING,
      ...TRAITS,
    });
    return { ...call, context: fullContext(call.context, context) };
  }
  const effect = subject as Effect<Params> | InvalidEffect;
  return { effect, tool: effect?.type, args: effect?.params, context };
}

function checkAwaited(step: string, given: unknown, before: string): void {
  if (given instanceof Promise)
    throw new SpragError("invalid_argument", `${step} was given a promise. Await ${before} first.`);
}

function reasonsOf(verdict: Verdict): readonly Reason[] {
  if (verdict.action === "block" || verdict.action === "ask") return verdict.reasons;
  if (verdict.action === "run") return verdict.wouldHaveStopped;
  const { id: attemptId, status } = verdict.attempt;
  const plan =
    verdict.action === "resend"
      ? "It would be sent again under the same idempotency key."
      : "Nothing new would run.";
  return [
    {
      code: "replay",
      attemptId,
      message: `This operation has an attempt already, which is ${status}. ${plan}`,
    },
  ];
}

/**
 * Records a block, asks an owner, or says that the call may go ahead. For an obligation that needs a replan,
 * it asks the owner for the best plan, or for `plan`: one of the evaluation's plans, or its position.
 *
 * @example
 * const authorization = await authorize(firewall, evaluation);
 * if (authorization.status === "pending") notify(authorization.request);
 *
 * @throws SpragError `invalid_argument`, `invalid_context` or `store_unavailable`. A refusal is a value.
 */
export async function authorize<Params>(
  firewall: Firewall,
  evaluation: Evaluation<Params>,
  options: { readonly plan?: number | Pick<Plan, "changes"> } = {},
): Promise<Authorization<Params>> {
  checkAwaited("authorize", evaluation, "evaluate");
  checkOptions("authorize", options, { plan: A_PLAN });
  const engine = engineOf(firewall);
  const links = { basis: evaluation?.basis };
  const call =
    ((await replanInstead(engine, evaluation, options.plan)) as Call<Params> | undefined) ?? evaluation?.call;
  const prepared = prepare(engine, call, links);
  if (prepared.problems) {
    const blocked = await watched(engine, "authorize", prepared, () =>
      engine.write(prepared.context.scope, (tx) => recordInvalid(engine, tx, prepared)),
    );
    return { ...blocked, call, basis: { policy: engine.policy.version } };
  }
  const result = await watched(engine, "authorize", prepared, () =>
    awaitingOwner(engine, prepared.context, () => petition(engine, prepared)),
  );
  // An admission stays tied to the versions that were evaluated, so that a stale one stays stale at commit.
  return { ...result, basis: (prepared.local && links.basis) || result.basis, call };
}

/**
 * Claims a call, runs `tool` at most once, reads the target back and signs a receipt. It trusts nothing in
 * `authorization`: it decides again, in the transaction that claims. An obligation takes no `tool`.
 *
 * @example
 * const outcome = await commit(firewall, authorization, (attempt) => shop.refund(attempt.params, attempt.idempotencyKey));
 *
 * @throws SpragError on misuse, or when the store cannot be reached. After the claim it carries `attemptId`
 * and `mayHaveApplied`.
 */
export async function commit<Params, Result = undefined>(
  firewall: Firewall,
  authorization: Authorization<Params>,
  tool?: (attempt: Attempt<Params>) => Result,
): Promise<Outcome<Awaited<Result>>> {
  const engine = engineOf(firewall);
  checkAwaited("commit", authorization, "authorize");
  if (tool !== undefined) checkTool(tool);
  const call = prepare(engine, authorization?.call, { basis: authorization?.basis });
  return perform(engine, call, tool as ((attempt: Attempt) => unknown) | undefined) as Promise<
    Outcome<Awaited<Result>>
  >;
}
