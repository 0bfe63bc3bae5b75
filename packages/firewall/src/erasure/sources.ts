import { history, sources, type Transaction } from "@sprag/ledger";
import type { Copies, Copy } from "../engine/extensions.js";

// A mission's sources share their words, so all that they said goes together. Their names stay, for rules on `seen`.

/** A mission's sources, unless they have said nothing that is still kept. */
export async function sourcesOf(tx: Transaction, mission: string): Promise<Copy[]> {
  if ((await sources.oldestWord(tx, mission)) === undefined) return [];
  const erase = (writing: Transaction) => sources.removeContent(writing, mission);
  const all = await sources.all(tx, { mission, before: Number.MAX_SAFE_INTEGER });
  return all.map(({ name }) => ({ kind: "source", id: name, mission, erase }));
}

export const copiesOfSources: Copies<string> = async (tx, fits, after = "") => {
  const { missions, last } = await sources.missions(tx, after);
  const found: Copy[] = [];
  for (const mission of missions) {
    const fitsAt = (at: number) => fits({ mission, targets: [] }, at);
    if (fitsAt(Number.NEGATIVE_INFINITY) && fitsAt(await firstToldAt(tx, mission)))
      found.push(...(await sourcesOf(tx, mission)));
  }
  return { found, last };
};

/** A word has only its place between two events. It is as old as the earlier one, if that is its own mission's. */
async function firstToldAt(tx: Transaction, mission: string): Promise<number> {
  const seq = await sources.oldestWord(tx, mission);
  const around = seq === undefined ? [] : await history.page(tx, { after: seq - 2, limit: 2 });
  return around.find((event) => event.mission === mission || event.seq === seq)?.at ?? tx.now;
}
