import type { Copies, Copy, Fits } from "@sprag/firewall";
import type { Obligation } from "@sprag/kernel";
import { attempts, history, portfolio, type Transaction, targets } from "@sprag/ledger";
import type { Entry } from "./book.js";

/** The obligations that an erasure reaches: by the call that accepted or closed them, or as the target `obligation/ID`. */
export const copiesOfObligations: Copies<string> = async (tx, fits, after = "") => {
  const { entries, last } = await portfolio.page<Obligation>(tx, after);
  const drawnOn = new Set((await attempts.open(tx)).map(({ claim }) => claim.obligation));
  const found: Copy[] = [];
  for (const entry of entries) {
    const { status, obligation, erased } = entry;
    const mission = erased ? undefined : await missionThatFits(tx, fits, entry);
    if (mission === undefined) continue;
    const about = { kind: "obligation", id: obligation.id, mission } as const;
    if (status === "accepted")
      found.push({ ...about, why: "It is still accepted. Finish or cancel it first." });
    else if (drawnOn.has(obligation.id)) found.push({ ...about, why: "An unresolved attempt draws on it." });
    else found.push({ ...about, erase: (tx) => portfolio.erase(tx, obligation.id, status) });
  }
  return { found, last };
};

async function missionThatFits(tx: Transaction, fits: Fits, entry: Entry): Promise<string | undefined> {
  const { status, obligation, fingerprint, plannedIn = { mission: "", at: 0 } } = entry;
  const own = [`obligation/${obligation.id}`];
  const calls = status === "planned" ? [plannedIn] : await latestCalls(tx, fingerprint, own);
  const lastAt = Math.max(0, ...calls.map(({ at }) => at));
  return calls.find(({ mission }) => fits({ mission, targets: own }, lastAt))?.mission;
}

/** An acceptance holds its fingerprint, and a closing its target. Their missions and times outlive an erasure. */
async function latestCalls(tx: Transaction, fingerprint: string, own: string[]) {
  const holds = await targets.of(tx, { effect: { type: "", params: {}, fingerprint, targets: own } });
  const found = await Promise.all(
    holds.map(({ claimed }) => (claimed > 0 ? history.page(tx, { after: claimed - 1, limit: 1 }) : [])),
  );
  return found.flat().map(({ mission = "", at }) => ({ mission, at }));
}
