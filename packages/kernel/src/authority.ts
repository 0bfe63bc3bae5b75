import {
  type ApprovalRequest,
  type Approvers,
  type AttemptRecord,
  type Authority,
  type CallRecord,
  digestOf,
  type Grant,
  liveApprovals,
  matchesType,
  meets,
  type Outlook,
  type Reason,
} from "@sprag/core";
import {
  type Admins,
  approversFor,
  approversOf,
  isAmong,
  missingApprovals,
  quorumOf,
} from "./checks/approvers.js";
import type { Question } from "./checks/check.js";
import type { Facts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";

const DENIALS_BEFORE_SILENCE = 2;

/** The attempts that an owner must be shown. */
export function attemptsIn(questions: readonly Question[]): AttemptRecord[] {
  return questions.flatMap(({ about }) => about ?? []);
}

/**
 * Names exactly what an owner is asked. It covers the attempts that the owner is shown too, so that an answer
 * given before one of them is no answer to the question after it. An amendment names an effect, and no wording.
 */
export function requestDigest(
  asked: CallRecord & Outlook & Pick<ApprovalRequest, "earlier" | "amends">,
): string {
  const { scope, mission, actor, tool, server, args, effect, obligation, expected, description, amends } =
    asked;
  const shown = asked.earlier.map(({ attemptId }) => attemptId).sort();
  const always = { scope, mission, server, effect, description, shown };
  return digestOf(amends ? { ...always, amends } : { ...always, actor, tool, args, obligation, expected });
}

/** Whether a request asks about this very call, and showed its owner every attempt that bears on it. */
export function asksAbout(
  request: ApprovalRequest,
  { call, outlook }: Inquiry,
  related: readonly AttemptRecord[],
): boolean {
  const { earlier, amends } = request;
  if (!related.every(({ id }) => earlier.some(({ attemptId }) => attemptId === id))) return false;
  if (amends) return request.server === call.server;
  // An owner who was shown no sentence approved the same call, whatever a later definition says of it.
  const description = request.description === undefined ? undefined : outlook.description;
  return request.digest === requestDigest({ ...call, ...outlook, description, earlier });
}

/** The approval of this very call. It must satisfy today's policy too, which may ask more than the request did. */
export function answerFor(
  inquiry: Inquiry,
  { requests }: Facts,
  questions: readonly Question[],
): Authority | undefined {
  for (const request of requests) {
    const { id, status, digest, requestedAt } = request;
    const approvals = liveApprovals(request, inquiry.input.now);
    const owners = approvals.map(({ owner }) => owner);
    const owner = owners.at(-1);
    const needed = [...approversOf(request), ...approversFor(questions)];
    const enough =
      status === "approved" && missingApprovals(needed, approvals, requestedAt, inquiry.policy.admins) === 0;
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

/** What a grant must be to answer some questions. */
export interface WantedGrant {
  /** The place in history that it must be newer than. */
  readonly after: number;
  readonly approvers: readonly Approvers[];
  readonly admins: Admins;
}

/** A grant is one owner's word, so it never makes a quorum. */
export function grantWanted({ policy }: Inquiry, questions: readonly Question[]): WantedGrant | undefined {
  if (questions.length === 0 || quorumOf(questions) > 1 || questions.some(({ answerOnly }) => answerOnly))
    return undefined;
  const after = questions.reduce((latest, { since = 0 }) => Math.max(latest, since), 0);
  return { after, approvers: approversFor(questions), admins: policy.admins };
}

/** An escalation begins with a request, so it gives nobody's grant any weight. */
export function isWantedGrant({ seq, owner }: Grant, { after, approvers, admins }: WantedGrant): boolean {
  return seq > after && approvers.every((needed) => isAmong(needed, owner, Number.NEGATIVE_INFINITY, admins));
}

export function grantFor({ grant }: Facts, wanted: WantedGrant | undefined): Authority | undefined {
  return grant && wanted && isWantedGrant(grant, wanted)
    ? { kind: "grant", grantId: grant.id, owner: grant.owner }
    : undefined;
}

/** Why the authority that an attempt was claimed with does not answer today's questions, if it does not. */
export function whyClaimFallsShort(
  { policy }: Inquiry,
  { claim: { authority }, fence }: AttemptRecord,
  { claimedAuthority }: Facts,
  questions: readonly Question[],
): string | undefined {
  if (questions.length === 0) return undefined;
  if (claimedAuthority === "unsigned") return "no owner's signature stands behind it";
  const byOwner =
    authority.kind === "answer" || (authority.kind === "grant" && claimedAuthority === "stands");
  if (!byOwner || questions.some(({ since = 0 }) => since > fence)) return "it now needs an owner";
  const owners = (authority.kind === "answer" && authority.owners) || [authority.owner];
  const approvals = owners.map((owner) => ({ owner, at: Number.POSITIVE_INFINITY }));
  if (missingApprovals(approversFor(questions), approvals, 0, policy.admins) === 0) return undefined;
  const quorum = quorumOf(questions);
  return owners.length < quorum ? `it now needs ${quorum} owners` : "it now needs other approvers";
}

/** Once an owner has said no twice about one target in a mission, the owner is not asked about it again. */
export function wearingDown({ call }: Inquiry, { denials, requests }: Facts): Reason | undefined {
  if (requests.some(({ status, amends }) => status === "pending" || amends)) return undefined;
  for (const target of call.effect.targets) {
    const standing = denials.filter(
      (denial) =>
        !denial.amendment && denial.mission === call.mission && denial.effect.targets.includes(target),
    );
    const latest = standing.at(-1);
    if (latest && new Set(standing.map(({ requestId }) => requestId)).size >= DENIALS_BEFORE_SILENCE) {
      const message = `An owner has denied two requests on ${target} in this mission, so no more are taken. The last reason: ${latest.reason}`;
      return { code: "denied", denialId: latest.id, message };
    }
  }
  return undefined;
}
