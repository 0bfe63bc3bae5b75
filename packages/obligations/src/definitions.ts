import { type Effect, type InvalidEffect, SpragError } from "@sprag/core";
import { defineEffect, type EffectDefinition } from "@sprag/effects";
import { type Change, checkObligation, type Obligation } from "@sprag/kernel";
import { z } from "zod";

const anObligation = z.custom<Obligation>().superRefine((value, context) => {
  try {
    checkObligation(value);
  } catch (error) {
    if (!(error instanceof SpragError)) throw error;
    context.addIssue({ code: "custom", message: error.message });
  }
});

function obligationText({ id, criticality, service }: Obligation): string {
  const promised = Object.entries(service).map(([name, amount]) => `${name} ${amount}`);
  return `the ${criticality} obligation ${id}${promised.length > 0 ? ` (${promised.join(", ")})` : ""}`;
}

function replanText({ proposal, changes = [] }: ReplanParams): string {
  const goal = proposal
    ? `Make room for ${obligationText(proposal)}`
    : "Bring the portfolio within its capacity";
  const moves = changes.map(({ obligation, option }) => `${obligation} to its option ${option}`);
  return moves.length > 0 ? `${goal}, by changing ${moves.join(" and ")}` : goal;
}

/**
 * The effect of accepting an obligation, `sprag.obligation.accept`. It goes through `evaluate`, `authorize`, and
 * `commit` with no function.
 *
 * @example
 * const evaluation = await evaluate(firewall, obligation({
 *   id: "rush", criticality: "important", service: { quantity: 10 }, floor: { quantity: 6 }, demand: { agent: 6 },
 * }));
 */
export const obligation: EffectDefinition<Obligation, Obligation> = defineEffect({
  type: "sprag.obligation.accept",
  params: anObligation,
  describe: (proposal) => `Accept ${obligationText(proposal)}`,
});

/** The params of a replan. With no `changes` it only asks which plans there are. */
export interface ReplanParams {
  /** The obligation that the plan makes room for. */
  readonly proposal?: Obligation;
  readonly changes?: readonly Change[];
}

export const replanning: EffectDefinition<ReplanParams, ReplanParams> = defineEffect<
  ReplanParams,
  ReplanParams
>({
  type: "sprag.portfolio.replan",
  params: z.strictObject({
    proposal: anObligation.optional(),
    changes: z
      .array(z.strictObject({ obligation: z.string(), option: z.string() }))
      .min(1)
      .optional(),
  }),
  describe: replanText,
  // The portfolio's version tells a retry from a second replan.
  onRepeat: "run",
});

/**
 * The effect of bringing a portfolio back within its capacity, `sprag.portfolio.replan`. Evaluating it gives the
 * plans, and authorizing that asks an owner for one.
 *
 * @example
 * const authorization = await authorize(firewall, await evaluate(firewall, replan()));
 */
export function replan(): Effect<ReplanParams> | InvalidEffect {
  return replanning({});
}

type Closing = EffectDefinition<{ readonly id: string }, { readonly id: string }>;

const closing = (type: string, verb: string): Closing =>
  defineEffect({
    type,
    params: z.strictObject({ id: z.string().min(1) }),
    target: ({ id }) => `obligation/${id}`,
    describe: ({ id }) => `${verb} the obligation ${id}`,
  });

/** The effect of finishing an obligation, `sprag.obligation.finish`. It frees what the obligation did not use. */
export const finishObligation: Closing = closing("sprag.obligation.finish", "Finish");

/** The effect of giving an obligation up, `sprag.obligation.cancel`. It frees what the obligation did not use. */
export const cancelObligation: Closing = closing("sprag.obligation.cancel", "Cancel");
