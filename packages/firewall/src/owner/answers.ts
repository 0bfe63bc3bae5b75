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
import { covers, keysToFile } from "@sprag/kernel";
import { denials, requests, type Transaction } from "@sprag/ledger";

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
  tx: Transaction,
  owner: string,
  id: string,
  digest: string,
): Promise<ApprovalRequest> {
  const request = await requestIn(tx, id);
  const { status, answer, approvalTtlMs } = request;
  if (digest !== request.digest) {
    throw new SpragError(
      "digest_mismatch",
      `The digest does not match request ${id}, which may have changed. Review it again, and answer with its digest.`,
    );
  }
  const lapsed = status === "approved" && answer !== undefined && tx.now >= answer.at + approvalTtlMs;
  if (status === "denied" || status === "withdrawn" || lapsed) {
    const state = lapsed ? "was approved, and the approval has expired" : `was ${status}`;
    throw new SpragError(
      "request_closed",
      `The request ${id} ${state}. Only a new request for the effect can be approved.`,
    );
  }
  // A second click, or a webhook that is delivered twice, changes nothing.
  if (status !== "pending") return request;
  const approved = { ...request, status: "approved", answer: { owner, at: tx.now } } as const;
  await requests.save(tx, approved);
  await tx.append(request.mission, { type: "approved", requestId: id, digest, owner });
  return approved;
}

/** A "no" is never lost. It is taken whatever has become of the request since the owner saw it. */
export async function deny(
  tx: Transaction,
  owner: string,
  id: string,
  denialId: string,
  options: DenyOptions,
): Promise<Denial> {
  const { digest, reason, everywhere = false } = options;
  const request = await requestIn(tx, id);
  if (!(await requests.hasHadDigest(tx, id, digest))) {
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
  if (same) return same;

  const given = {
    id: denialId,
    scope,
    mission,
    requestId: id,
    effect,
    reason,
    ...(cover && { cover }),
    everywhere,
    owner,
    at: tx.now,
  };
  const denial = await denials.add(tx, given, keysToFile(given));
  await requests.save(tx, { ...request, status: "denied", answer: { owner, at: tx.now } });
  // Nobody is asked about what is blocked anyway, and an older approval must not come back to life on a lift.
  for (const open of [
    ...(await requests.withStatus(tx, "pending")),
    ...(await requests.withStatus(tx, "approved")),
  ]) {
    if ((everywhere || open.mission === mission) && covers(denial, open.effect))
      await requests.save(tx, { ...open, status: "withdrawn" });
  }
  return denial;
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
