import {
  type ApprovalRequest,
  type AttemptRecord,
  type CallRecord,
  type Denial,
  type Effect,
  SpragError,
} from "@sprag/core";
import type { DenialKeys, Loaded } from "@sprag/kernel";
import { denials, grants, marks, missions, requests, type Transaction } from "@sprag/ledger";
import type { LocalSigner } from "@sprag/receipts";
import { findConstrainedDenials } from "./filing.js";
import type { OwnerRecords } from "./records.js";
import type { OwnerSigner } from "./roster.js";

/** The records of a ledger whose owners do not sign. It believes the tables. */
export class PlainRecords implements OwnerRecords {
  readonly keys = undefined;

  /** `flags` say which tables have nothing for the call that is being decided, so that those are not read. */
  constructor(
    private readonly tx: Transaction,
    private readonly flags?: missions.Flags,
  ) {}

  get mayHaveDenials(): boolean {
    return this.flags?.hasDenials !== false;
  }

  signerFor(owner: string, key: LocalSigner | undefined): OwnerSigner {
    if (!key) return { owner, sign: () => undefined };
    throw new SpragError(
      "wrong_owners",
      "This ledger has no signed owners, so nothing would check the key. Pass owners to openFirewall, or leave the key out.",
    );
  }

  request(id: string): Promise<ApprovalRequest | undefined> {
    return requests.get(this.tx, id);
  }

  async requestAsAsked(id: string, digest: string): Promise<ApprovalRequest | undefined> {
    return (await requests.hasHadDigest(this.tx, id, digest)) ? this.request(id) : undefined;
  }

  async requestsFor({ mission, effect }: CallRecord): Promise<ApprovalRequest[]> {
    return this.flags?.hasRequests === false ? [] : requests.openFor(this.tx, mission, effect.fingerprint);
  }

  grant(id: string): ReturnType<OwnerRecords["grant"]> {
    return grants.get(this.tx, id);
  }

  async denial(id: string): Promise<Denial | undefined> {
    const found = await denials.get(this.tx, id);
    return found?.lifted ? undefined : found?.denial;
  }

  denialsUnder(mission: string, keys: DenialKeys): Promise<Denial[]> {
    return denials.lookUp(this.tx, mission, keys);
  }

  constrainedDenials(mission: string, effect: Effect): Promise<Denial[]> {
    return findConstrainedDenials(this.tx, this, mission, effect);
  }

  standingDenials(): Promise<Denial[]> {
    return denials.standing(this.tx);
  }

  async acknowledgedAt(mission: string): Promise<number> {
    return (await marks.latest(this.tx, ["acknowledged", mission]))?.seq ?? 0;
  }

  async isClosed(mission: string): Promise<boolean> {
    return (this.flags ?? (await missions.flags(this.tx, mission))).closed;
  }

  async authorityOf({ claim: { authority } }: AttemptRecord): Promise<Loaded["claimedAuthority"]> {
    if (authority.kind !== "grant") return "stands";
    const found = await this.grant(authority.grantId);
    return found && !found.revoked && this.tx.now < found.grant.until ? "stands" : "ended";
  }

  // With no signatures, there is nothing to verify, to doubt or to file.
  async verify(row: ApprovalRequest): Promise<ApprovalRequest> {
    return row;
  }
  async isInForce(): Promise<boolean> {
    return true;
  }
  async isCapacityDeclared(): Promise<boolean> {
    return true;
  }
  async isResolved(): Promise<boolean> {
    return true;
  }
  async unverifiedAttempts(): Promise<AttemptRecord[]> {
    return [];
  }
  async signaturesFor(): Promise<string[]> {
    return [];
  }
  async restore(): Promise<void> {}
  async noteClaim(): Promise<void> {}
  async noteSettlement(): Promise<undefined> {}
}
