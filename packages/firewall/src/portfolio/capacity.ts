import { type JsonObject, SpragError, sameJson } from "@sprag/core";
import { type CompiledPolicy, checkObligation, checkResources, type Resources } from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { sharedName } from "./allowance.js";
import { NO_CAPACITY, readBook } from "./book.js";

/** Capacity may fall below what is accepted: that is a fact to record. The set of resources must still fit every demand. */
export async function setCapacity(
  tx: Transaction,
  policy: CompiledPolicy,
  owner: string,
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
  if (head !== NO_CAPACITY && sameJson([head.resources, head.spent], [resources, spent])) return;
  await portfolio.saveHead(tx, { ...head, capacityVersion: head.capacityVersion + 1, resources, spent });
  await tx.append(undefined, {
    type: "capacity_set",
    resources: resources as unknown as JsonObject,
    resetSpent,
    owner,
  });
}
