// It alone adds to the search index. It follows history when somebody searches, so a call pays nothing for it.
import type { HistoryEvent } from "@sprag/core";
import type { LedgerAccess } from "@sprag/firewall";
import { wordsIn, wordsOf } from "@sprag/kernel";
import { history, search, type Transaction } from "@sprag/ledger";

/** Long enough to tell apart ids that share a long start. */
export const WORD_LENGTH = 64;

/** Calls in the scope wait while a page is written, so it is short. */
const EVENTS_PER_COMMIT = 200;

function wordsOfEvent(event: HistoryEvent, mission: string): string[] {
  const call = event.type === "requested" ? event.request : event;
  if (!("effect" in call) || !call.effect) return wordsIn(mission, WORD_LENGTH);
  const description = "description" in call ? call.description : undefined;
  return wordsOf({ mission, effect: call.effect, parts: call.parts, description }, WORD_LENGTH);
}

/** It gives the place that the index has reached. */
async function indexPage(tx: Transaction): Promise<number> {
  const after = await search.position(tx);
  const events = await history.page(tx, { after, limit: EVENTS_PER_COMMIT });
  const added = new Set<string>();
  for (const event of events) {
    const { mission, seq } = event;
    if (mission === undefined) continue;
    for (const word of wordsOfEvent(event, mission)) {
      const key = `${word} ${mission}`;
      if (!added.has(key)) await search.add(tx, mission, word, seq);
      added.add(key);
    }
  }
  const reached = events.at(-1)?.seq ?? tx.nextSeq - 1;
  await search.moveTo(tx, reached);
  return reached;
}

/** Brings a scope's index up to the present. Any number of processes can share the work, and it goes on after a crash. */
export async function catchUp(ledger: LedgerAccess, scope: string): Promise<void> {
  let [reached, last] = await ledger.read(
    scope,
    async (tx) => [await search.position(tx), tx.nextSeq - 1] as const,
  );
  while (reached < last) {
    reached = await ledger.write(scope, indexPage);
    await ledger.breathe();
  }
}
