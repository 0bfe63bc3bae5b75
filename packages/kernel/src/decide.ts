import type { Approvers, AttemptRecord, Authority, Holdings, Keyed, Reason } from "@sprag/core";
import {
  answerFor,
  attemptsIn,
  grantFor,
  grantWanted,
  wearingDown,
  whyClaimFallsShort,
} from "./authority.js";
import { allowance } from "./checks/allowance.js";
import { amendments } from "./checks/amendments.js";
import { approversFor, quorumOf } from "./checks/approvers.js";
import { attempts } from "./checks/attempts.js";
import { breakers } from "./checks/breakers.js";
import type { Check, Finding, Mode, Question } from "./checks/check.js";
import { declines } from "./checks/declines.js";
import { denials } from "./checks/denials.js";
import { deploys } from "./checks/deploys.js";
import { erasedDenials } from "./checks/erased-denials.js";
import { limits } from "./checks/limits.js";
import { local } from "./checks/local.js";
import { mission } from "./checks/mission.js";
import { opaque } from "./checks/opaque.js";
import { origins } from "./checks/origins.js";
import { ownFiles } from "./checks/own-files.js";
import { repeatedParts } from "./checks/repeated-parts.js";
import { resend } from "./checks/resend.js";
import { rules } from "./checks/rules.js";
import { steps } from "./checks/steps.js";
import { expectation, readable } from "./checks/target.js";
import { versions } from "./checks/versions.js";
import { waiting } from "./checks/waiting.js";
import type { Facts, Needs, PriorAttempts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";
import type { Refusal } from "./facts/refusal.js";
import { hostFor } from "./host-prompt.js";
import { attemptToResend, identify } from "./identity.js";

/** Every check, in order. The first to block has the last word, so no owner is asked about what is blocked anyway. */
const CHECKS: readonly Check<never>[] = [
  resend,
  versions,
  mission,
  denials,
  erasedDenials,
  declines,
  rules,
  ownFiles,
  origins,
  readable,
  steps,
  breakers,
  limits,
  opaque,
  expectation,
  allowance,
  attempts,
  repeatedParts,
  deploys,
  local,
  amendments,
  waiting,
];

export type Verdict = Ruling & {
  /** Such a grant would change it. If there is one, decide again with it. */
  readonly wantedGrant?: ReturnType<typeof grantWanted>;
};

type Ruling =
  /** `missing` are the instances of the states that it lacks. */
  | ({ readonly action: "block"; readonly missing?: readonly Keyed[] } & Refusal)
  /** `related` are the attempts that the owner must be shown. */
  | {
      readonly action: "ask";
      readonly reasons: readonly Reason[];
      readonly related: readonly AttemptRecord[];
      readonly quorum: number;
      readonly approvers: readonly Approvers[];
      readonly expiresMs: number;
    }
  | {
      readonly action: "run";
      readonly authority: Authority;
      readonly holdings: Holdings;
      readonly wouldHaveStopped: readonly Reason[];
      /** In observe mode: the block that enforcing would have given. */
      readonly observed?: Refusal;
    }
  /** The operation is known, or with `inDoubt` it may be. `note` says why an idempotent one is not sent again. */
  | {
      readonly action: "replay";
      readonly attempt: AttemptRecord;
      readonly inDoubt?: boolean;
      readonly note?: string;
    }
  | { readonly action: "resend"; readonly attempt: AttemptRecord }
  /** `wouldHaveStopped` is set in observe mode, for a read that enforcing would have blocked. */
  | { readonly action: "pass"; readonly wouldHaveStopped?: readonly Reason[] };

/** What must be loaded before a call is decided, and the policy's functions that failed while that was worked out. */
export function needsOf(inquiry: Inquiry, prior: PriorAttempts): { needs: Partial<Needs>; faults: Reason[] } {
  const faults: Reason[] = [];
  const { isRead } = inquiry;
  // Authority is sought for all but a read. Whether a call is new or a resend shows only from the facts.
  const needs = isRead ? {} : { requests: true as const, claimedAuthority: attemptToResend(inquiry, prior) };
  if (inquiry.ask === "host" && !isRead) Object.assign(needs, { signedOwners: true });
  for (const check of CHECKS) {
    if (check.appliesTo.some((mode) => (mode === "read") === Boolean(isRead)))
      Object.assign(needs, check.needs?.(inquiry, faults));
  }
  return { needs, faults };
}

/** Decides one valid call. It is pure: `facts` must hold what `needsOf` asked for, and the time is in the inquiry. */
export function decide(inquiry: Inquiry, facts: Facts): Verdict {
  const identity = identify(inquiry, facts);
  if (identity.is === "conflict") return { action: "block", decision: "REJECT", reasons: [identity.reason] };
  if (identity.is === "replay")
    return { action: "replay", attempt: identity.attempt, inDoubt: identity.inDoubt };
  if (inquiry.local?.withheld !== undefined)
    return { action: "run", authority: { kind: "none" }, holdings: {}, wouldHaveStopped: [] };

  const found = runChecks(inquiry, facts, identity);
  if (identity.is === "resend") return resendOrReplay(inquiry, facts, found, identity.attempt);
  if (found.block) return { action: "block", missing: found.missing, ...found.block };
  if (identity.is !== "read") return seekAuthority(inquiry, facts, found);
  return found.observed ? { action: "pass", wouldHaveStopped: found.observed.reasons } : { action: "pass" };
}

/** What all the checks have made of a call. */
interface Findings extends Pick<Finding, "block" | "missing" | "allow"> {
  /** In observe mode: the block that enforcing would have given. */
  observed?: Refusal;
  readonly policyAsks: Question[];
  readonly ledgerAsks: Question[];
  readonly holdings: Holdings;
}

function runChecks(inquiry: Inquiry, facts: Facts, mode: Mode): Findings {
  const found: { -readonly [Key in keyof Findings]: Findings[Key] } = {
    policyAsks: [],
    ledgerAsks: [],
    holdings: {},
  };
  for (const { appliesTo, byPolicy, judge } of CHECKS) {
    const finding = appliesTo.includes(mode.is) ? judge(inquiry, facts, mode) : undefined;
    if (!finding) continue;
    const { block, missing, ask = [], hold, allow } = finding;
    if (block && !(byPolicy && inquiry.policy.observe)) return { ...found, block, missing };
    found.observed ??= block;
    found.allow ??= allow;
    (byPolicy ? found.policyAsks : found.ledgerAsks).push(...ask);
    Object.assign(found.holdings, hold);
  }
  return found;
}

/** Nothing blocks a new call. It runs on an owner's answer, a grant, a rule or its host's prompt, in that order, or it waits. */
function seekAuthority(inquiry: Inquiry, facts: Facts, found: Findings): Verdict {
  const { policyAsks, ledgerAsks, observed, allow, holdings } = found;
  const questions = [...policyAsks, ...ledgerAsks];
  const wantedGrant = grantWanted(inquiry, questions);
  const authority =
    answerFor(inquiry, facts, questions) ??
    grantFor(inquiry, facts, questions) ??
    (questions.length === 0 && !observed ? allow : undefined);
  if (authority)
    return { action: "run", authority, holdings, observed, wouldHaveStopped: observed?.reasons ?? [] };
  if (inquiry.policy.observe && ledgerAsks.length === 0) {
    const wouldHaveStopped = observed?.reasons ?? reasonsOf(policyAsks);
    return {
      action: "run",
      authority: { kind: "observe" },
      holdings,
      observed,
      wouldHaveStopped,
      wantedGrant,
    };
  }
  const enough = wearingDown(inquiry, facts);
  if (enough) return { action: "block", decision: "REJECT", reasons: [enough], wantedGrant };
  const host = hostFor(inquiry, facts, questions);
  if (host) return { action: "run", authority: host, holdings, wouldHaveStopped: [], wantedGrant };
  const approvers = approversFor(questions);
  return {
    action: "ask",
    reasons: reasonsOf(questions),
    related: attemptsIn(questions),
    quorum: quorumOf(approvers),
    approvers,
    expiresMs: expiryOf(inquiry, questions),
    wantedGrant,
  };
}

/** A request waits for as long as the least patient of its rules. */
function expiryOf({ policy }: Inquiry, questions: readonly Question[]): number {
  const byRules = questions.filter(({ reason }) => reason.code === "rule");
  if (byRules.length === 0) return policy.requestTtlMs;
  return Math.min(...byRules.map(({ expiresMs = policy.requestTtlMs }) => expiresMs));
}

/** That a call is waiting already is worth saying only where it is the one reason left. */
function reasonsOf(questions: readonly Question[]): Reason[] {
  return questions
    .map(({ reason }) => reason)
    .filter(({ code }) => code !== "waiting" || questions.length === 1);
}

/** A resend asks no owner and records no block. What stands in its way leaves the attempt `unknown`, with a note. */
function resendOrReplay(inquiry: Inquiry, facts: Facts, found: Findings, attempt: AttemptRecord): Verdict {
  const questions = inquiry.policy.observe ? found.ledgerAsks : [...found.policyAsks, ...found.ledgerAsks];
  const cause = found.block ? causeOf(found.block) : whyClaimFallsShort(inquiry, attempt, facts, questions);
  if (cause === undefined) return { action: "resend", attempt };
  const details = (found.block?.reasons ?? reasonsOf(questions)).map(({ message }) => message).join(" ");
  return { action: "replay", attempt, note: `It was not sent again, because ${cause}. ${details}` };
}

function causeOf({ reasons: [first] }: Refusal): string {
  if (first?.code === "denied") return "an owner has denied it";
  return first?.code === "rule" ? "the policy no longer allows it" : "a check stands in the way";
}

/** The verdict on a call for which no check needs a fact, as with a passed read. For any other it gives nothing. */
export function decideWithoutLedger(inquiry: Inquiry): Verdict | undefined {
  const prior = { unresolved: [] };
  const { needs, faults } = needsOf(inquiry, prior);
  const needsNothing = Object.values(needs).every((need) => need === undefined);
  return needsNothing ? decide(inquiry, { prior, faults } as unknown as Facts) : undefined;
}
