import { canonicalJson, digestOf, errorText, SpragError } from "@sprag/core";
import type { missions } from "@sprag/ledger";
import { erasures, ownerSets, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { digestOfTaken } from "@sprag/receipts";
import { PlainRecords } from "./plain.js";
import type { OwnerRecords } from "./records.js";
import { checkOwners, type Issuer, isCurrent, type OwnerKeys, Roster } from "./roster.js";
import { SignedRecords } from "./signed.js";

/** A ledger's owners, and the votes so far for replacing them. */
export interface Term {
  /** Counts the ledger's sets of owners, from 1. */
  readonly number: number;
  readonly roster: Roster;
  /** Only current keys vote: a retired one could backdate. */
  readonly voters: Roster;
  /** More than half of the voters, so that one owner cannot add another to make a quorum with. */
  readonly majority: number;
  /** The digest of the set that each owner last voted for. */
  readonly votes: Map<string, string>;
  /** The votes that have been counted. A copy of one must not undo its owner's later vote. */
  readonly counted: Set<string>;
}

/**
 * Whose signatures count in this process. It is the owners that the host passed, whatever the store later says.
 * Without those it is the ledger's: the first set, as replaced by each change that a majority has signed.
 */
export class PinnedOwners {
  readonly #hosts: Roster | undefined;
  #term: Term | undefined;
  #lastSeq = 0;
  /** Every set of owners that the ledger has had. An erasure cannot be undone, so it stands after its owner has left. */
  readonly #rosters: Roster[] = [];

  constructor(
    private readonly ledger: Issuer,
    owners: OwnerKeys | undefined,
  ) {
    this.#hosts = owners && new Roster(owners, ledger);
  }

  /** As last read. Owners who were once seen are never forgotten, even if their rows go. */
  get known(): Roster | undefined {
    return this.#hosts ?? this.#term?.roster;
  }

  /** The owners' records as of this transaction. Where a call's `flags` show that no owner has said anything that bears on it, this does not look for owners who were pinned since. */
  async recordsIn(tx: Transaction, flags?: missions.Flags): Promise<OwnerRecords> {
    const bears = !flags || flags.hasRequests || flags.hasDenials || flags.grantsEndAt > tx.now;
    if (!this.#hosts && (bears || this.#term)) await this.term(tx);
    if (this.known && tx.aliases.inUse) await this.#checkLastErasure(tx);
    return this.lastKnownIn(tx, flags);
  }

  /**
   * The database lets history be changed wherever the record of an erasure says so, and cannot check a signature. An
   * erasure passes through here before it adds a record, so if the last is an owner's, then all are. One that has no
   * signature is older than the owners.
   */
  async #checkLastErasure(tx: Transaction): Promise<void> {
    const last = await erasures.last(tx);
    if (!last || last.signed === null) return;
    const isSignedBy = (roster: Roster | undefined) => {
      const claims = roster?.read(tx, "erase", last.signed);
      return claims?.number === last.number && claims.taken === digestOfTaken(erasures.seqsIn(last.taken));
    };
    if (isSignedBy(this.known)) return;
    await this.term(tx);
    if (this.#rosters.some(isSignedBy)) return;
    throw new SpragError(
      "owner_unverified",
      `No owner has signed the last erasure in the scope ${JSON.stringify(tx.scope)}, so its denials cannot be relied on. Run \`sprag doctor\`, and restore the ledger from a backup.`,
    );
  }

  /** The same under the owners that were last read, for a settlement, which must not spend a query on them. */
  lastKnownIn(tx: Transaction, flags?: missions.Flags): OwnerRecords {
    return this.known ? new SignedRecords(tx, this.known) : new PlainRecords(tx, flags);
  }

  /** What the ledger itself says. */
  async term(tx: Transaction): Promise<Term | undefined> {
    for (const entry of await ownerSets.after(tx, this.#lastSeq)) {
      // Another transaction of this process may have taken it in meanwhile.
      if (entry.seq > this.#lastSeq) this.take(entry);
    }
    return this.#term;
  }

  /** Takes in the ledger's next entry, which is the first set or a vote, and says whether it counts. */
  take({ seq, body }: { readonly seq: number; readonly body: string }): boolean {
    const term = this.#term;
    const counted = term?.counted.size;
    this.#term = term ? this.#counting(term, body) : this.#begin(1, firstOwners(body));
    if (this.#term !== term) this.#rosters.push(this.#term.roster);
    this.#lastSeq = seq;
    return !term || term.counted.size !== counted;
  }

  /**
   * Pins the host's owners on a ledger that has none. Call it with the whole ledger locked.
   *
   * @throws SpragError `wrong_owners` if the ledger has others.
   */
  async establish(tx: Transaction): Promise<void> {
    const term = await this.term(tx);
    if (!this.#hosts || term?.roster.digest === this.#hosts.digest) return;
    if (!term) return this.add(tx, canonicalJson(this.#hosts.owners));
    throw new SpragError(
      "wrong_owners",
      `This ledger has pinned other owners or keys, for ${Object.keys(term.roster.owners).join(", ")}. Compare \`sprag keys export --owners\`. Owners change by a signed vote: see \`sprag owners set\`.`,
    );
  }

  /** Adds the first set, or a vote. Call it after `term`, with the whole ledger locked. */
  add(tx: Transaction, body: string): Promise<void> {
    return ownerSets.add(tx, { seq: this.#lastSeq + 1, body });
  }

  #begin(number: number, owners: OwnerKeys): Term {
    const voters = Object.entries(owners)
      .map(([name, keys]) => [name, keys.filter(isCurrent)] as const)
      .filter(([, keys]) => keys.length > 0);
    return {
      number,
      roster: new Roster(owners, this.ledger),
      voters: new Roster(Object.fromEntries(voters), this.ledger),
      majority: Math.floor(voters.length / 2) + 1,
      votes: new Map(),
      counted: new Set(),
    };
  }

  #counting(term: Term, token: string): Term {
    const vote = term.voters.read({ scope: WHOLE_LEDGER }, "set_owners", token);
    if (vote?.replaces !== term.number || term.counted.has(token)) return term;
    term.counted.add(token);
    const wanted = digestOf(vote.owners);
    term.votes.set(vote.owner, wanted);
    return votersFor(term, wanted).length < term.majority
      ? term
      : this.#begin(term.number + 1, checkOwners(vote.owners));
  }
}

export function votersFor({ votes }: Term, digest: string): string[] {
  return [...votes].filter(([, wanted]) => wanted === digest).map(([name]) => name);
}

function firstOwners(body: string): OwnerKeys {
  try {
    return checkOwners(JSON.parse(body));
  } catch (cause) {
    const message = `The owners that this ledger has pinned cannot be read: ${errorText(cause)} Restore it from a backup.`;
    throw new SpragError("wrong_owners", message, { cause });
  }
}
