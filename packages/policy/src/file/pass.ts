import type { JsonObject, Reason } from "@sprag/core";
import type { Call } from "@sprag/firewall";
import { applyRules, type CompiledPolicy } from "@sprag/kernel";

/** Why a call of a tool in `pass` may not be forwarded. Only the `deny` rules apply, and nothing is recorded. */
export function refusalsOfPassed(denyRules: CompiledPolicy, call: Call, now: number): readonly Reason[] {
  const { tool, effect, context = {} } = call;
  if (effect.problems) return effect.problems.map((problem) => ({ code: "invalid_effect", ...problem }));

  const verdict = applyRules(denyRules.for(effect.type).rules, "allow", {
    params: effect.params,
    before: null,
    target: effect.targets,
    actor: context.actor,
    mission: context.mission ?? "default",
    facts: (context.facts ?? {}) as JsonObject,
    tool,
    now,
  });
  return verdict.action === "allow" ? [] : verdict.reasons;
}
