import {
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
  type Requirement,
  SpragError,
} from "@sprag/core";
import { type Admission, basisOf, type Plan, refuseInvalid, type Verdict } from "@sprag/kernel";
import type { Attempt, Call } from "./call/call.js";
import { type Context, fullContext } from "./call/context.js";
import { prepare } from "./call/prepare.js";
import { safeReasons } from "./call/record.js";
import { runSteps } from "./call/run.js";
import type { Engine } from "./engine/engine.js";
import { engineOf, type Firewall } from "./firewall.js";
import { asStep, checkCall, runWith } from "./host.js";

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
      ...refuseInvalid(prepared.problems),
      needsApproval: false,
      basis: { policy: engine.policy.version },
      call: given,
    };

  // The caller may change its own objects afterwards. What was evaluated must not change with them.
  const call = Object.freeze({
    ...given,
    args: given.args === undefined ? undefined : freezeJson(given.args),
    context: prepared.context,
  });
  const { verdict, inquiry, local } = (await runSteps(engine, prepared, { goal: "evaluate" })).decision;
  const { decision: _, reasons: __, ...portfolio } = local?.admission ?? {};
  return {
    ...portfolio,
    ...inquiry.outlook,
    decision: verdict.action === "block" ? verdict.decision : "ADMITTABLE",
    needsApproval: verdict.action === "ask",
    reasons: safeReasons(prepared, reasonsOf(verdict)),
    ...(verdict.action === "run" && { authority: verdict.authority }),
    basis: basisOf(inquiry),
    call,
  };
}

function callOf<Params>(
  subject: Effect<Params> | InvalidEffect | Call<Params>,
  context: Context | undefined,
): Call<Params> {
  if (isObject(subject) && "effect" in subject) {
    const call = subject as Call<Params>;
    checkCall(call);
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
  if (verdict.action === "pass") return [];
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
  const call =
    ((await replanInstead(engine, evaluation, options.plan)) as Call<Params> | undefined) ?? evaluation?.call;
  const prepared = prepare(engine, call, { basis: evaluation?.basis });
  const result = await asStep(engine, "authorize", prepared, async (valid) => {
    const { decision, refusal } = await runSteps(engine, valid, { goal: "authorize" });
    // An admission stays tied to the versions that were evaluated, so that a stale one stays stale at commit.
    const basis = (valid.local && valid.basis) || basisOf(decision.inquiry);
    return { basis, ...(refusal ?? { status: "authorized" as const }) };
  });
  return { basis: { policy: engine.policy.version }, ...result, call };
}

const A_PLAN: Requirement = [
  "one of the evaluation's plans, or its position",
  (value) => Number.isInteger(value) || (isObject(value) && Array.isArray(value.changes)),
];

/**
 * For a call that only a replan can make room for: the call that asks for the plan. Anything else that stands in the
 * way, such as a denial or a stale basis, leaves the call as it is, to be blocked for that.
 */
async function replanInstead(
  engine: Engine,
  evaluation: Evaluation<unknown> | undefined,
  choice: number | Pick<Plan, "changes"> | undefined,
): Promise<Call<unknown> | undefined> {
  const type = evaluation?.call?.effect?.type;
  const replanWith = engine.extensions.localEffects.find(
    ({ definition }) => definition.type === type,
  )?.replanWith;
  if (!evaluation || !replanWith) return undefined;
  const chosen = typeof choice === "number" ? evaluation.plans?.[choice] : choice;
  if (choice !== undefined && !chosen) {
    throw new SpragError(
      "invalid_argument",
      `The evaluation has ${evaluation.plans?.length ?? 0} plans, and none at position ${choice}.`,
    );
  }
  const call = prepare(engine, evaluation.call, { basis: evaluation.basis });
  if (call.problems) return undefined;
  const { verdict, local } = (await runSteps(engine, call, { goal: "evaluate" })).decision;
  const lacksRoom = verdict.action === "block" && verdict.reasons.every(({ code }) => code === "capacity");
  const best = lacksRoom ? local?.admission?.plans?.[0] : undefined;
  if (!best) return undefined;
  const effect = replanWith(call.record, chosen ?? best);
  // The key and the call's id name the acceptance, which is still to come.
  return {
    effect,
    tool: effect.type,
    args: effect.params,
    context: { ...call.context, key: undefined, callId: undefined },
  };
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
  checkAwaited("commit", authorization, "authorize");
  return runWith(firewall, authorization?.call, tool, { basis: authorization?.basis });
}
