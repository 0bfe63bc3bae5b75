import type { Denial, Effect, Reason } from "@sprag/core";
import { covers, isNearMiss, keysToLookUp } from "../facts/denial-index.js";
import { reject } from "../facts/refusal.js";
import type { Check, Question } from "./check.js";

/** An owner's "no" blocks what it covers, and makes whatever comes close to it an owner's business. */
export const denials: Check<"denials"> = {
  appliesTo: ["new", "resend"],
  needs: ({ call }) => ({ denials: keysToLookUp(call.effect) }),

  judge: ({ call: { effect } }, { denials }) => ({
    block: reject(...denials.filter((denial) => covers(denial, effect)).map(deniedBy)),
    ask: denials.flatMap((denial) => nearMiss(denial, effect) ?? []),
  }),
};

function deniedBy({ id, owner, reason }: Denial): Reason {
  return { code: "denied", denialId: id, message: `${owner} denied this: ${reason}` };
}

function nearMiss(denial: Denial, effect: Effect): Question | undefined {
  const near = isNearMiss(denial, effect);
  if (!near && !effect.opaque) return undefined;
  const message = near
    ? `An owner denied something close to this: ${denial.reason}`
    : `This tool's real effect cannot be known, and an owner has denied something in this mission: ${denial.reason}`;
  return { reason: { code: near ? "near_miss" : "opaque", denialId: denial.id, message }, since: denial.seq };
}
