import type { AttemptRecord, Settlement } from "@sprag/core";
import { didEstablish, type Facts, healthShown, isOpen } from "@sprag/kernel";
import { blocks, breakers, grants, limits, states, type Transaction } from "@sprag/ledger";
import { chargeAllowance } from "../portfolio/allowance.js";
import { charged } from "./amounts.js";

/** Takes what a claim needs: its grant's use, its share of each limit, a breaker's trial, its states and allowance. */
export async function takeHoldings(tx: Transaction, attempt: AttemptRecord, facts: Facts): Promise<void> {
  const { id, claim } = attempt;
  if (claim.authority.kind === "grant") await grants.use(tx, claim.authority.grantId);
  for (const usage of facts.usage) await limits.reserve(tx, usage, id);
  for (const circuit of facts.circuits.filter(isOpen)) await breakers.startTrial(tx, circuit, id);
  await states.take(tx, claim.mission, id, claim.holdings);
  await chargeAllowance(tx, attempt);
}

/** Keeps, corrects or gives back what a claim took. `attempt` is as it was before the settlement. */
export async function settleHoldings(
  tx: Transaction,
  attempt: AttemptRecord,
  settlement: Settlement,
): Promise<void> {
  const { id: attemptId, claim } = attempt;
  const { mission, holdings } = claim;
  const { status, reply } = settlement;

  for (const { name, key, amount: reserved } of holdings.limits ?? []) {
    const amount = charged(name, reserved, settlement);
    if (amount !== charged(name, reserved, attempt.settlement))
      await limits.correct(tx, { name, key, at: claim.at, attemptId, amount });
  }

  // A later read or an owner's word says nothing of how the target is doing now.
  const endsDispatch = attempt.status === "running" && settlement.resolvedBy === undefined;
  for (const circuit of endsDispatch ? (holdings.breakers ?? []) : []) {
    const health = healthShown(status, reply, circuit.refusals);
    if (health) await breakers.feed(tx, circuit, health);
  }

  if (status === "failed") await states.restore(tx, mission, attemptId, holdings);
  // A state is as old as its claim: a backup holds the data of its start, however late it is confirmed.
  const { at } = claim;
  for (const { name, key, trustReply } of holdings.establishes ?? []) {
    if (didEstablish(status, reply, trustReply))
      await states.establish(tx, mission, { name, key, attemptId, at }, holdings.derivedFrom ?? []);
  }

  await chargeAllowance(tx, attempt, settlement);
  if (status === "verified" || status === "unverified") await blocks.recover(tx, mission, claim.effect.type);
}
