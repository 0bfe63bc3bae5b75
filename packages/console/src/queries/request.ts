import type { ApprovalRequest, Denial, Effect, Grant } from "@sprag/core";
import { grantIdOf, notFound, usableGrant } from "@sprag/firewall";
import { approversOf, callToGrant, isWantedGrant, keysToLookUp } from "@sprag/kernel";
import { denials, history, marks, requests, targets } from "@sprag/ledger";
import { obligation, replanning } from "@sprag/obligations";
import { type Capacity, capacityOf } from "./capacity.js";
import { type Waiting, waitingOf } from "./inbox.js";
import type { Reader } from "./reader.js";
import { type AttemptView, attemptView, denialsOn, type RequestStatus, requestStatus } from "./status.js";

/** A denial, with the sentence of the request that it answered. */
export type DenialView = Denial & { readonly description?: string };

export async function denialView({ owners }: Reader, denial: Denial): Promise<DenialView> {
  return { ...denial, description: (await owners.request(denial.requestId))?.description };
}

/** A request, with what bears on the answer and what came of it. */
export interface RequestView extends Waiting {
  readonly status: RequestStatus;
  /** When it was last worded, which is when its state was read. */
  readonly readAt: number;
  /** The latest standing denials of this effect or of something close to it. */
  readonly denials: readonly DenialView[];
  /** The standing denials that answered this very request, oldest first. */
  readonly ownDenials: readonly Denial[];
  /** What has become of the request that it was amended to, or of the last one if that was amended in turn. */
  readonly amendmentStatus?: ApprovalRequest["status"];
  /** The grant that was given with its approval. */
  readonly grant?: Grant & { readonly stands: boolean };
  /** Why this owner cannot answer it with a grant. */
  readonly noGrant?: string;
  /** What a grant must cover: its effect, or the one part that an owner is asked about. */
  readonly toGrant: Effect;
  /** The same effect as it was asked before: an approval that no longer fits, or an earlier wording. */
  readonly previous?: ApprovalRequest;
  /** The waiting request that has taken an approval's place. */
  readonly askedAgainIn?: string;
  /** The latest attempts on its targets, if they began after its state was read and it has not run. */
  readonly since: readonly AttemptView[];
  readonly attempt?: AttemptView;
  /** With a request to take on work or to change the plan. */
  readonly capacity?: Capacity;
}

const MAX_RELATED = 10;

/** Newest first. The effect's own keys find neither an erased denial nor one of a part, but the reasons name those. */
async function relatedDenials(
  { owners }: Reader,
  { mission, effect, reasons }: ApprovalRequest,
): Promise<Denial[]> {
  const named = [...new Set(reasons.flatMap(({ denialId }) => denialId ?? []))].slice(-MAX_RELATED);
  const found = await Promise.all([
    owners.denialsUnder(mission, keysToLookUp(effect, mission)),
    ...named.map(async (id) => (await owners.denial(id)) ?? []),
  ]);
  return [...new Map(found.flat().map((denial) => [denial.id, denial])).values()]
    .sort((left, right) => right.seq - left.seq)
    .slice(0, MAX_RELATED);
}

/** The grants that were given with a request, under any of its digests. */
async function grantsOn({ tx, owners }: Reader, id: string): Promise<NonNullable<RequestView["grant"]>[]> {
  const found = (await requests.digestsOf(tx, id)).map(async (digest) => {
    const grantId = grantIdOf(id, digest);
    const given = await owners.grant(grantId);
    return given
      ? [{ ...given.grant, stands: (await usableGrant(owners, grantId, tx.now)) !== undefined }]
      : [];
  });
  return (await Promise.all(found)).flat().sort((left, right) => left.seq - right.seq);
}

function whyNoGrant({ viewer, admins }: Reader, request: ApprovalRequest): string | undefined {
  if (request.quorum > 1) return `This needs ${request.quorum} owners each time, so no grant can answer it.`;
  if (request.effect.type === replanning.type)
    return "Each change of plan needs an owner, so no grant can answer it.";
  if (!callToGrant(request, request.reasons))
    return "Several of its parts need an owner, and a grant answers for only one.";
  const wanted = { after: 0, approvers: approversOf(request), admins, params: [] };
  return isWantedGrant({ seq: 1, owner: viewer }, wanted)
    ? undefined
    : "Only a grant from its own approvers would count.";
}

async function attemptsSince({ tx }: Reader, request: ApprovalRequest, seq: number): Promise<AttemptView[]> {
  const fences = new Set(
    (await targets.heldNow(tx, request)).map(({ claimed }) => claimed).filter((fence) => fence > seq),
  );
  const found = [...fences].slice(0, MAX_RELATED).map(async (fence) => {
    const event = await history.get(tx, fence);
    return event?.type === "claimed" || event?.type === "resent"
      ? attemptView(tx, event.attemptId)
      : undefined;
  });
  return (await Promise.all(found)).filter((attempt) => attempt !== undefined);
}

export async function requestView(reader: Reader, id: string): Promise<RequestView> {
  const { tx, owners } = reader;
  const request = await owners.request(id);
  if (!request) throw notFound(tx, "request", id);
  const { effect, attemptId, digest } = request;
  const [status, related, ownDenials, grants, wordings, open] = await Promise.all([
    requestStatus(reader, request),
    relatedDenials(reader, request),
    denialsOn(tx, id),
    grantsOn(reader, id),
    marks.events(tx, ["requested", id]),
    owners.requestsFor(request),
  ]);
  const isOpen = request.status === "pending" || request.status === "approved";
  const asked = wordings.flatMap((event) => (event.type === "requested" ? event : []));
  const lastSeq = asked.at(-1)?.seq ?? tx.nextSeq;
  const lastAsked = await history.get(tx, lastSeq);
  const twin = isOpen ? open.find((other) => other.id !== id && other.status !== request.status) : undefined;
  const reworded = asked.findLast((event) => event.request.digest !== digest)?.request;
  const amended = status === "amended" ? (await denials.amending(tx, id)).at(-1) : undefined;
  const usesCapacity = effect.type === replanning.type || effect.type === obligation.type;
  return {
    ...waitingOf(reader, request, asked[0]?.seq ?? 0),
    status,
    readAt: request.amends ? request.requestedAt : (lastAsked?.at ?? request.requestedAt),
    denials: await Promise.all(related.map((denial) => denialView(reader, denial))),
    ownDenials,
    amendmentStatus: amended && (await owners.request(amended.amendment.requestId))?.status,
    grant: grants.findLast(({ stands }) => stands) ?? grants.at(-1),
    noGrant: whyNoGrant(reader, request),
    toGrant: callToGrant(request, request.reasons)?.effect ?? effect,
    previous: twin?.status === "approved" ? twin : reworded,
    askedAgainIn: status === "asked_again" ? twin?.id : undefined,
    since: isOpen ? await attemptsSince(reader, request, lastSeq) : [],
    attempt: attemptId === undefined ? undefined : await attemptView(tx, attemptId),
    capacity: usesCapacity ? await capacityOf(tx) : undefined,
  };
}
