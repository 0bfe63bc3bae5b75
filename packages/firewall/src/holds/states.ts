import type { Keyed } from "@sprag/core";
import { didEstablish, type RecordedState } from "@sprag/kernel";
import { states, type Transaction, unconsumed } from "@sprag/ledger";
import type { Hold } from "./hold.js";

/** A claim reserves the states that it consumes, and suspends those that its success will establish. */
export const statesHold: Hold<"states"> = {
  load: async (tx, needs, mission) => ({
    recorded: await recordedAmong(tx, mission, [...needs.requires, ...needs.establishes, ...needs.upstream]),
    ...needs,
  }),

  take: (tx, { id, claim }) => states.take(tx, claim.mission, id, claim.holdings),

  async settle(tx, { id: attemptId, claim: { mission, holdings, at } }, settlement) {
    if (settlement.status === "failed") await states.restore(tx, mission, attemptId, holdings);
    for (const { name, key, trustReply, consumeWithinMs } of holdings.establishes ?? []) {
      if (!didEstablish(settlement, trustReply)) continue;
      // A state is as old as its claim: a backup holds the data of its start, however late it is confirmed.
      await states.establish(tx, mission, { name, key, attemptId, at }, holdings.derivedFrom ?? []);
      if (consumeWithinMs !== undefined)
        await unconsumed.add(tx, mission, { name, key, attemptId }, at + consumeWithinMs);
    }
    if (settlement.status !== "verified" && settlement.status !== "unverified") return;
    for (const { name, key, attemptId: origin } of holdings.consumes ?? [])
      if (origin !== undefined) await unconsumed.remove(tx, mission, { name, key, attemptId: origin });
  },
};

export async function recordedAmong(
  tx: Transaction,
  mission: string,
  wanted: readonly Keyed[],
): Promise<RecordedState[]> {
  return (await Promise.all(wanted.map((state) => states.get(tx, mission, state)))).filter(
    (state) => state !== undefined,
  );
}
