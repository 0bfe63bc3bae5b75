import { digestOf, type JsonObject, SpragError, sameJson } from "@sprag/core";
import { type CompiledPolicy, checkObligation, checkResources, type Resources } from "@sprag/kernel";
import { marks, portfolio, type Transaction } from "@sprag/ledger";
import type { Hand } from "../owner/hand.js";
import { isCapacitySigned } from "../owner/vouched.js";
import { sharedName } from "./allowance.js";
import { NO_CAPACITY, readBook } from "./book.js";

/** Capacity may fall below what is accepted: that is a fact to record. The set of resources must still fit every demand. */
export async function setCapacity(
  tx: Transaction,
  policy: CompiledPolicy,
  { owner, roster, sign }: Hand,
  resources: Resources,
  resetSpent: boolean,
): Promise<void> {
  checkResources(resources);
  const clash = sharedName(policy, resources);
  if (clash) throw new SpragError("invalid_portfolio", clash);
  const { head, accepted } = await readBook(tx);
  for (const { obligation } of accepted) checkObligation(obligation, resources);

  const spent = resetSpent ? {} : head.spent;
  // Declaring the same capacity at every start must not make every open evaluation stale.
  const same = head !== NO_CAPACITY && sameJson([head.resources, head.spent], [resources, spent]);
  if (same && (!roster || (await isCapacitySigned(tx, roster)))) return;
  await portfolio.saveHead(tx, { ...head, capacityVersion: head.capacityVersion + 1, resources, spent });
  await marks.append(tx, ["capacity"], undefined, {
    type: "capacity_set",
    resources: resources as unknown as JsonObject,
    resetSpent,
    owner,
    signed: sign({ action: "set_capacity", seq: tx.nextSeq, resources: digestOf(resources), resetSpent }),
  });
}
