import type { Authority, Reason } from "@sprag/core";
import { BOOLEAN, consult, eachOrFault } from "./consult.js";
import type { Action, Rule, RuleInput } from "./policy/types.js";

export type RuleVerdict =
  | { readonly action: "deny"; readonly reasons: readonly Reason[] }
  /** `quorum` is the greatest among the rules that ask. */
  | { readonly action: "ask"; readonly reasons: readonly Reason[]; readonly quorum: number }
  | { readonly action: "allow"; readonly authority: Authority };

/** Every rule is evaluated, so that their order never matters and a broken one is never skipped. */
export function applyRules(rules: readonly Rule[], fallback: Action, input: RuleInput): RuleVerdict {
  const faults: Reason[] = [];
  const matched = eachOrFault(rules, faults, (rule) =>
    !rule.when || consult({ kind: "rule", name: rule.name }, rule.when, input, BOOLEAN) ? [rule] : NONE,
  );
  const reasonsFor = (action: Action, verb: string): Reason[] =>
    matched
      .filter((rule) => rule.action === action)
      .map(({ name, message }) => ({
        code: "rule",
        name,
        message: message ?? `The rule "${name}" ${verb}.`,
      }));

  const refusals = [...reasonsFor("deny", "does not allow this"), ...faults];
  if (refusals.length > 0) return { action: "deny", reasons: refusals };
  const questions = reasonsFor("ask", "asks for an owner's approval");
  if (questions.length > 0)
    return {
      action: "ask",
      reasons: questions,
      quorum: Math.max(...matched.map(({ quorum = 1 }) => quorum)),
    };
  const [allowing] = matched;
  if (allowing) return { action: "allow", authority: { kind: "rule", name: allowing.name } };
  if (fallback === "allow") return { action: "allow", authority: { kind: "default" } };
  return fallback === "ask"
    ? {
        action: "ask",
        reasons: [{ code: "default", message: "No rule allows this, so an owner decides." }],
        quorum: 1,
      }
    : { action: "deny", reasons: [{ code: "rule", name: "default", message: "No rule allows this." }] };
}

const NONE: readonly Rule[] = [];
