import {
  type ApprovalRequest,
  type Cover,
  checkConstraints,
  type Denial,
  didYouMean,
  type Effect,
  errorText,
  freezeJson,
  type Json,
  paramAt,
  SpragError,
  sameJson,
} from "@sprag/core";
import { liveApprovals, partsNamed } from "@sprag/kernel";
import { denials, requests, type Transaction } from "@sprag/ledger";
import type { Acting } from "../engine/extensions.js";
import { fileDenial, findCoveredRequests, unfileDenial } from "../owners/filing.js";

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
  return request;
}

export async function approve(
  { tx, owners, owner, sign }: Acting,
  id: string,
  digest: string,
): Promise<ApprovalRequest> {
  const request = await owners.verify(await requestIn(tx, id));
  if (request?.id !== id || digest !== request.digest) {
    throw new SpragError(
      "digest_mismatch",
      `The digest does not match request ${id}, which may have changed. Review it again, and answer with its digest.`,
    );
  }
  const { status, mission, effect, quorum, approvalTtlMs } = request;
  const live = liveApprovals(request, tx.now);
  const lapsed = status === "approved" && live.length === 0;
  if (status === "denied" || status === "withdrawn" || lapsed) {
    const state = lapsed ? "was approved, and the approval has expired" : `was ${status}`;
    throw new SpragError(
      "request_closed",
      `The request ${id} ${state}. Only a new request for the effect can be approved.`,
    );
  }
  // A second click, or a webhook that is delivered twice, changes nothing.
  const again = live.some((approval) => approval.owner === owner);
  if (status === "spent" || (live.length >= quorum ? status === "approved" : again)) return request;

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
  const approvals = [
    ...live.filter((approval) => approval.owner !== owner),
    { ...given, ...(signed && { signed }) },
  ];
  const missing = Math.max(0, quorum - approvals.length);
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
  { tx, owners, owner, sign }: Acting,
  id: string,
  denialId: string,
  options: DenyOptions,
): Promise<Denial> {
  const { digest, reason, everywhere = false } = options;
  // It lands on what the owner saw, whatever has been done to the row since.
  const request = await owners.requestAsAsked(id, digest);
  if (!request) {
    await requestIn(tx, id);
    throw new SpragError(
      "digest_mismatch",
      `The request ${id} has never had that digest. Review it again, and answer with its digest.`,
    );
  }
  const { scope, mission, effect } = request;
  const cover = checkCover(options.cover, effect);
  const same = (await denials.standingOn(tx, id)).find(
    (denial) => denial.everywhere === everywhere && sameJson(denial.cover, cover),
  );
  if (same && (await owners.isInForce(same))) return same;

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
    owner,
    at: tx.now,
  };
  const denial = await denials.add(tx, given, sign({ action: "deny", requestId: id, digest, denialId }));
  await fileDenial(tx, denial, request);
  const latest = (await owners.request(id)) ?? request;
  await requests.save(tx, { ...latest, status: "denied", answer: { owner, at: tx.now } });
  // Nobody is asked about what is blocked anyway, and an older approval must not come back to life on a lift.
  for (const open of await findCoveredRequests(tx, denial))
    await requests.save(tx, { ...open, status: "withdrawn" });
  return denial;
}

export async function lift({ tx, owners, owner, sign }: Acting, id: string): Promise<void> {
  const denial = await owners.denial(id);
  if (!denial && !(await denials.get(tx, id))) throw notFound(tx, "denial", id);
  if (!denial) return;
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
