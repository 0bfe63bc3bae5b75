// What owners have said, as far as it can be believed. With no roster that is what the tables say. With one,
// whatever widens what may run needs its signature, and whatever narrows it is found through the marks.
import { type Approval, type ApprovalRequest, type Denial, digestOf, type Grant, listOf } from "@sprag/core";
import { requestDigest } from "@sprag/kernel";
import { denials, grants, marks, portfolio, requests, type Transaction } from "@sprag/ledger";
import type { Roster } from "./roster.js";

type Owners = Roster | undefined;

function showsItsDigest({ scope }: Transaction, request: ApprovalRequest): boolean {
  return (
    request.scope === scope &&
    request.digest === requestDigest({ call: request, outlook: request }, request.earlier)
  );
}

/** A request as history says it was asked, under one of its digests. */
export async function requestAsAsked(
  tx: Transaction,
  id: string,
  digest: string,
): Promise<ApprovalRequest | undefined> {
  return (await marks.events(tx, ["requested", id]))
    .flatMap((event) => (event.type === "requested" ? event.request : []))
    .find((request) => request.id === id && request.digest === digest && showsItsDigest(tx, request));
}

/** A request with only its genuine approvals, or `undefined` if it shows anything but what its digest names. */
export async function vouchedRequest(
  tx: Transaction,
  roster: Owners,
  request: ApprovalRequest,
): Promise<ApprovalRequest | undefined> {
  if (!roster) return request;
  const { status, answer, ...rest } = request;
  const { id, digest } = request;
  if (!showsItsDigest(tx, request)) return undefined;
  if (status !== "pending" && status !== "approved") return request;
  const [used, ended] = await Promise.all([marks.count(tx, ["used", id]), marks.count(tx, ["ended", id])]);
  if (used + ended > 0) return { ...request, status: used > 0 ? "spent" : "withdrawn" };

  let { approvalTtlMs } = request;
  const approvals = listOf(request.approvals).flatMap(({ signed }): Approval[] => {
    const claims = roster.read(tx, "approve", signed);
    if (claims?.requestId !== id || claims.digest !== digest) return [];
    approvalTtlMs = Math.min(approvalTtlMs, claims.expiresAt - claims.issuedAt);
    return [{ owner: claims.owner, at: claims.issuedAt, signed }];
  });
  const last = approvals.at(-1);
  const vouched = { ...rest, approvals, approvalTtlMs };
  return last && status === "approved" && new Set(approvals.map(({ owner }) => owner)).size >= request.quorum
    ? { ...vouched, status, answer: { owner: last.owner, at: last.at } }
    : { ...vouched, status: "pending" };
}

/** Those of `found` that are still pending or approved. */
export async function openRequests(
  tx: Transaction,
  roster: Owners,
  found: readonly ApprovalRequest[],
): Promise<ApprovalRequest[]> {
  const vouched = await Promise.all(found.map((request) => vouchedRequest(tx, roster, request)));
  return vouched.flatMap((request) =>
    request?.status === "pending" || request?.status === "approved" ? request : [],
  );
}

export async function requestById(
  tx: Transaction,
  roster: Owners,
  id: string,
): Promise<ApprovalRequest | undefined> {
  const request = await requests.get(tx, id);
  return request?.id === id ? vouchedRequest(tx, roster, request) : undefined;
}

interface SignedGrant {
  readonly grant: Grant;
  readonly signed: string;
  readonly revoked: boolean;
}

/** `signedGrant`, unless it is revoked. */
export async function vouchedGrant(
  tx: Transaction,
  roster: Roster,
  id: string,
): Promise<SignedGrant | undefined> {
  const found = await signedGrant(tx, roster, id);
  return found?.revoked ? undefined : found;
}

/** A grant as its owner signed it, with that signature, or `undefined` if there is none. */
export async function signedGrant(
  tx: Transaction,
  roster: Roster,
  id: string,
): Promise<SignedGrant | undefined> {
  const [given, uses, ended] = await Promise.all([
    marks.events(tx, ["granted", id]),
    marks.count(tx, ["used", id]),
    marks.count(tx, ["ended", id]),
  ]);
  for (const event of given) {
    const signed = event.type === "granted" ? event.signed : undefined;
    const claims = roster.read(tx, "grant", signed);
    if (signed === undefined || claims?.grantId !== id) continue;
    const { seq, scope, effect, where, mission, maxUses, until, owner, issuedAt: at } = claims;
    const terms = {
      effect,
      ...(where && { where }),
      ...(mission !== undefined && { mission }),
      maxUses,
      until,
    };
    return {
      grant: { id, seq, scope, ...structuredClone(terms), uses, owner, at },
      signed,
      revoked: ended > 0,
    };
  }
  return undefined;
}

/** Those of `found` that are neither revoked nor past their time. */
export async function liveGrants(
  tx: Transaction,
  roster: Owners,
  found: readonly Grant[],
): Promise<readonly Grant[]> {
  if (!roster) return found;
  const vouched = await Promise.all(found.map(({ id }) => vouchedGrant(tx, roster, id)));
  return vouched.flatMap((given) => (given && tx.now < given.grant.until ? given.grant : []));
}

/** A grant that is not revoked. */
export async function grantById(tx: Transaction, roster: Owners, id: string): Promise<Grant | undefined> {
  if (roster) return (await vouchedGrant(tx, roster, id))?.grant;
  const found = await grants.get(tx, id);
  return found?.revoked ? undefined : found?.grant;
}

export async function isLifted(tx: Transaction, roster: Roster, id: string): Promise<boolean> {
  return (await marks.events(tx, ["lifted", id])).some(
    (event) => event.type === "lifted" && roster.read(tx, "lift", event.signed)?.denialId === id,
  );
}

/** A denial holds whoever gave it, so its own signature is not asked for. */
async function standingUnder(
  tx: Transaction,
  roster: Roster,
  subjects: readonly marks.Subject[],
): Promise<Denial[]> {
  const events = (await Promise.all(subjects.map((subject) => marks.events(tx, subject)))).flat();
  const given = [...new Map(events.map((event) => [event.seq, event])).values()]
    .flatMap((event) => (event.type === "denied" ? { ...event.denial, seq: event.seq } : []))
    .sort((left, right) => left.seq - right.seq);
  const lifted = await Promise.all(given.map(({ id }) => isLifted(tx, roster, id)));
  return given.filter((_, index) => !lifted[index]);
}

/** The standing denials that are filed under any of `keys`, in a mission or everywhere. */
export function denialsUnder(
  tx: Transaction,
  roster: Owners,
  mission: string,
  keys: { readonly all: readonly string[]; readonly newest: readonly string[] },
): Promise<Denial[]> {
  if (!roster) return denials.lookUp(tx, mission, keys);
  // All of each, since a forged denial could otherwise hide a real one by being newer.
  const subjects = [...new Set([...keys.all, ...keys.newest])].flatMap((key): marks.Subject[] => [
    ["denied", mission, key],
    ["denied", denials.EVERYWHERE, key],
  ]);
  return standingUnder(tx, roster, subjects);
}

export function standingDenials(tx: Transaction, roster: Owners): Promise<Denial[]> {
  return roster ? standingUnder(tx, roster, [["denied"]]) : denials.standing(tx);
}

/** A denial that stands. */
export async function denialById(tx: Transaction, roster: Owners, id: string): Promise<Denial | undefined> {
  if (roster) return (await standingUnder(tx, roster, [["denied", id]]))[0];
  const found = await denials.get(tx, id);
  return found?.lifted ? undefined : found?.denial;
}

/** Whether the scope's resources are the last that an owner signed for. */
export async function isCapacitySigned(tx: Transaction, roster: Roster): Promise<boolean> {
  const [head, event] = await Promise.all([portfolio.head(tx), marks.latest(tx, ["capacity"])]);
  if (!head || event?.type !== "capacity_set") return false;
  const claims = roster.read(tx, "set_capacity", event.signed);
  return claims?.seq === event.seq && claims.resources === digestOf(head.resources);
}
