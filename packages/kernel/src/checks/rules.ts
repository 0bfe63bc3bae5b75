import { type Approvers, durationMs, type Effect, listOf, type Reason } from "@sprag/core";
import type { Inquiry } from "../facts/inquiry.js";
import { reject } from "../facts/refusal.js";
import { BOOLEAN, consult, eachOrFault, NAMES, RuleFault } from "../policy/consult.js";
import { ownersNamed } from "../policy/groups.js";
import { ruleInput } from "../policy/rule-input.js";
import type { Rule, RuleInput } from "../policy/types.js";
import type { Check, Finding, Question } from "./check.js";

/**
 * `deny` beats `ask`, and `ask` beats `allow`. Every rule is evaluated, so that their order never matters and a broken
 * one is never skipped. A passed read meets only the `deny` rules. The strictest verdict on any reading of a call wins.
 */
export const rules: Check<never> = {
  appliesTo: ["new", "resend", "read"],
  byPolicy: true,

  judge(inquiry, facts, mode) {
    const { policy, local, readError } = inquiry;
    const subjects = subjectsOf(inquiry, mode.is === "read");
    if (readError !== undefined) return denyWithoutState(subjects, readError);

    const faults: Reason[] = [];
    const matched: Matches = new Map();
    let unmatched = false;
    for (const { rules: tried, input, needsAllowing, reading } of subjects) {
      const found = matching(tried, input, faults);
      for (const rule of found) if (!matched.has(rule)) matched.set(rule, reading);
      unmatched ||= needsAllowing && found.every(({ onlyNarrows }) => onlyNarrows);
      // One reading's faults say what is wrong. A folder's would say it thousands of times.
      if (faults.length > 0) break;
    }
    const asking = [...matched.keys()].filter(({ action }) => action === "ask");
    const questions = eachOrFault(asking, faults, (rule) => [
      questionOf(rule, inquiry, subjects, matched.get(rule)),
    ]);
    const refusals = [...denialsAmong(matched), ...faults];
    const fallback = unmatched ? (local?.byDefault ?? policy.default) : "allow";
    if (refusals.length === 0 && fallback === "deny")
      refusals.push({ code: "rule", name: "default", message: "No rule allows this." });
    const block = reject(...refusals, ...facts.faults);
    if (block) return { block };

    // A rule's own approvers do not answer for the default.
    if (fallback === "ask" && questions.every(({ approvers }) => approvers))
      questions.push({ reason: { code: "default", message: "No rule allows this, so an owner decides." } });
    if (questions.length > 0) return { ask: questions };
    const [first] = matched.keys();
    return { allow: first ? { kind: "rule", name: first.name } : { kind: "default" } };
  },
};

/** One reading of a call, and the rules that it meets. */
interface Subject {
  readonly rules: readonly Rule[];
  readonly input: RuleInput;
  /** The policy's default applies if no rule matches. */
  readonly needsAllowing: boolean;
  /** Absent for the call itself. */
  readonly reading?: Effect;
}

/** The rules that match, each with the first reading that it matched. */
type Matches = Map<Rule, Effect | undefined>;

function subjectsOf({ policy, call, input, readings = [] }: Inquiry, isPassed: boolean): Subject[] {
  const subject = (type: string, own: RuleInput, isRead = false): Subject => {
    const all = policy.for(type).rules;
    const needsAllowing = !isPassed && !isRead;
    const stops = ({ action }: Rule) => action === "deny" || (action === "ask" && !isPassed);
    return { rules: needsAllowing ? all : all.filter(stops), input: own, needsAllowing };
  };
  const { facts, now } = input;
  return [
    subject(call.effect.type, input),
    ...readings.map(({ effect, params = effect.params, isRead }) => {
      const own = ruleInput(
        { ...call, effect },
        { params, before: isRead ? null : input.before, facts, now },
      );
      return { reading: effect, ...subject(effect.type, own, isRead) };
    }),
  ];
}

const NONE: readonly Rule[] = [];

function matching(rules: readonly Rule[], input: RuleInput, faults: Reason[]): Rule[] {
  return eachOrFault(rules, faults, (rule) =>
    !rule.when || consult({ kind: "rule", name: rule.name }, rule.when, input, BOOLEAN) ? [rule] : NONE,
  );
}

/** @throws RuleFault */
function questionOf(rule: Rule, inquiry: Inquiry, subjects: readonly Subject[], reading?: Effect): Question {
  const { name, quorum = 1, approvers, escalate, onlyNarrows } = rule;
  const reason = reasonOf(rule, "asks for an owner's approval", reading);
  const question = { reason, quorum, expiresMs: durationMs(rule.expires), onlyNarrows };
  if (!approvers && !escalate) return question;
  const escalation = escalate && {
    afterMs: durationMs(escalate.after) ?? 0,
    to: ownersNamed(inquiry.policy, escalate.to),
  };
  const needing = (owners: readonly string[]): Approvers => ({
    rule: name,
    owners,
    ...(!approvers && { admins: true }),
    quorum,
    ...(escalation && { escalation }),
  });
  if (typeof approvers !== "function")
    return { ...question, approvers: [needing(ownersNamed(inquiry.policy, approvers ?? []))] };
  // Each reading that the rule matches may have approvers of its own.
  const inputs = subjects.filter(
    ({ rules, input }) => rules.includes(rule) && matching([rule], input, []).length > 0,
  );
  return {
    ...question,
    approvers: inputs.map(({ input }) => needing(ownersBy(name, approvers, input, inquiry))),
  };
}

/** @throws RuleFault */
function ownersBy(
  rule: string,
  approvers: (input: RuleInput) => unknown,
  input: RuleInput,
  inquiry: Inquiry,
): string[] {
  const owners = ownersNamed(
    inquiry.policy,
    listOf(consult({ kind: "rule", name: rule }, approvers, input, NAMES)),
  );
  const signed = inquiry.signedOwners;
  const stranger = signed && owners.find((owner) => !Object.hasOwn(signed, owner));
  if (stranger)
    throw new RuleFault("rule", rule, `its approver "${stranger}" is not among the signed owners.`);
  return owners;
}

function denialsAmong(matched: Matches): Reason[] {
  return [...matched]
    .filter(([{ action }]) => action === "deny")
    .map(([rule, reading]) => reasonOf(rule, "does not allow this", reading));
}

function reasonOf({ name, message }: Rule, does: string, reading?: Effect): Reason {
  const on = reading?.targets.length ? ` on ${reading.targets.join(" and ")}` : "";
  const why = reading ? ` The call also amounts to ${reading.type}${on}.` : "";
  return { code: "rule", name, message: (message ?? `The rule "${name}" ${does}.`) + why };
}

/** A target that cannot be read blocks the call for now. A `deny` rule that needs no state still blocks it for good. */
function denyWithoutState(subjects: readonly Subject[], readError: string): Finding {
  const matched: Matches = new Map();
  for (const { rules, input, reading } of subjects) {
    const blind = Object.defineProperty({ ...input }, "before", {
      get() {
        throw new Error(readError);
      },
    });
    for (const rule of matching(rules, blind, [])) if (!matched.has(rule)) matched.set(rule, reading);
  }
  return { block: reject(...denialsAmong(matched)) };
}
