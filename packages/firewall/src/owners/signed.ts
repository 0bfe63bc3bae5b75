import {
  type Approval,
  type ApprovalRequest,
  type AttemptRecord,
  type Authority,
  type CallRecord,
  type Denial,
  digestOf,
  type Effect,
  effectsOf,
  type Grant,
  isOpenRequest,
  listOf,
  liveApprovals,
  requestAt,
  sameJson,
} from "@sprag/core";
import {
  covers,
  type DenialKeys,
  grantCovers,
  keyOfType,
  keysToFile,
  type Loaded,
  requestDigest,
} from "@sprag/kernel";
import { denials, marks, portfolio, requests } from "@sprag/ledger";
import type { LocalSigner } from "@sprag/receipts";
import { type OwnerRecords, openAmong } from "./records.js";
import type { OwnerKeys, OwnerSigner } from "./roster.js";
import { SignedAttempts } from "./signed-attempts.js";

/** The records of a ledger whose owners sign. It believes signatures, and the marks, which can only be added to. */
export class SignedRecords extends SignedAttempts implements OwnerRecords {
  readonly mayHaveDenials = true;

  get keys(): OwnerKeys {
    return this.roster.owners;
  }

  signerFor(owner: string, key: LocalSigner | undefined): OwnerSigner {
    return this.roster.signerFor(this.tx, owner, key);
  }

  async verify(row: ApprovalRequest): Promise<ApprovalRequest | undefined> {
    const { tx, roster } = this;
    const { status, answer, ...rest } = row;
    const { id, digest } = row;
    if (row.erased) return isOpenRequest(row) ? undefined : row;
    if (!this.#showsItsDigest(row)) return undefined;
    if (status !== "pending" && status !== "approved") return row;
    const [used, ended] = await Promise.all([marks.count(tx, ["used", id]), marks.count(tx, ["ended", id])]);
    if (used + ended > 0) return { ...row, status: used > 0 ? "spent" : "withdrawn" };

    const genuine = listOf(row.approvals).flatMap(({ signed }) => {
      const claims = roster.read(tx, "approve", signed);
      return claims?.requestId === id && claims.digest === digest ? { signed, ...claims } : [];
    });
    const approvals = genuine.map(
      ({ owner, issuedAt, signed }): Approval => ({ owner, at: issuedAt, signed }),
    );
    const approvalTtlMs = Math.min(
      row.approvalTtlMs,
      ...genuine.map(({ expiresAt, issuedAt }) => expiresAt - issuedAt),
    );
    const last = approvals.at(-1);
    const request = { ...rest, approvals, approvalTtlMs };
    const isApproved =
      last && status === "approved" && new Set(approvals.map(({ owner }) => owner)).size >= row.quorum;
    return requestAt(
      isApproved
        ? { ...request, status, answer: { owner: last.owner, at: last.at } }
        : { ...request, status: "pending" },
      tx.now,
    );
  }

  restore(request: ApprovalRequest): Promise<void> {
    return requests.save(this.tx, request);
  }

  async request(id: string): Promise<ApprovalRequest | undefined> {
    const row = await requests.get(this.tx, id);
    return row?.id === id ? this.verify(row) : undefined;
  }

  async requestAsAsked(id: string, digest: string): Promise<ApprovalRequest | undefined> {
    return (await marks.events(this.tx, ["requested", id]))
      .flatMap((event) => (event.type === "requested" ? event.request : []))
      .find((request) => request.id === id && request.digest === digest && this.#showsItsDigest(request));
  }

  async requestsFor({ mission, effect }: CallRecord): Promise<ApprovalRequest[]> {
    return openAmong(this, await requests.openFor(this.tx, mission, effect.fingerprint));
  }

  /** A grant as its owner signed it. Its uses and its revocation are counted from history. */
  async grant(id: string): Promise<{ grant: Grant; revoked: boolean; signed: string } | undefined> {
    const { tx, roster } = this;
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

  async denial(id: string): Promise<Denial | undefined> {
    return (await this.#standingUnder([["denied", id]]))[0];
  }

  async denialsUnder(mission: string, keys: DenialKeys): Promise<Denial[]> {
    const places = (among: readonly string[]) =>
      [...new Set(among)].flatMap((key) =>
        [mission, denials.EVERYWHERE].map((filedIn) => [filedIn, key] as const),
      );
    const found = await Promise.all([
      this.#standingUnder(places(keys.all).map((place) => ["denied", ...place])),
      ...places(keys.newest).map((place) => this.#newestUnder(...place)),
    ]);
    return [...new Map(found.flat().map((denial) => [denial.seq, denial])).values()].sort(
      (left, right) => left.seq - right.seq,
    );
  }

  /** A row of the index of constraints could be deleted, so all of a type's are read from the marks. */
  async constrainedDenials(mission: string, effect: Effect): Promise<Denial[]> {
    const ofType = await this.denialsUnder(mission, { all: [keyOfType(effect.type)], newest: [] });
    return ofType.filter((denial) => covers(denial, effect));
  }

  standingDenials(): Promise<Denial[]> {
    return this.#standingUnder([["denied"]]);
  }

  async isInForce(row: Denial): Promise<boolean> {
    const [event, ...others] = await marks.events(this.tx, ["denied", row.id]);
    if (event?.type !== "denied" || others.length > 0 || !sameJson(event.denial, row)) return false;
    return (
      this.roster.read(this.tx, "deny", event.signed)?.denialId === row.id && !(await this.#isLifted(row.id))
    );
  }

  async acknowledgedAt(mission: string): Promise<number> {
    for await (const event of marks.newestFirst(this.tx, ["acknowledged", mission])) {
      const claims = this.roster.read(
        this.tx,
        "acknowledge",
        event.type === "acknowledged" ? event.signed : undefined,
      );
      if (claims?.seq === event.seq && claims.mission === mission) return event.seq;
    }
    return 0;
  }

  async isClosed(mission: string): Promise<boolean> {
    return (await marks.count(this.tx, ["closed", mission])) > 0;
  }

  async isCapacityDeclared(): Promise<boolean> {
    const { tx, roster } = this;
    const [head, event] = await Promise.all([portfolio.head(tx), marks.latest(tx, ["capacity"])]);
    if (!head || event?.type !== "capacity_set") return false;
    const claims = roster.read(tx, "set_capacity", event.signed);
    return claims?.seq === event.seq && claims.resources === digestOf(head.resources);
  }

  async authorityOf({ id, claim }: AttemptRecord): Promise<Loaded["claimedAuthority"]> {
    const { authority, answers = [], at, mission, effect } = claim;
    if (authority.kind !== "answer" && authority.kind !== "grant") return "stands";
    const source = authority.kind === "answer" ? authority.requestId : authority.grantId;
    const uses = await marks.events(this.tx, ["used", source]);
    if (!uses.some((use) => use.type === "claimed" && use.attemptId === id && use.at === at))
      return "unsigned";
    if (authority.kind === "grant") {
      const found = await this.grant(source);
      const isCovered = (grant: Grant) =>
        effectsOf(claim).some((one) => grantCovers(grant, { ...claim, effect: one }));
      if (!found || uses.length > found.grant.maxUses || !isCovered(found.grant)) return "unsigned";
      return found.revoked || this.tx.now >= found.grant.until ? "ended" : "stands";
    }
    const signers = answers.flatMap((token) => {
      const claims = this.roster.read(this.tx, "approve", token);
      const fits =
        claims?.requestId === source &&
        claims.mission === mission &&
        claims.fingerprint === effect.fingerprint;
      return fits && at < claims.expiresAt ? claims.owner : [];
    });
    return uses.length === 1 && new Set(signers).size >= (authority.owners?.length || 1)
      ? "stands"
      : "unsigned";
  }

  async signaturesFor(authority: Authority, open: readonly ApprovalRequest[]): Promise<string[]> {
    if (authority.kind === "grant") return [...listOf((await this.grant(authority.grantId))?.signed)];
    if (authority.kind !== "answer") return [];
    const { requestId, owner, owners = [owner] } = authority;
    // A forged copy of the row may come first, with fewer approvals.
    const given = open
      .filter(({ id }) => id === requestId)
      .flatMap((request) => liveApprovals(request, this.tx.now));
    return owners.flatMap((name) => given.find((approval) => approval.owner === name)?.signed ?? []);
  }

  #showsItsDigest(request: ApprovalRequest): boolean {
    return request.scope === this.tx.scope && request.digest === requestDigest(request);
  }

  async #isLifted(id: string): Promise<boolean> {
    return (await marks.events(this.tx, ["lifted", id])).some(
      (event) => event.type === "lifted" && this.roster.read(this.tx, "lift", event.signed)?.denialId === id,
    );
  }

  /** Anyone can add a mark. One that does not belong under its key is passed over, so that it hides no older denial. */
  async #newestUnder(filedIn: string, key: string): Promise<Denial[]> {
    const found: Denial[] = [];
    for await (const event of marks.newestFirst(this.tx, ["denied", filedIn, key])) {
      if (event.type !== "denied") continue;
      const denial = { ...event.denial, seq: event.seq };
      const belongs =
        denials.filedIn(denial) === filedIn && (denial.remains?.hashes ?? keysToFile(denial)).includes(key);
      if (belongs && !(await this.#isLifted(denial.id)) && found.push(denial) === denials.NEWEST) break;
    }
    return found;
  }

  /** A denial holds whoever gave it, so its own signature is not asked for. */
  async #standingUnder(subjects: readonly marks.Subject[]): Promise<Denial[]> {
    const events = (await Promise.all(subjects.map((subject) => marks.events(this.tx, subject)))).flat();
    const given = [...new Map(events.map((event) => [event.seq, event])).values()]
      .flatMap((event) => (event.type === "denied" ? { ...event.denial, seq: event.seq } : []))
      .sort((left, right) => left.seq - right.seq);
    const lifted = await Promise.all(given.map(({ id }) => this.#isLifted(id)));
    return given.filter((_, index) => !lifted[index]);
  }
}
