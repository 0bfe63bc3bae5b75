import type { AttemptRecord, Authority, Basis, Holdings, Reason } from "@sprag/core";
import {
  ANSWER_ONLY,
  answerFor,
  deniedBy,
  grantFor,
  nearMisses,
  type Question,
  unresolvedNearby,
  waysAround,
  wearingDown,
} from "./approval.js";
import { checkBreakers } from "./breakers.js";
import { covers } from "./denials.js";
import type { Facts, Inquiry } from "./facts.js";
import { type Identity, identify } from "./identity.js";
import { checkLimits } from "./limits.js";
import type { CompiledPolicy } from "./policy/compile.js";
import { type Refusal, reject, replan } from "./refusal.js";
import { barToResending } from "./resend.js";
import { applyRules, type RuleVerdict } from "./rules.js";
import { checkPreconditions, stateHoldings } from "./runbook.js";

export type Verdict =
  | ({ readonly action: "block" } & Refusal)
  /** The operation is known. `note` says why an idempotent one is not sent again. */
  | { readonly action: "replay"; readonly attempt: AttemptRecord; readonly note?: string }
  | { readonly action: "resend"; readonly attempt: AttemptRecord }
  /** `related` are the attempts that the owner must be shown. */
  | {
      readonly action: "ask";
      readonly reasons: readonly Reason[];
      readonly related: readonly AttemptRecord[];
      readonly quorum: number;
    }
  | {
      readonly action: "run";
      readonly authority: Authority;
      readonly holdings: Holdings;
      readonly wouldHaveStopped: readonly Reason[];
    };

/**
 * Decides one valid call. It is pure: every fact is given, the time included. The checks come in a fixed
 * order, so that no owner is asked about something that would be blocked anyway.
 */
export function decide(policy: CompiledPolicy, inquiry: Inquiry, facts: Facts): Verdict {
  const { effect } = inquiry.call;

  const identity = identify(inquiry, facts);
  if (identity.is === "same") return repeatOf(policy, inquiry, facts, identity.attempt);
  if (inquiry.withheld && identity.is !== "conflict")
    return { action: "run", authority: { kind: "none" }, holdings: {}, wouldHaveStopped: [] };
  const barred =
    (identity.is === "conflict" ? reject(identity.reason) : undefined) ??
    checkVersions(policy, inquiry, facts) ??
    checkMission(inquiry, facts) ??
    reject(...facts.denials.filter((denial) => covers(denial, effect)).map(deniedBy)) ??
    checkReadable(policy, inquiry);
  if (barred) return { action: "block", ...barred };

  const rules = applyRules(policy.for(effect.type).rules, inquiry.byDefault ?? policy.default, inquiry.input);
  const byPolicy =
    reject(...(rules.action === "deny" ? rules.reasons : []), ...facts.needs.faults) ??
    checkPreconditions(policy, facts.needs.states, facts.states) ??
    checkBreakers(facts.circuits, facts.now) ??
    checkLimits(facts.usage);
  const refusal =
    (policy.observe ? undefined : byPolicy) ??
    (inquiry.unworkable && reject(inquiry.unworkable)) ??
    inquiry.capacity;
  if (refusal) return { action: "block", ...refusal };

  return seekAuthority(policy, inquiry, facts, { identity, rules, byPolicy });
}

function repeatOf(policy: CompiledPolicy, inquiry: Inquiry, facts: Facts, attempt: AttemptRecord): Verdict {
  if (attempt.status !== "unknown" || inquiry.idempotentForMs === undefined)
    return { action: "replay", attempt };
  const bar = barToResending(policy, inquiry, facts, attempt);
  return bar
    ? { action: "replay", attempt, note: `It was not sent again, because ${bar}.` }
    : { action: "resend", attempt };
}

function checkVersions(policy: CompiledPolicy, { evaluatedAt }: Inquiry, facts: Facts): Refusal | undefined {
  if (facts.highestPolicyVersion > policy.version) {
    const message = `This worker has policy version ${policy.version}, and the ledger has seen ${facts.highestPolicyVersion}. Restart it with the current policy.`;
    return reject({ code: "stale", moved: ["policy"], message });
  }
  const names: readonly (keyof Basis)[] = ["portfolio", "capacity", "policy"];
  const moved = evaluatedAt ? names.filter((name) => evaluatedAt[name] !== facts.basis[name]) : [];
  if (moved.length === 0) return undefined;
  return replan({
    code: "stale",
    moved,
    message: `The ${moved.join(" and the ")} changed after this was evaluated. Evaluate it again.`,
  });
}

/** With no state to look at, nothing runs. A `deny` rule that needs none still gives its final word. */
function checkReadable(policy: CompiledPolicy, { call, input, unreadable }: Inquiry): Refusal | undefined {
  if (!unreadable) return undefined;
  const blind = Object.defineProperty({ ...input }, "before", {
    get() {
      throw new Error(unreadable.message);
    },
  });
  const rules = applyRules(policy.observe ? [] : policy.for(call.effect.type).rules, "allow", blind);
  return (
    reject(...(rules.action === "deny" ? rules.reasons.filter(({ code }) => code === "rule") : [])) ??
    replan(unreadable)
  );
}

function checkMission({ call }: Inquiry, { missionClosed }: Facts): Refusal | undefined {
  if (!missionClosed) return undefined;
  return reject({
    code: "closed",
    message: `The mission ${JSON.stringify(call.mission)} is closed. New work needs a new mission.`,
  });
}

/** Nothing blocks the call. It runs on an owner's answer, a rule or a grant, in that order, or it waits. */
function seekAuthority(
  policy: CompiledPolicy,
  inquiry: Inquiry,
  facts: Facts,
  { identity, rules, byPolicy }: { identity: Identity; rules: RuleVerdict; byPolicy: Refusal | undefined },
): Verdict {
  const quorum = rules.action === "ask" ? rules.quorum : 1;
  // A grant is one owner's word.
  const since = quorum > 1 ? ANSWER_ONLY : 0;
  const policyAsks: Question[] = [
    ...(rules.action === "ask" ? rules.reasons.map((reason) => ({ reason, since })) : []),
    ...waysAround(facts),
  ];
  const ledgerAsks: Question[] = [
    ...nearMisses(inquiry, facts),
    ...unresolvedNearby(facts),
    ...(identity.is === "repeat" ? [{ reason: identity.reason, since: ANSWER_ONLY }] : []),
    ...(inquiry.ownersOnly ? [{ reason: inquiry.ownersOnly, since: ANSWER_ONLY }] : []),
  ];
  const questions = [...policyAsks, ...ledgerAsks];
  const related = [...(identity.is === "repeat" ? [identity.attempt] : []), ...facts.unresolved];
  const run = (authority: Authority, wouldHaveStopped = byPolicy?.reasons ?? []): Verdict => ({
    action: "run",
    authority,
    wouldHaveStopped,
    holdings: holdingsOf(facts),
  });

  const authority =
    answerFor(inquiry, facts, related, quorum) ??
    (questions.length > 0 ? grantFor(inquiry, facts, questions) : undefined) ??
    (questions.length === 0 && rules.action === "allow" && !byPolicy ? rules.authority : undefined);
  if (authority) return run(authority);
  if (policy.observe && ledgerAsks.length === 0) {
    return run({ kind: "observe" }, byPolicy?.reasons ?? policyAsks.map(({ reason }) => reason));
  }

  const alreadyAsked = facts.requests.some(({ status }) => status === "pending");
  const enough = alreadyAsked ? undefined : wearingDown(inquiry, facts);
  if (enough) return { action: "block", decision: "REJECT", reasons: [enough] };
  return { action: "ask", reasons: questions.map(({ reason }) => reason), related, quorum };
}

function holdingsOf({ usage, circuits, needs, states }: Facts): Holdings {
  return {
    ...(usage.length > 0 && { limits: usage.map(({ name, key, amount }) => ({ name, key, amount })) }),
    ...(circuits.length > 0 && {
      breakers: circuits.map(({ name, key, refusals }) => ({ name, key, refusals })),
    }),
    ...stateHoldings(needs.states, states),
  };
}
