import { type Approvers, durationMs, type Effect, listOf, type Reason } from "@sprag/core";
import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import { reject } from "../facts/refusal.js";
import { BOOLEAN, consult, eachOrFault, NAMES, RuleFault } from "../policy/consult.js";
import { ownersNamed } from "../policy/groups.js";
import { pastIn, ruleInput } from "../policy/rule-input.js";
import type { Rule, RuleInput } from "../policy/types.js";
import type { Check, Finding, Question } from "./check.js";

/**
 * `deny` beats `ask`, and `ask` beats `allow`. Every rule is evaluated, so that their order never matters and a broken
 * one is never skipped. A passed read meets only the `deny` rules. The strictest verdict on any part or reading of a call wins.
 */
export const rules: Check<never> = {
  appliesTo: ["new", "resend", "read"],
  byPolicy: true,

  judge(inquiry, facts, mode) {
    const { policy, local, readError } = inquiry;
    const subjects = withParts(inquiry).flatMap((each) => subjectsOf(each, mode.is === "read"));
    if (readError !== undefined) return denyWithoutState(subjects, readError);

    const faults: Reason[] = [];
    const matched: Match[] = [];
    const unmatched: Subject[] = [];
    for (const subject of subjects) {
      const found = matching(subject.rules, subject.input, faults);
      for (const rule of found) matched.push({ rule, subject });
      if (subject.needsAllowing && found.every(({ onlyNarrows }) => onlyNarrows)) unmatched.push(subject);
      // One reading's faults say what is wrong. A folder's would say it thousands of times.
      if (faults.length > 0) break;
    }
    const asking = firstOfEachPart(matched, "ask");
    const questions = eachOrFault(asking, faults, (match) => [questionOf(match, inquiry, subjects)]);
    const refusals = [...denialsAmong(matched), ...faults];
    const fallback = unmatched.length > 0 ? (local?.byDefault ?? policy.default) : "allow";
    if (refusals.length === 0 && fallback === "deny") refusals.push(naming(NOT_ALLOWED, unmatched[0]?.part));
    const block = reject(...refusals, ...facts.faults);
    if (block) return { block };

    // The default asks about each part that no rule has asked about, so that a denial covers that part too.
    const left = new Set(fallback === "ask" ? unmatched.map(({ part }) => part) : []);
    // A rule's own approvers do not answer for the default.
    for (const [index, { subject }] of asking.entries())
      if (!questions[index]?.approvers) left.delete(subject.part);
    questions.push(...[...left].map((part) => ({ reason: naming(BY_DEFAULT, part) })));
    if (questions.length > 0) return { ask: questions };
    const first = matched[0]?.rule;
    return { allow: first ? { kind: "rule", name: first.name } : { kind: "default" } };
  },
};

const NOT_ALLOWED: Reason = { code: "rule", name: "default", message: "No rule allows this." };
const BY_DEFAULT: Reason = { code: "default", message: "No rule allows this, so an owner decides." };

/** One reading of a call or of a part, and the rules that it meets. */
interface Subject {
  readonly rules: readonly Rule[];
  readonly input: RuleInput;
  /** The policy's default applies if no rule matches. */
  readonly needsAllowing: boolean;
  readonly part?: Effect;
  /** Absent for the call or the part itself. */
  readonly reading?: Effect;
}

interface Match {
  readonly rule: Rule;
  readonly subject: Subject;
}

function subjectsOf({ policy, call, input, part, readings = [] }: Inquiry, isPassed: boolean): Subject[] {
  const subject = (type: string, own: RuleInput, isRead = false): Subject => {
    const all = policy.for(type).rules;
    const needsAllowing = !isPassed && !isRead;
    const stops = ({ action }: Rule) => action === "deny" || (action === "ask" && !isPassed);
    return { rules: needsAllowing ? all : all.filter(stops), input: own, needsAllowing, part };
  };
  const { facts, now } = input;
  const past = pastIn(input);
  return [
    subject(call.effect.type, input),
    ...readings.map(({ effect, params = effect.params, isRead }) => {
      const own = ruleInput(
        { ...call, effect },
        { params, before: isRead ? null : input.before, facts, now },
        past,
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

/** For each rule with this action, its first match on the call and on each part. */
function firstOfEachPart(matched: readonly Match[], action: Rule["action"]): Match[] {
  const seen = new Set<string>();
  return matched.filter(({ rule, subject }) => {
    const key = `${subject.part?.fingerprint} ${rule.name}`;
    return rule.action === action && !seen.has(key) && seen.add(key);
  });
}

/** @throws RuleFault */
function questionOf(match: Match, inquiry: Inquiry, subjects: readonly Subject[]): Question {
  const { rule, subject } = match;
  const { name, quorum = 1, approvers, escalate, onlyNarrows } = rule;
  const reason = reasonOf(match, "asks for an owner's approval");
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
    ({ rules, input, part }) =>
      part === subject.part && rules.includes(rule) && matching([rule], input, []).length > 0,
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

function denialsAmong(matched: readonly Match[]): Reason[] {
  return firstOfEachPart(matched, "deny").map((match) => reasonOf(match, "does not allow this"));
}

function reasonOf({ rule: { name, message }, subject: { part, reading } }: Match, does: string): Reason {
  return naming({ code: "rule", name, message: message ?? `The rule "${name}" ${does}.` }, part, reading);
}

/** A target that cannot be read blocks the call for now. A `deny` rule that needs no state still blocks it for good. */
function denyWithoutState(subjects: readonly Subject[], readError: string): Finding {
  const matched = subjects.flatMap((subject) => {
    const blind = Object.defineProperty({ ...subject.input }, "before", {
      get() {
        throw new Error(readError);
      },
    });
    return matching(subject.rules, blind, []).map((rule) => ({ rule, subject }));
  });
  return { block: reject(...denialsAmong(matched)) };
}
