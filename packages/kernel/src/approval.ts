import {
  type Approval,
  type ApprovalRequest,
  type AttemptRecord,
  type Authority,
  type CallRecord,
  type Denial,
  digestOf,
  type Grant,
  matchesType,
  meets,
  type Reason,
} from "@sprag/core";
import { isNearMiss } from "./denials.js";
import type { Facts, Inquiry } from "./facts.js";

/** A reason to ask an owner. A grant answers it only if it was given after `since`, a place in history. */
export interface Question {
  readonly reason: Reason;
  readonly since: number;
}

/** No grant is late enough: only an answer to this very request will do. */
export const ANSWER_ONLY = Number.POSITIVE_INFINITY;

const DENIALS_BEFORE_SILENCE = 2;

/** What standing denials make an owner's business, although they do not cover it. */
export function nearMisses({ call: { effect } }: Inquiry, { denials }: Facts): Question[] {
  return denials.flatMap((denial): Question[] => {
    const near = isNearMiss(denial, effect);
    if (!near && !effect.opaque) return [];
    const message = near
      ? `An owner denied something close to this: ${denial.reason}`
      : `This tool's real effect cannot be known, and an owner has denied something in this mission: ${denial.reason}`;
    return [
      { reason: { code: near ? "near_miss" : "opaque", denialId: denial.id, message }, since: denial.seq },
    ];
  });
}

/** An opaque effect may be a way around what the policy blocked. */
export function waysAround({ standingBlocks }: Facts): Question[] {
  return standingBlocks.map(({ seq, reason, name }) => {
    const cause =
      reason === "rule" ? `the rule "${name}" has blocked a call` : `a step still lacks the state "${name}"`;
    const message = `This tool's real effect cannot be known, and in this mission ${cause}.`;
    return { reason: { code: "opaque", name, message }, since: seq };
  });
}

export function unresolvedNearby({ unresolved }: Facts): Question[] {
  return unresolved.map(({ id, claim }) => {
    const message = `Whether the earlier ${claim.effect.type} (${id}) happened is not known, and this acts on the same thing.`;
    return { reason: { code: "unresolved", attemptId: id, message }, since: ANSWER_ONLY };
  });
}

/**
 * Names exactly what an owner is asked. It covers the attempts that the owner is shown too, so that an answer
 * given before one of them is no answer to the question after it.
 */
export function requestDigest(
  { call, outlook }: Pick<Inquiry, "call" | "outlook">,
  earlier: ApprovalRequest["earlier"],
): string {
  const { scope, mission, actor, tool, args, effect, obligation } = call;
  const shown = earlier.map(({ attemptId }) => attemptId).sort();
  return digestOf({
    scope,
    mission,
    actor,
    tool,
    args,
    effect,
    obligation,
    expected: outlook.expected,
    shown,
  });
}

/** Whether a request asks about this very call, and showed its owner every attempt that bears on it. */
export function asksAbout(
  request: ApprovalRequest,
  inquiry: Inquiry,
  related: readonly AttemptRecord[],
): boolean {
  return (
    related.every(({ id }) => request.earlier.some(({ attemptId }) => attemptId === id)) &&
    request.digest === requestDigest(inquiry, request.earlier)
  );
}

/** A request's approvals that have not expired, one for each owner. */
export function liveApprovals({ approvals, approvalTtlMs }: ApprovalRequest, now: number): Approval[] {
  const live = approvals.filter(({ at }) => now < at + approvalTtlMs);
  return [...new Map(live.map((approval) => [approval.owner, approval])).values()];
}

/** `quorum` is what the policy demands now, which may be more than when the request was made. */
export function answerFor(
  inquiry: Inquiry,
  facts: Facts,
  related: readonly AttemptRecord[],
  quorum: number,
): Authority | undefined {
  for (const request of facts.requests) {
    const { id, status, digest } = request;
    const owners = liveApprovals(request, facts.now).map(({ owner }) => owner);
    const owner = owners.at(-1);
    const enough = status === "approved" && owners.length >= Math.max(quorum, request.quorum);
    if (enough && owner !== undefined && asksAbout(request, inquiry, related))
      return { kind: "answer", requestId: id, owner, ...(owners.length > 1 && { owners }), digest };
  }
  return undefined;
}

export function grantCovers({ mission, effect, where }: Grant, call: CallRecord): boolean {
  return (
    (mission === undefined || mission === call.mission) &&
    effect.some((pattern) => matchesType(pattern, call.effect.type)) &&
    (where === undefined || meets(call.effect.params, where, "surely"))
  );
}

export function grantFor(
  { call }: Inquiry,
  { grants }: Facts,
  questions: readonly Question[],
): Authority | undefined {
  const fits = (grant: Grant) =>
    grant.uses < grant.maxUses &&
    questions.every(({ since }) => grant.seq > since) &&
    grantCovers(grant, call);
  const grant = grants.find(fits);
  return grant && { kind: "grant", grantId: grant.id, owner: grant.owner };
}

/** Once an owner has said no twice about one target in a mission, the owner is not asked about it again. */
export function wearingDown({ call }: Inquiry, { denials }: Facts): Reason | undefined {
  for (const target of call.effect.targets) {
    const standing = denials.filter(
      (denial) => denial.mission === call.mission && denial.effect.targets.includes(target),
    );
    const latest = standing.at(-1);
    if (latest && new Set(standing.map(({ requestId }) => requestId)).size >= DENIALS_BEFORE_SILENCE) {
      const message = `An owner has denied two requests on ${target} in this mission, so no more are taken. The last reason: ${latest.reason}`;
      return { code: "denied", denialId: latest.id, message };
    }
  }
  return undefined;
}

export function deniedBy({ id, owner, reason }: Denial): Reason {
  return { code: "denied", denialId: id, message: `${owner} denied this: ${reason}` };
}
