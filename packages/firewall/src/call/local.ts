import type { Basis, CallRecord, Json, Reason } from "@sprag/core";
import type { EffectDefinition } from "@sprag/effects";
import type { Admission, Refusal } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";

/** What a local effect finds in the ledger, and what it would do there. */
export interface Survey {
  readonly before: Json;
  /** The versions that it rests on, besides the policy's. */
  readonly versions?: Omit<Basis, "policy">;
  /** Whether an earlier attempt at the same effect still stands, so that a repeat may replay it. */
  readonly stillTrue: boolean;
  /** Why only an owner may let it run, whatever the policy says. */
  readonly ownersOnly?: Reason;
  /** It may run unless a rule says otherwise, whatever the policy's default. */
  readonly byDefault?: "allow";
  /** Why it will not be applied. `apply` then only records that, nobody is asked, and the attempt is `failed`. */
  readonly withheld?: string;
  readonly admission?: Admission;
  readonly change:
    | Refusal
    | {
        readonly expected: Json;
        /** Makes the change, and returns the state that the ledger then shows. */
        apply(tx: Transaction, attemptId: string): Promise<Json>;
      };
}

/**
 * An effect that changes only the ledger. It is decided like any other, and is then claimed, applied and
 * settled in one commit with its receipt.
 */
export interface LocalEffect {
  readonly definition: EffectDefinition;
  survey(tx: Transaction, call: CallRecord): Promise<Survey>;
}
