import { type AttemptRecord, heldBy, type Settlement, type WithParts } from "@sprag/core";
import { attempts, marks, type Transaction } from "@sprag/ledger";
import type { Roster } from "./roster.js";

export function holdsOf(call: WithParts): string[] {
  const { fingerprints, targets } = heldBy(call);
  return [
    ...fingerprints.map((fingerprint) => `effect:${fingerprint}`),
    ...targets.map((target) => `target:${target}`),
  ];
}

/** The part of a signed ledger's records that finds attempts whose rows claim more of an owner than was signed. */
export class SignedAttempts {
  /** For each fingerprint and target: how far its `unknown` attempts were found, in this transaction, to have ended soundly. */
  readonly #checked = new Map<string, number>();

  constructor(
    protected readonly tx: Transaction,
    protected readonly roster: Roster,
  ) {}

  /** Near an effect, it reads only what no earlier claim has checked, so its cost does not grow with history. */
  async unverifiedAttempts(open: readonly AttemptRecord[], near?: WithParts): Promise<AttemptRecord[]> {
    if (!near) return this.#unverifiedAmong(await marks.events(this.tx, ["unknown"]), open);
    const found = await Promise.all(holdsOf(near).map((hold) => this.#unverifiedOn(hold, open)));
    return [...new Map(found.flat().map((attempt) => [attempt.id, attempt])).values()];
  }

  async #hasEndedSoundly({ id, status, settlement, fence }: AttemptRecord): Promise<boolean> {
    if (settlement?.attemptId !== id || settlement.status !== status || status === "unknown") return false;
    // Only an owner can say that an unknown attempt failed.
    const wasUnknown = () => marks.has(this.tx, ["unknown"], fence);
    const byOwner = settlement.resolvedBy !== undefined || (status === "failed" && (await wasUnknown()));
    return !byOwner || this.isResolved(id, status);
  }

  async isResolved(attemptId: string, status: string): Promise<boolean> {
    return (await this.#resolution(attemptId, status)) !== undefined;
  }

  /** Files a claim under what it holds, and under the approval or grant that it uses up. */
  async noteClaim({ fence, claim }: AttemptRecord): Promise<void> {
    const { authority } = claim;
    for (const hold of holdsOf(claim)) await marks.add(this.tx, ["claimed", hold], fence);
    for (const [hold, seq] of this.#checked) await marks.add(this.tx, ["checked", hold], seq);
    if (authority.kind === "answer") await marks.add(this.tx, ["used", authority.requestId], fence);
    if (authority.kind === "grant") await marks.add(this.tx, ["used", authority.grantId], fence);
  }

  async noteSettlement(
    { id, fence, claim, settlement: previous }: AttemptRecord,
    { status, resolvedBy }: Settlement,
  ): Promise<string | undefined> {
    // At an attempt's first settlement, its fence is still its claim's place in history.
    if (status === "unknown" && !previous) {
      await marks.add(this.tx, ["unknown"], fence);
      for (const hold of holdsOf(claim)) await marks.add(this.tx, ["unknown", hold], fence);
    }
    return resolvedBy === undefined ? undefined : this.#resolution(id, status);
  }

  /** An owner's signed word that the attempt ended with this status. Only the last word counts. */
  async #resolution(attemptId: string, status: string): Promise<string | undefined> {
    const last = (await marks.events(this.tx, ["resolved", attemptId]))
      .flatMap((event) => {
        const token = event.type === "resolved" ? event.signed : undefined;
        const claims = this.roster.read(this.tx, "resolve", token);
        return claims?.attemptId === attemptId ? { token, ...claims } : [];
      })
      .sort((left, right) => left.issuedAt - right.issuedAt)
      .at(-1);
    return last && status === (last.applied ? "unverified" : "failed") ? last.token : undefined;
  }

  /** The latest claim is always looked at, since a lost worker has left no other mark. */
  async #unverifiedOn(hold: string, open: readonly AttemptRecord[]): Promise<AttemptRecord[]> {
    const { tx } = this;
    const [checked, latest] = await Promise.all([
      marks.latest(tx, ["checked", hold]),
      marks.latest(tx, ["claimed", hold]),
    ]);
    const unknown = await marks.events(tx, ["unknown", hold], checked?.seq);
    const others = latest && latest.seq !== unknown.at(-1)?.seq ? [latest] : [];
    const found = await this.#unverifiedAmong([...unknown, ...others], open);
    const unsettled = new Set([...open, ...found].map(({ id }) => id));
    for (const event of unknown) {
      if (event.type === "claimed" && unsettled.has(event.attemptId)) break;
      this.#checked.set(hold, event.seq);
    }
    return found;
  }

  async #unverifiedAmong(
    claims: readonly marks.Marked[],
    open: readonly AttemptRecord[],
  ): Promise<AttemptRecord[]> {
    const found: AttemptRecord[] = [];
    for (const event of claims) {
      if (event.type !== "claimed" || open.some(({ id }) => id === event.attemptId)) continue;
      const { type: _, seq: fence, ...claim } = event;
      const row = await attempts.get(this.tx, claim.attemptId);
      // The claim's place comes from history, since a resend or a forger may have changed the row's fence.
      if (!row || !(await this.#hasEndedSoundly({ ...row, fence })))
        found.push({ id: claim.attemptId, status: "unknown", fence, worker: "", leaseUntil: 0, claim });
    }
    return found;
  }
}
