import {
  type Approval,
  type ApprovalRequest,
  type Cover,
  checkConstraints,
  type Denial,
  didYouMean,
  type Effect,
  errorText,
  freezeJson,
  isOpenRequest,
  type Json,
  liveApprovals,
  paramAt,
  SpragError,
  sameJson,
} from "@sprag/core";
import { approversOf, approversOfDenial, missingApprovals, partsNamed } from "@sprag/kernel";
import { denials, requests, type Transaction } from "@sprag/ledger";
import { recordDue } from "../engine/deadlines.js";
import type { Acting } from "../engine/extensions.js";
import { fileDenial, findCoveredRequests, unfileDenial } from "../owners/filing.js";
import { requireAdmin, requireApprover } from "./approvers.js";

export interface DenyOptions {
  /** Any digest that the request has had. */
  readonly digest: string;
  /** The model reads this. */
  readonly reason: string;
  /** Widens the denial: to every effect on the same target, or to every effect of this type whose params fit. */
  readonly cover?: Cover;
  /** Extends the denial from its mission to the whole scope. */
  readonly everywhere?: boolean;
}

export function notFound(tx: Transaction, kind: string, id: string): SpragError {
  return new SpragError(
    "not_found",
    `The scope "${tx.scope}" has no ${kind} ${id}. Check the id and the scope.`,
  );
}

async function requestIn(tx: Transaction, id: string): Promise<ApprovalRequest> {
  const request = await requests.get(tx, id);
  if (!request) throw notFound(tx, "request", id);
  if (request.erased) throw closed(request);
  return request;
}

export function closed({ id, status, erased }: ApprovalRequest): SpragError {
  const endings: Partial<Record<typeof status, string>> = {
    expired: "has expired",
    lapsed: "was approved, and the approval has expired",
    spent: "was approved, and its call has been made",
  };
  return new SpragError(
    "request_closed",
    `The request ${id} ${endings[status] ?? `was ${status}`}${erased ? ", and it has been erased" : ""}. Only a new request for the effect can be answered.`,
  );
}

/** A request as it stands, if `digest` names just what it now asks. */
export async function requestShown(
  { tx, owners }: Acting,
  id: string,
  digest: string,
): Promise<ApprovalRequest> {
  await recordDue(tx, id);
  const request = await owners.verify(await requestIn(tx, id));
  if (request?.id === id && digest === request.digest) return request;
  throw new SpragError(
    "digest_mismatch",
    `The digest does not match request ${id}, which may have changed. Review it again, and answer with its digest.`,
  );
}

/** A request as its owner saw it, whatever has been done to its row since. */
async function requestOnceShown(
  { tx, owners }: Acting,
  id: string,
  digest: string,
): Promise<ApprovalRequest> {
  await recordDue(tx, id);
  const request = await owners.requestAsAsked(id, digest);
  if (request) return request;
  await requestIn(tx, id);
  throw new SpragError(
    "digest_mismatch",
    `The request ${id} has never had that digest. Review it again, and answer with its digest.`,
  );
}

export async function approve(acting: Acting, id: string, digest: string): Promise<ApprovalRequest> {
  const { tx, owner, admins, sign } = acting;
  const request = await requestShown(acting, id, digest);
  const { status, mission, effect, approvalTtlMs } = request;
  // A second click, or a webhook that is delivered twice, changes nothing.
  if (status === "spent" && request.approvals.some((approval) => approval.owner === owner)) return request;
  if (!isOpenRequest(request)) throw closed(request);
  requireApprover(acting, "approve", request);
  const lacking = (approvals: readonly Approval[]) =>
    missingApprovals(approversOf(request), approvals, request.requestedAt, admins);
  const live = liveApprovals(request, tx.now);
  const others = live.filter((approval) => approval.owner !== owner);
  const missing = lacking([...others, { owner, at: tx.now }]);
  const again = others.length < live.length && missing === lacking(live);
  if (lacking(live) === 0 ? status === "approved" : again) return request;

  const { fingerprint } = effect;
  const signed = sign({
    action: "approve",
    requestId: id,
    digest,
    mission,
    fingerprint,
    expiresAt: tx.now + approvalTtlMs,
  });
  const given = { owner, at: tx.now };
  const approvals = [...others, { ...given, ...(signed && { signed }) }];
  const { answer: _, ...asked } = request;
  const answered: ApprovalRequest =
    missing > 0
      ? { ...asked, approvals, status: "pending" }
      : { ...asked, approvals, status: "approved", answer: given };
  await requests.save(tx, answered);
  await tx.append(mission, { type: "approved", requestId: id, digest, owner, missing, signed });
  return answered;
}

/** A "no" is never lost. It is taken whatever has become of the request since the owner saw it. */
export async function deny(
  acting: Acting,
  id: string,
  denialId: string,
  options: DenyOptions & Pick<Denial, "amendment">,
): Promise<Denial> {
  const { tx, owners, owner, sign } = acting;
  const { digest, reason, everywhere = false, amendment } = options;
  const request = await requestOnceShown(acting, id, digest);
  const { scope, mission, effect } = request;
  const cover = checkCover(options.cover, effect);
  const latest = (await owners.request(id)) ?? request;
  const approvers = approversOfDenial(latest, owner, tx.now);
  // A denial that other owners may lift is no stand-in for this one.
  const same = (await denials.standingOn(tx, id)).find(
    (denial) =>
      !denial.amendment &&
      denial.everywhere === everywhere &&
      sameJson(denial.cover, cover) &&
      sameJson(denial.approvers ?? [], approvers),
  );
  if (same && !amendment && (await owners.isInForce(same))) return same;

  const parts = partsNamed(request, request.reasons);
  const given = {
    id: denialId,
    scope,
    mission,
    requestId: id,
    effect,
    ...(parts.length > 0 && { parts }),
    reason,
    ...(cover && { cover }),
    everywhere,
    ...(approvers.length > 0 && { approvers }),
    ...(amendment && { amendment }),
    owner,
    at: tx.now,
  };
  const denial = await denials.add(tx, given, sign({ action: "deny", requestId: id, digest, denialId }));
  await fileDenial(tx, denial, request);
  await requests.save(tx, { ...latest, status: "denied", answer: { owner, at: tx.now } });
  // Nobody is asked about what is blocked anyway, and an older approval must not come back to life on a lift.
  for (const open of await findCoveredRequests(tx, denial))
    await requests.save(tx, { ...open, status: "withdrawn" });
  // A "no" to a request that was amended is a "no" to its amendment too.
  for (const earlier of amendment ? [] : await denials.amending(tx, id)) {
    const amended = await requests.get(tx, earlier.amendment.requestId);
    if (amended && isOpenRequest(amended)) await requests.save(tx, { ...amended, status: "withdrawn" });
  }
  return denial;
}

/** Ends a request with no standing denial. */
export async function decline(
  acting: Acting,
  id: string,
  { digest, reason }: Pick<DenyOptions, "digest" | "reason">,
): Promise<ApprovalRequest> {
  const { tx, owners, owner, sign } = acting;
  const shown = await requestOnceShown(acting, id, digest);
  const request = (await owners.request(id)) ?? shown;
  if (request.status === "declined" && request.answer?.owner === owner) return request;
  if (!isOpenRequest(request)) throw closed(request);
  const signed = sign({ action: "decline", requestId: id, digest });
  await tx.append(request.mission, { type: "declined", requestId: id, digest, reason, owner, signed });
  // An earlier approval of another wording must not run it after all.
  for (const open of await owners.requestsFor(request))
    if (open.id !== id) await requests.save(tx, { ...open, status: "withdrawn" });
  const declined = { ...request, status: "declined", answer: { owner, at: tx.now, reason } } as const;
  await requests.save(tx, declined);
  return declined;
}

/** The host takes a question back, and with it any approval or amendment that has not been used. */
export async function withdraw(tx: Transaction, id: string): Promise<void> {
  const request = await requestIn(tx, (await denials.amending(tx, id)).at(-1)?.amendment.requestId ?? id);
  if (request.status === "withdrawn") return;
  if (!isOpenRequest(request)) throw closed(request);
  await tx.append(request.mission, { type: "withdrawn", requestId: request.id });
  await requests.save(tx, { ...request, status: "withdrawn" });
}

export async function lift(acting: Acting, id: string): Promise<void> {
  const { tx, owners, owner, sign } = acting;
  const denial = await owners.denial(id);
  if (!denial && !(await denials.get(tx, id))) throw notFound(tx, "denial", id);
  if (!denial) return;
  requireAdmin(acting, `lift the denial ${id}`, denial.approvers);
  await denials.lift(tx, denial, owner, sign({ action: "lift", denialId: id }));
  await unfileDenial(tx, denial);
}

/** An owner's input as frozen JSON. */
export function ownersJson(label: string, value: unknown): Json {
  try {
    return freezeJson(value);
  } catch (cause) {
    throw new SpragError("invalid_argument", `${label} must be JSON: ${errorText(cause)}`, { cause });
  }
}

function checkCover(cover: Cover | undefined, { type, params, secret }: Effect): Cover | undefined {
  if (cover === undefined || cover === "target") return cover;
  if (typeof cover === "string") {
    throw new SpragError(
      "invalid_argument",
      'cover must be "target", or constraints such as { cents: { min: 5000 } }.',
    );
  }
  const constraints = checkConstraints(ownersJson("cover", cover), "cover");
  for (const name of Object.keys(constraints)) {
    if (secret?.includes(name.split(".")[0] ?? name)) {
      throw new SpragError(
        "invalid_argument",
        `cover names ${name}, which is secret. Cover the target or another param.`,
      );
    }
    if (paramAt(params, name) === undefined) {
      throw new SpragError(
        "invalid_argument",
        `cover names ${name}, which this ${type} does not have.${didYouMean(name, Object.keys(params))}`,
      );
    }
  }
  return constraints;
}
