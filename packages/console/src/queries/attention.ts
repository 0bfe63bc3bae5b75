import { type AttentionEntry, attentionIn } from "@sprag/firewall";
import { history, type Transaction } from "@sprag/ledger";
import { LIMIT, OLDEST, type Page, pageOf, seqFrom } from "./page.js";
import type { Reader } from "./reader.js";
import { type AttemptView, attemptView } from "./status.js";

/** An entry of `firewall.attention()`, with its attempt. */
export interface AttentionView extends AttentionEntry {
  readonly attempt?: AttemptView;
}

/** Oldest first. The cursor is a place in the list, since many entries may have the same time. */
export async function attention(
  { tx, owners }: Reader,
  kinds?: readonly string[],
  cursor?: string,
): Promise<Page<AttentionView>> {
  const from = seqFrom(cursor, OLDEST);
  const entries = (await attentionIn(tx, owners))
    .filter(({ kind }) => kinds?.includes(kind) ?? true)
    .sort((left, right) => left.at - right.at);
  const rows = entries.slice(from, from + LIMIT).map((entry, index) => ({ entry, place: from + index }));
  return pageOf(
    rows,
    ({ place }) => place,
    async ({ entry }) => ({
      ...entry,
      attempt: entry.attemptId === undefined ? undefined : await attemptView(tx, entry.attemptId),
    }),
  );
}

const RECENT_EVENTS = 2000;
const EVENTS_PER_READ = 100;

/** Who reviewed an entry, and with what note, if that was among the scope's latest events. */
export async function recentReview(
  tx: Transaction,
  id: string,
): Promise<{ owner: string; note: string } | undefined> {
  for (let end = tx.nextSeq - 1; end > Math.max(0, tx.nextSeq - RECENT_EVENTS); end -= EVENTS_PER_READ) {
    for (const event of await history.page(tx, { after: end - EVENTS_PER_READ, limit: EVENTS_PER_READ })) {
      if (event.type !== "reviewed") continue;
      const subject =
        "attemptId" in event ? event.attemptId : "requestId" in event ? event.requestId : event.breakerId;
      if (subject === id) return { owner: event.owner, note: event.note };
    }
  }
  return undefined;
}
