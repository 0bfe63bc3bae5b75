import {
  type ApprovalRequest,
  type Approvers,
  type AttemptRecord,
  type Authority,
  type CallRecord,
  digestOf,
  effectsOf,
  type Grant,
  heldBy,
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
import { keyOfAsked } from "./facts/denial-index.js";
import type { Facts } from "./facts/facts.js";
import type { Inquiry } from "./facts/inquiry.js";
import { partsNamed } from "./facts/parts.js";

const DENIALS_BEFORE_SILENCE = 2;

/** The attempts that an owner must be shown. */
export function attemptsIn(questions: readonly Question[]): AttemptRecord[] {
  return [...new Map(questions.flatMap(({ about }) => (about ? [[about.id, about] as const] : []))).values()];
}

/**
 * Names exactly what an owner is asked. It covers the attempts that the owner is shown too, so that an answer
 * given before one of them is no answer to the question after it. An amendment names an effect, and no wording.
 */
export function requestDigest(
  asked: CallRecord & Outlook & Pick<ApprovalRequest, "earlier" | "amends">,
): string {
  const {
    scope,
    mission,
    actor,
    tool,
    server,
    args,
    effect,
    parts,
    obligation,
    expected,
    description,
    amends,
  } = asked;
  const shown = asked.earlier.map(({ attemptId }) => attemptId).sort();
  const always = { scope, mission, server, effect, description, shown };
  return digestOf(
    amends ? { ...always, amends } : { ...always, actor, tool, args, parts, obligation, expected },
  );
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
  /** The params that it must constrain. */
  readonly params: readonly string[];
}

/** The call as a grant must cover it. One use of a grant is for one effect, so none answers for several parts. */
export function callToGrant(call: CallRecord, reasons: readonly Reason[]): CallRecord | undefined {
  const [effect] = partsNamed(call, reasons);
  if (!effect) return call;
  const asked = new Set(reasons.flatMap(({ part }) => part?.fingerprint ?? []));
  const isAlone = call.parts?.filter(({ fingerprint }) => asked.has(fingerprint)).length === 1;
  return isAlone ? { ...call, effect } : undefined;
}

/** A grant is one owner's word, so it never makes a quorum. It must cover `call`. */
export function grantWanted(
  inquiry: Inquiry,
  questions: readonly Question[],
): (WantedGrant & { readonly call: CallRecord }) | undefined {
  if (questions.length === 0 || quorumOf(questions) > 1 || questions.some(({ answerOnly }) => answerOnly))
    return undefined;
  const after = questions.reduce((latest, { since = 0 }) => Math.max(latest, since), 0);
  const call = callToGrant(
    inquiry.call,
    questions.map(({ reason }) => reason),
  );
  const params = questions.flatMap((question) => question.params ?? []);
  return call && { after, approvers: approversFor(questions), admins: inquiry.policy.admins, params, call };
}

/** An escalation begins with a request, so it gives nobody's grant any weight. */
export function isWantedGrant(
  { seq, owner, where = {} }: Pick<Grant, "seq" | "owner" | "where">,
  { after, approvers, admins, params }: WantedGrant,
): boolean {
  const isConstrained = (param: string) =>
    Object.keys(where).some((name) => `${param}.`.startsWith(`${name}.`));
  return (
    seq > after &&
    params.every(isConstrained) &&
    approvers.every((needed) => isAmong(needed, owner, Number.NEGATIVE_INFINITY, admins))
  );
}

export function grantFor(
  inquiry: Inquiry,
  { grant }: Facts,
  questions: readonly Question[],
): Authority | undefined {
  const wanted = grant && grantWanted(inquiry, questions);
  if (!wanted || !isWantedGrant(grant, wanted)) return undefined;
  // A grant that was found for a part must also cover the call, if that needs an owner itself.
  const isForPart = wanted.call !== inquiry.call;
  const asksOfCall = questions.some(({ reason }) => !reason.part && reason.code !== "waiting");
  if (isForPart && asksOfCall && !grantCovers(grant, inquiry.call)) return undefined;
  return { kind: "grant", grantId: grant.id, owner: grant.owner };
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
export function wearingDown(
  { call }: Inquiry,
  { denials, erasedDenials, requests }: Facts,
): Reason | undefined {
  if (requests.some(({ status, amends }) => status === "pending" || amends)) return undefined;
  for (const target of heldBy(call).targets) {
    const readable = denials.filter(
      (denial) =>
        !denial.amendment &&
        denial.mission === call.mission &&
        effectsOf(denial).some(({ targets }) => targets.includes(target)),
    );
    const standing = [
      ...erasedDenials.filter((denial) => denial.has(keyOfAsked(call.mission, target))),
      ...readable,
    ];
    const latest = standing.at(-1);
    if (latest && new Set(standing.map(({ requestId }) => requestId)).size >= DENIALS_BEFORE_SILENCE) {
      const message = `An owner has denied two requests on ${target} in this mission, so no more are taken. The last reason: ${latest.reason}`;
      return { code: "denied", denialId: latest.id, message };
    }
  }
  return undefined;
}
