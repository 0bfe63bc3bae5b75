import type { CallRecord, Effect, InvalidEffect, Json } from "@sprag/core";
import type { EffectDefinition } from "@sprag/effects";
import type {
  Admins,
  Admission,
  CompiledPolicy,
  LocalFindings,
  Plan,
  Portfolio,
  Resources,
} from "@sprag/kernel";
import type { receipts, Transaction } from "@sprag/ledger";
import type { ConsistencyProof, InclusionProof, Signer } from "@sprag/receipts";
import type { Hold } from "../holds/hold.js";
import type { OwnerRecords } from "../owners/records.js";
import type { OwnerSigner } from "../owners/roster.js";

/** What the packages above the firewall plug into it. */
export interface Extensions {
  readonly localEffects: readonly LocalEffect[];
  /** What stands behind `context.obligation`, `firewall.portfolio` and `owner.setCapacity`. */
  readonly obligations: {
    readonly allowances: Hold<"allowance">;
    portfolio(tx: Transaction): Promise<Portfolio>;
    setCapacity(acting: Acting, resources: Resources, resetSpent: boolean): Promise<void>;
  };
  /** What stands behind a firewall's checkpoints and proofs. */
  readonly audit: {
    signCheckpoint(ledger: LedgerAccess, scope: string): Promise<{ readonly jws: string }>;
    proveInclusion(ledger: LedgerAccess, receipt: string, checkpoint: string): Promise<InclusionProof>;
    proveConsistency(ledger: LedgerAccess, older: string, newer: string): Promise<ConsistencyProof>;
  };
}

type Work<T> = (tx: Transaction, owners: OwnerRecords) => Promise<T>;

/** A firewall's ledger, under its clock and its owners. */
export interface LedgerAccess {
  readonly id: string;
  read<T>(scope: string, work: Work<T>): Promise<T>;
  /** Commits `work` under the scope's lock, and tells the host of its events. */
  write<T>(scope: string, work: Work<T>): Promise<T>;
  /** Writes the events of the requests that have escalated, expired or lapsed, in one scope or in all. */
  recordDue(scope: string | undefined): Promise<void>;
  /** A stored receipt as a JWS. One that is unsigned is signed now. @throws SpragError `signer_unavailable` */
  receipt(scope: string, stored: receipts.StoredReceipt): Promise<string>;
  /** The same, or nothing where it is unsigned and this process has no key. */
  receiptIfSignable(scope: string, stored: receipts.StoredReceipt | undefined): Promise<string | undefined>;
  /** Lets timers and I/O run. SQLite answers without leaving the thread, so a long job would starve calls. */
  breathe(): Promise<void>;
  newId(prefix: string): string;
  /** This process's key, as the ledger now lists it. @throws SpragError `signer_unavailable` */
  signer(): Promise<Signer>;
  /** The file of the signing key that is kept beside a SQLite ledger. */
  readonly keyFile: string | undefined;
}

/** What an owner's action works with. */
export interface Acting extends OwnerSigner {
  readonly tx: Transaction;
  readonly owners: OwnerRecords;
  readonly policy: CompiledPolicy;
  readonly admins: Admins;
}

/**
 * An effect that changes only the ledger. It is decided like any other, and is then claimed, applied and settled in
 * one commit with its receipt.
 */
export interface LocalEffect {
  readonly definition: EffectDefinition;
  /** Stands in for the read of a target, and is the effect's own check. It runs in the transaction that decides. */
  check(tx: Transaction, call: CallRecord, owners: OwnerRecords): Promise<LocalCheck>;
  /** The effect that carries out a plan, for `authorize` to ask about when this one does not fit without it. */
  replanWith?(call: CallRecord, plan: Pick<Plan, "changes">): Effect<unknown> | InvalidEffect;
  /** What it keeps outside history, for an erasure to take. */
  readonly copies?: Copies<never>;
  /** Whether its params list a call that goes with an erasure of `target`. That erasure then takes this effect too. */
  listsCallOn?(tx: Transaction, effect: Effect, target: string): Promise<boolean>;
}

/** Whether an erasure's filter takes something of a mission, on some targets, that was last active at a time. */
export type Fits = (
  about: { readonly mission?: string; readonly targets: readonly string[] },
  lastAt: number,
) => boolean;

/** One record outside history that fits an erasure's filter. `why` says, as a sentence, why it must stay. */
export type Copy = {
  readonly kind: "run" | "deferredCall" | "obligation" | "source";
  readonly id: string;
  readonly mission: string;
} & ({ readonly why: string } | { erase(tx: Transaction): Promise<void> });

/** Reads one page of such records. `last` is the place to go on from, and is absent at the end. */
export type Copies<Place> = (
  tx: Transaction,
  fits: Fits,
  after: Place | undefined,
) => Promise<{ readonly found: readonly Copy[]; readonly last: unknown }>;

/** What a local effect finds in the ledger, and what it would do there. It has either a `refusal` or a `change`. */
export interface LocalCheck extends LocalFindings {
  readonly before: Json;
  /** Whether an earlier attempt at the same effect still stands, so that a repeat may replay it. */
  readonly stillTrue: boolean;
  readonly admission?: Admission;
  readonly change?: {
    readonly expected: Json;
    /** Makes the change, and returns the state that the ledger then shows. */
    apply(tx: Transaction, attemptId: string): Promise<Json>;
  };
}
