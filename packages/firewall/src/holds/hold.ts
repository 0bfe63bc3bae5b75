import type { AttemptRecord, Settlement } from "@sprag/core";
import type { Kind, Loaded, Needs } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";

/** Something that a claim takes, and that its settlement keeps, corrects or gives back. */
export interface Hold<Name extends Kind> {
  /** Loads the fact that its check has asked for. */
  load(tx: Transaction, need: Needs[Name], mission: string): Promise<Loaded[Name]>;
  /** Takes what `attempt.claim.holdings` lists. An attempt that has a settlement already is being sent again. */
  take(tx: Transaction, attempt: AttemptRecord, fact: Loaded[Name]): Promise<void>;
  /** `attempt` is as it was before the settlement. No policy is at hand here, so all comes from the claim. */
  settle(tx: Transaction, attempt: AttemptRecord, settlement: Settlement): Promise<void>;
}
