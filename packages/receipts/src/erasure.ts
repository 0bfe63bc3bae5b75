import { digestOf, type ErasureRecord, isObject, type SettledStatus, SpragError } from "@sprag/core";
import { type TrustedOwners, verifyAnswer } from "./answer.js";
import { checkSameLog } from "./checkpoint.js";
import { isCount, isText, type Kind, read } from "./claims.js";
import type { Keys } from "./trust.js";

export const ERASURE = "sprag-erasure+jws";

/** The signed record of one transaction of an erasure. Its lists hold places in the scope's history. */
export interface ErasureClaims extends ErasureRecord {
  readonly v: 1;
  readonly ledger: string;
  readonly scope: string;
  readonly issuedAt: number;
  /** The settlements that it took, with their receipts' payloads. */
  readonly receipts: readonly number[];
  /** The other events that it took. */
  readonly events: readonly number[];
  /** Where owners have keys: the owner's signature for it, as a compact JWS. */
  readonly answer?: string;
}

const isPlaces = (value: unknown) => Array.isArray(value) && value.every(isCount);

export const ERASURES: Kind<ErasureClaims> = {
  typ: ERASURE,
  dated: "issuedAt",
  needs: {
    id: isText,
    number: isCount,
    owner: isText,
    filter: isObject,
    receipts: isPlaces,
    events: isPlaces,
  },
};

/** Checks the signature on the record of an erasure, and returns its claims. */
export async function verifyErasure(jws: string, { keys }: { readonly keys: Keys }): Promise<ErasureClaims> {
  return (await read(ERASURES, jws, keys)).claims;
}

/** Names all that a record took. An owner signs this. */
export function digestOfTaken(seqs: readonly number[]): string {
  return digestOf(seqs.toSorted((left, right) => left - right));
}

/** What a bundle has in place of a receipt that was erased. */
export interface ErasedReceipt {
  readonly mission: string;
  /** Its place in its mission's chain. */
  readonly number: number;
  /** The digest of the payload that it had. */
  readonly hash: string;
  /** Its settlement's place in history. */
  readonly seq: number;
  /** The number of the record that took it. */
  readonly erasure: number;
  readonly effect: string;
  readonly status: SettledStatus;
}

/** One run of `erase` or `prune`, as a bundle shows it. */
export interface Erasure extends Pick<ErasureRecord, "id" | "filter" | "owner" | "reason"> {
  /** When it began, in milliseconds. */
  readonly at: number;
  /** How many of the bundle's receipts it took. */
  readonly receipts: number;
}

/** Checks that a signed record stands behind each erased receipt of a bundle. */
export class Erasures {
  /** How many receipts were erased. */
  count = 0;
  /** How many of the records have an owner's signature. */
  answered = 0;
  readonly #runs = new Map<string, Erasure>();
  /** The receipts that each record took, and that have not been seen yet. */
  readonly #due = new Map<number, { readonly id: string; readonly seqs: Set<number> }>();

  constructor(
    private readonly log: { readonly ledger: string; readonly scope: string },
    private readonly options: {
      readonly keys: Keys;
      readonly owners?: TrustedOwners;
      readonly acceptRevoked?: boolean;
    },
  ) {}

  get runs(): Erasure[] {
    return [...this.#runs.values()].sort((left, right) => left.at - right.at);
  }

  async addRecord(jws: string): Promise<void> {
    const { keys, owners, acceptRevoked } = this.options;
    const { claims } = await read(ERASURES, jws, keys, acceptRevoked);
    checkSameLog(claims, this.log);
    const { id, number, filter, owner, reason, issuedAt, answer } = claims;
    if (answer !== undefined && owners) await checkAnswer(claims, answer, owners);
    if (answer !== undefined) this.answered++;
    const run = this.#runs.get(id) ?? { id, filter, owner, reason, at: issuedAt, receipts: 0 };
    this.#runs.set(id, { ...run, at: Math.min(run.at, issuedAt) });
    if (claims.receipts.length > 0) this.#due.set(number, { id, seqs: new Set(claims.receipts) });
  }

  addReceipt({ mission, number, seq, erasure }: ErasedReceipt): void {
    const due = this.#due.get(erasure);
    const run = due && this.#runs.get(due.id);
    if (!run || !due.seqs.delete(seq)) {
      throw new SpragError(
        "bad_bundle",
        `Receipt number ${number} of the mission ${JSON.stringify(mission)} is missing, and no signed record of an erasure names it.`,
      );
    }
    if (due.seqs.size === 0) this.#due.delete(erasure);
    this.#runs.set(run.id, { ...run, receipts: run.receipts + 1 });
    this.count++;
  }
}

async function checkAnswer(claims: ErasureClaims, jws: string, owners: TrustedOwners): Promise<void> {
  const answer = await verifyAnswer(jws, { owners });
  checkSameLog(answer, claims);
  const fits =
    answer.action === "erase" &&
    answer.owner === claims.owner &&
    answer.number === claims.number &&
    answer.taken === digestOfTaken([...claims.receipts, ...claims.events]);
  if (!fits)
    throw new SpragError(
      "owner_unverified",
      "The record of an erasure carries an answer for something else.",
    );
}
