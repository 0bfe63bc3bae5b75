import {
  type Approval,
  type ApprovalRequest,
  type AttemptRecord,
  type Authority,
  type CallRecord,
  digestOf,
  effectsOf,
  type Grant,
  heldBy,
  matchesType,
  meets,
  type Reason,
  stillLasts,
} from "@sprag/core";
import type { Question } from "./checks/check.js";
import type { Facts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";
import { partsNamed } from "./facts/parts.js";

const DENIALS_BEFORE_SILENCE = 2;

/** How many different owners must approve a call. */
export function quorumOf(questions: readonly Question[]): number {
  return questions.reduce((most, { quorum = 1 }) => Math.max(most, quorum), 1);
}

/** The attempts that an owner must be shown. */
export function attemptsIn(questions: readonly Question[]): AttemptRecord[] {
  return [...new Map(questions.flatMap(({ about }) => (about ? [[about.id, about] as const] : []))).values()];
}

/**
 * Names exactly what an owner is asked. It covers the attempts that the owner is shown too, so that an answer
 * given before one of them is no answer to the question after it.
 */
export function requestDigest(
  { call, outlook }: Pick<Inquiry, "call" | "outlook">,
  earlier: ApprovalRequest["earlier"],
): string {
  const { scope, mission, actor, tool, server, args, effect, parts, obligation } = call;
  const shown = earlier.map(({ attemptId }) => attemptId).sort();
  return digestOf({
    scope,
    mission,
    actor,
    tool,
    server,
    args,
    effect,
    parts,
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
  const live = approvals.filter(({ at }) => stillLasts(now, at, approvalTtlMs));
  return [...new Map(live.map((approval) => [approval.owner, approval])).values()];
}

/** The approval of this very call. The quorum is what the policy demands now, which may be more than was asked for. */
export function answerFor(
  inquiry: Inquiry,
  { requests }: Facts,
  questions: readonly Question[],
): Authority | undefined {
  for (const request of requests) {
    const { id, status, digest } = request;
    const owners = liveApprovals(request, inquiry.input.now).map(({ owner }) => owner);
    const owner = owners.at(-1);
    const enough = status === "approved" && owners.length >= Math.max(quorumOf(questions), request.quorum);
    if (enough && owner !== undefined && asksAbout(request, inquiry, attemptsIn(questions)))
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

/**
 * The place in history that a grant must be newer than to answer some questions, or `undefined` if none can. A grant
 * is one owner's word, so it never makes a quorum.
 */
export function grantMustFollow(questions: readonly Question[]): number | undefined {
  if (questions.length === 0 || quorumOf(questions) > 1 || questions.some(({ answerOnly }) => answerOnly))
    return undefined;
  return questions.reduce((latest, { since = 0 }) => Math.max(latest, since), 0);
}

/** The call as a grant must cover it. One use of a grant is for one effect, so none answers for several parts. */
export function callToGrant(call: CallRecord, reasons: readonly Reason[]): CallRecord | undefined {
  const [effect] = partsNamed(call, reasons);
  if (!effect) return call;
  const asked = new Set(reasons.flatMap(({ part }) => part?.fingerprint ?? []));
  const isAlone = call.parts?.filter(({ fingerprint }) => asked.has(fingerprint)).length === 1;
  return isAlone ? { ...call, effect } : undefined;
}

export function grantFor(
  { call }: Inquiry,
  { grant }: Facts,
  questions: readonly Question[],
): Authority | undefined {
  const answers =
    grant &&
    grant.seq > (grantMustFollow(questions) ?? Number.POSITIVE_INFINITY) &&
    // A grant that was found for a part must also cover the call, if that needs an owner itself.
    (!call.parts || questions.every(({ reason }) => reason.part) || grantCovers(grant, call));
  return answers ? { kind: "grant", grantId: grant.id, owner: grant.owner } : undefined;
}

/** Why the authority that an attempt was claimed with does not answer today's questions, if it does not. */
export function whyClaimFallsShort(
  { claim: { authority }, fence }: AttemptRecord,
  { claimedAuthority }: Facts,
  questions: readonly Question[],
): string | undefined {
  if (questions.length === 0) return undefined;
  if (claimedAuthority === "unsigned") return "no owner's signature stands behind it";
  const byOwner =
    authority.kind === "answer" || (authority.kind === "grant" && claimedAuthority === "stands");
  if (!byOwner || questions.some(({ since = 0 }) => since > fence)) return "it now needs an owner";
  const quorum = quorumOf(questions);
  const owners = authority.kind === "answer" ? (authority.owners?.length ?? 1) : 1;
  return owners < quorum ? `it now needs ${quorum} owners` : undefined;
}

/** Once an owner has said no twice about one target in a mission, the owner is not asked about it again. */
export function wearingDown({ call }: Inquiry, { denials, requests }: Facts): Reason | undefined {
  if (requests.some(({ status }) => status === "pending")) return undefined;
  for (const target of heldBy(call).targets) {
    const standing = denials.filter(
      (denial) =>
        denial.mission === call.mission && effectsOf(denial).some(({ targets }) => targets.includes(target)),
    );
    const latest = standing.at(-1);
    if (latest && new Set(standing.map(({ requestId }) => requestId)).size >= DENIALS_BEFORE_SILENCE) {
      const message = `An owner has denied two requests on ${target} in this mission, so no more are taken. The last reason: ${latest.reason}`;
      return { code: "denied", denialId: latest.id, message };
    }
  }
  return undefined;
}
