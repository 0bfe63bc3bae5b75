import { digestOf, type JsonObject, SpragError, sameJson } from "@sprag/core";
import type { Acting } from "@sprag/firewall";
import { checkObligation, checkResources, type Resources, sharedName } from "@sprag/kernel";
import { marks, portfolio } from "@sprag/ledger";
import { NO_CAPACITY, readBook } from "./book.js";

/** Capacity may fall below what is accepted: that is a fact to record. The set of resources must still fit every demand. */
export async function setCapacity(
  { tx, owners, policy, owner, sign }: Acting,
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
  if (same && (await owners.isCapacityDeclared())) return;
  await portfolio.saveHead(tx, { ...head, capacityVersion: head.capacityVersion + 1, resources, spent });
  await marks.append(tx, ["capacity"], undefined, {
    type: "capacity_set",
    resources: resources as unknown as JsonObject,
    resetSpent,
    owner,
    signed: sign({ action: "set_capacity", seq: tx.nextSeq, resources: digestOf(resources), resetSpent }),
  });
}
