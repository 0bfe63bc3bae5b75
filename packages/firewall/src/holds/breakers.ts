import { healthShown, isOpen } from "@sprag/kernel";
import { breakers } from "@sprag/ledger";
import type { Hold } from "./hold.js";

/** A claim through an open breaker is its one trial, and the end of each dispatch feeds the breaker. */
export const breakersHold: Hold<"circuits"> = {
  load: (tx, circuits) =>
    Promise.all(circuits.map(async (circuit) => ({ ...circuit, ...(await breakers.get(tx, circuit)) }))),

  async take(tx, { id }, circuits) {
    for (const circuit of circuits) await breakers.recall(tx, circuit);
    for (const circuit of circuits.filter(isOpen)) await breakers.startTrial(tx, circuit, id);
  },

  async settle(tx, attempt, { status, reply, resolvedBy }) {
    // A later read or an owner's word says nothing of how the target is doing now.
    if (attempt.status !== "running" || resolvedBy !== undefined) return;
    for (const circuit of attempt.claim.holdings.breakers ?? []) {
      const health = healthShown(status, reply, circuit.refusals);
      if (health) await breakers.feed(tx, circuit, health);
    }
  },
};
