import type { HistoryEvent } from "@sprag/core";
import { history, type Transaction } from "@sprag/ledger";
import { DEFAULT_NAME } from "../call/context.js";
import { NOTHING, PAGE_SIZE, type Selection, type Taken } from "./select.js";

/**
 * One page of what a mission has said with no target: its notes, and the blocks of its invalid calls. Any of them may
 * be about a target that it has called on. The default mission serves everybody, so there they must name the target.
 */
export async function selectNotes(
  tx: Transaction,
  { mission, target }: { readonly mission: string; readonly target: string },
  after = 0,
): Promise<Selection<number>> {
  const name = wordsOf(target.split(/[/:]/).findLast(Boolean) ?? target);
  const page = await history.page(tx, { mission, after, limit: PAGE_SIZE });
  const events = page.filter((event): event is Taken => {
    const text = event.erased ? undefined : untargetedText(event);
    return text !== undefined && (mission !== DEFAULT_NAME || wordsOf(text).includes(name));
  });
  const notes = events.filter(({ type }) => type === "noted").length;
  const counts = { ...NOTHING, notes, blocks: events.length - notes };
  return { events, copies: [], counts, left: [], last: page[PAGE_SIZE - 1]?.seq };
}

function untargetedText(event: HistoryEvent): string | undefined {
  if (event.type === "noted") return event.text;
  if (event.type !== "blocked" || event.effect) return undefined;
  return event.reasons.map(({ message }) => message).join(" ");
}

/** These scripts put no space between a name and the next word. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]/gu;

/** Every word stands between spaces, so that `C7` is not found in `C70`. */
function wordsOf(text: string): string {
  const spaced = text.normalize("NFKC").toLowerCase().replace(UNSPACED, " $& ");
  return ` ${spaced.match(/[\p{L}\p{N}]+/gu)?.join(" ")} `;
}
