import type {
  ApprovalRequest,
  AttemptRecord,
  Authority,
  CallRecord,
  Denial,
  Effect,
  Grant,
  Settlement,
  WithParts,
} from "@sprag/core";
import type { DenialKeys, Loaded } from "@sprag/kernel";
import type { LocalSigner } from "@sprag/receipts";
import type { OwnerKeys, OwnerSigner } from "./roster.js";

/**
 * What owners have said in one scope, as far as one transaction can believe it. Where owners do not sign, that is what
 * the tables say. Where they do, whatever widens what may run needs its signature, and whatever narrows it is found
 * through an index that cannot be rewritten. No caller needs to know which of the two it has.
 */
export interface OwnerRecords {
  /** The owners whose signatures count, or `undefined` where owners do not sign. */
  readonly keys: OwnerKeys | undefined;
  /** @throws SpragError `owner_unverified` unless the key is that owner's; `wrong_owners` for a key with no owners. */
  signerFor(owner: string, key: LocalSigner | undefined): OwnerSigner;

  /** A request's row with only its genuine approvals, or `undefined` if it shows anything but what its digest names. */
  verify(row: ApprovalRequest): Promise<ApprovalRequest | undefined>;
  /** Rewrites the row of a pending request that may claim an approval which nobody gave. */
  restore(request: ApprovalRequest): Promise<void>;
  request(id: string): Promise<ApprovalRequest | undefined>;
  /** A request as its owner saw it, if it has ever had that digest. */
  requestAsAsked(id: string, digest: string): Promise<ApprovalRequest | undefined>;
  /** The mission's pending and approved requests for a call's fingerprint. */
  requestsFor(call: CallRecord): Promise<ApprovalRequest[]>;

  grant(id: string): Promise<{ readonly grant: Grant; readonly revoked: boolean } | undefined>;

  /** It is false where the call that is being decided has none to look for. */
  readonly mayHaveDenials: boolean;
  /** A denial that stands. */
  denial(id: string): Promise<Denial | undefined>;
  /** The standing denials that are filed under any of `keys`, in a mission or everywhere. */
  denialsUnder(mission: string, keys: DenialKeys): Promise<Denial[]>;
  /** Enough of those whose constraints an effect meets to block it. */
  constrainedDenials(mission: string, effect: Effect): Promise<Denial[]>;
  standingDenials(): Promise<Denial[]>;
  /** Whether a row among the denials is an owner's standing "no", and not only made to look like one. */
  isInForce(row: Denial): Promise<boolean>;

  /** The place in history of the mission's latest acknowledgement, or 0. */
  acknowledgedAt(mission: string): Promise<number>;
  isClosed(mission: string): Promise<boolean>;
  /** Whether the scope's resources are the last that an owner declared. */
  isCapacityDeclared(): Promise<boolean>;

  /**
   * The attempts, other than the `open` ones, whose rows claim an ending that no owner's signature bears out: those on
   * a call's fingerprint and targets, or else all of the scope's. Each is given as `unknown`.
   */
  unverifiedAttempts(open: readonly AttemptRecord[], near?: WithParts): Promise<AttemptRecord[]>;
  /** Whether an owner has said that an attempt ended with this status. */
  isResolved(attemptId: string, status: string): Promise<boolean>;
  /** What has become of the authority that an attempt was claimed with. */
  authorityOf(attempt: AttemptRecord): Promise<Loaded["claimedAuthority"]>;

  /** The signatures behind an authority that was reached from these requests. */
  signaturesFor(authority: Authority, requests: readonly ApprovalRequest[]): Promise<string[]>;
  /** Files a claim, so that it can be checked later. */
  noteClaim(attempt: AttemptRecord): Promise<void>;
  /** Files a settlement in the same way, and gives the signature of the owner who resolved it, if there is one. */
  noteSettlement(attempt: AttemptRecord, settlement: Settlement): Promise<string | undefined>;
}

/** Those of some rows that are still pending or approved, as far as they can be believed. */
export async function openAmong(
  owners: OwnerRecords,
  rows: readonly ApprovalRequest[],
): Promise<ApprovalRequest[]> {
  const verified = await Promise.all(rows.map((row) => owners.verify(row)));
  return verified.flatMap((request) =>
    request?.status === "pending" || request?.status === "approved" ? request : [],
  );
}

/** A grant, unless it is revoked, past its time or used up. */
export async function usableGrant(owners: OwnerRecords, id: string, now: number): Promise<Grant | undefined> {
  const found = await owners.grant(id);
  return found && !found.revoked && now < found.grant.until && found.grant.uses < found.grant.maxUses
    ? found.grant
    : undefined;
}
