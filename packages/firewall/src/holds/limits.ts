import { limits } from "@sprag/ledger";
import { charged } from "./amounts.js";
import type { Hold } from "./hold.js";

/** A claim reserves its amount of each limit, and a settlement replaces that with what was really used. */
export const limitsHold: Hold<"counters"> = {
  load: (tx, draws) =>
    Promise.all(
      draws.map(async (draw) => {
        const { used, ahead, erased } = await limits.used(tx, draw);
        const excess = used + draw.amount - draw.max;
        const fitsAt =
          excess > 0 && draw.amount <= draw.max ? await limits.freedAt(tx, draw, excess) : undefined;
        return { used, ahead, erased, fitsAt, ...draw };
      }),
    ),

  async take(tx, { id, settlement }, counters) {
    if (!settlement) for (const counter of counters) await limits.reserve(tx, counter, id);
  },

  async settle(tx, { id: attemptId, claim, settlement: previous }, settlement) {
    for (const { name, key, amount: reserved } of claim.holdings.limits ?? []) {
      const amount = charged(name, reserved, settlement);
      if (amount !== charged(name, reserved, previous))
        await limits.correct(tx, { name, key, at: claim.at, attemptId, amount });
    }
  },
};
