import { type AttemptRecord, sameJson } from "@sprag/core";
import { grantCovers, nearMisses } from "./approval.js";
import { covers } from "./denials.js";
import type { Facts, Inquiry } from "./facts.js";
import type { CompiledPolicy } from "./policy/compile.js";
import { applyRules } from "./rules.js";

/**
 * Why an `unknown` attempt at an idempotent effect may not go out again, or `undefined` when it may. It keeps
 * its reservations, so limits and steps are not checked again. Its authority must still be good.
 */
export function barToResending(
  policy: CompiledPolicy,
  inquiry: Inquiry,
  facts: Facts,
  { id, claim, fence }: AttemptRecord,
): string | undefined {
  const { effect } = inquiry.call;
  const { authority } = claim;
  if (facts.now >= claim.at + (inquiry.idempotentForMs ?? 0)) return "its idempotency key has expired";
  // The receipt will name the first call, and another tool may not pass the idempotency key on.
  const { tool, actor, args } = inquiry.call;
  if (tool !== claim.tool || actor !== claim.actor || !sameJson(args, claim.args))
    return "this call has another tool, actor or arguments than the first";
  if (inquiry.unreadable) return "its target could not be read";
  if (facts.highestPolicyVersion > policy.version) return "this worker's policy is out of date";
  if (facts.earlier?.untouched === false) return "another effect has acted on its target since";
  const denial = facts.denials.find((standing) => covers(standing, effect));
  if (denial) return `${denial.owner} has denied it: ${denial.reason}`;
  if (nearMisses(inquiry, facts).some(({ since }) => since > fence))
    return "an owner has since denied something close to it";
  if (policy.observe) return undefined;

  const rules = applyRules(policy.for(effect.type).rules, policy.default, inquiry.input);
  if (rules.action === "deny") return `the policy no longer allows it: ${rules.reasons[0]?.message}`;
  if (rules.action === "allow") return undefined;
  if (facts.unproven?.includes(id)) return "no owner's signature stands behind it";
  if (authority.kind === "answer")
    return (authority.owners?.length ?? 1) < rules.quorum ? `it now needs ${rules.quorum} owners` : undefined;
  const granted =
    authority.kind === "grant" &&
    rules.quorum === 1 &&
    facts.grants.some((grant) => grant.id === authority.grantId && grantCovers(grant, inquiry.call));
  return granted ? undefined : "it now needs an owner";
}
