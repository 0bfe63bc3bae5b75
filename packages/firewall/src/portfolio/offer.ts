import type { Requirement } from "@sprag/core";
import { type Basis, isObject, SpragError } from "@sprag/core";
import type { Obligation, Plan } from "@sprag/kernel";
import type { Call } from "../call/call.js";
import { judge } from "../call/judge.js";
import { prepare } from "../call/prepare.js";
import type { Engine } from "../engine.js";
import { obligation, type ReplanParams, replanning } from "./definitions.js";

export const A_PLAN: Requirement = [
  "one of the evaluation's plans, or its position",
  (value) => Number.isInteger(value) || (isObject(value) && Array.isArray(value.changes)),
];

/**
 * For a call that only a replan can make room for: the call that asks for the plan. Anything else that stands in
 * the way, such as a denial or a stale basis, leaves the call as it is, to be blocked for that.
 */
export async function replanInstead(
  engine: Engine,
  evaluation:
    | { readonly call: Call<unknown>; readonly basis: Basis; readonly plans?: readonly Plan[] }
    | undefined,
  choice: number | Pick<Plan, "changes"> | undefined,
): Promise<Call<ReplanParams> | undefined> {
  const type = evaluation?.call?.effect?.type;
  if (!evaluation || (type !== obligation.type && type !== replanning.type)) return undefined;
  const chosen = typeof choice === "number" ? evaluation.plans?.[choice] : choice;
  if (choice !== undefined && !chosen) {
    throw new SpragError(
      "invalid_argument",
      `The evaluation has ${evaluation.plans?.length ?? 0} plans, and none at position ${choice}.`,
    );
  }
  const call = prepare(engine, evaluation.call, { basis: evaluation.basis });
  if (call.problems) return undefined;

  const { verdict, world } = await judge(engine, call);
  const lacksRoom = verdict.action === "block" && verdict.reasons.every(({ code }) => code === "capacity");
  const best = lacksRoom ? world.survey?.admission?.plans?.[0] : undefined;
  if (!best) return undefined;
  const proposal =
    type === obligation.type
      ? (call.params as unknown as Obligation)
      : (call.params as ReplanParams).proposal;
  const effect = replanning({ proposal, changes: (chosen ?? best).changes });
  // The key names the acceptance, which is still to come.
  return { effect, tool: replanning.type, args: effect.params, context: { ...call.context, key: undefined } };
}
