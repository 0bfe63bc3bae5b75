import type { Reason } from "@sprag/core";
import type { Inquiry } from "../facts/inquiry.js";
import { reject } from "../facts/refusal.js";
import { BOOLEAN, consult, eachOrFault } from "../policy/consult.js";
import type { Rule, RuleInput } from "../policy/types.js";
import type { Check, Finding } from "./check.js";

/**
 * `deny` beats `ask`, and `ask` beats `allow`. Every rule is evaluated, so that their order never matters and a broken
 * one is never skipped. A passed read meets only the `deny` rules.
 */
export const rules: Check<never> = {
  appliesTo: ["new", "resend", "read"],
  byPolicy: true,

  judge(inquiry, facts, mode) {
    const { policy, call, input, local, readError } = inquiry;
    const applicable = policy.for(call.effect.type).rules;
    if (readError !== undefined) return denyWithoutState(inquiry, applicable);

    const faults: Reason[] = [];
    const tried = mode.is === "read" ? applicable.filter(({ action }) => action === "deny") : applicable;
    const matched = matching(tried, input, faults);
    const refusals = [...denialsAmong(matched), ...faults];
    const fallback = mode.is === "read" ? "allow" : (local?.byDefault ?? policy.default);
    if (refusals.length === 0 && matched.length === 0 && fallback === "deny")
      refusals.push({ code: "rule", name: "default", message: "No rule allows this." });
    const block = reject(...refusals, ...facts.faults);
    if (block) return { block };

    const asking = matched.filter(({ action }) => action === "ask");
    if (asking.length > 0)
      return {
        ask: asking.map((rule) => ({
          reason: reasonOf(rule, "asks for an owner's approval"),
          quorum: rule.quorum,
        })),
      };
    if (matched[0]) return { allow: { kind: "rule", name: matched[0].name } };
    if (fallback === "allow") return { allow: { kind: "default" } };
    return { ask: [{ reason: { code: "default", message: "No rule allows this, so an owner decides." } }] };
  },
};

const NONE: readonly Rule[] = [];

function matching(rules: readonly Rule[], input: RuleInput, faults: Reason[]): Rule[] {
  return eachOrFault(rules, faults, (rule) =>
    !rule.when || consult({ kind: "rule", name: rule.name }, rule.when, input, BOOLEAN) ? [rule] : NONE,
  );
}

function denialsAmong(matched: readonly Rule[]): Reason[] {
  return matched
    .filter(({ action }) => action === "deny")
    .map((rule) => reasonOf(rule, "does not allow this"));
}

function reasonOf({ name, message }: Rule, does: string): Reason {
  return { code: "rule", name, message: message ?? `The rule "${name}" ${does}.` };
}

/** A target that cannot be read blocks the call for now. A `deny` rule that needs no state still blocks it for good. */
function denyWithoutState({ input, readError }: Inquiry, rules: readonly Rule[]): Finding {
  const blind = Object.defineProperty({ ...input }, "before", {
    get() {
      throw new Error(readError);
    },
  });
  return { block: reject(...denialsAmong(matching(rules, blind, []))) };
}
