import { SpragError } from "@sprag/core";
import type { LedgerAccess } from "@sprag/firewall";
import { attempts, erasures, history, receipts, type Transaction } from "@sprag/ledger";
import type { Entry, ErasedEntry } from "@sprag/receipts";

export const PAGE_SIZE = 100;

export function lostReceipts(): SpragError {
  return new SpragError("broken_chain", "The ledger has lost receipts that it once had. Run `sprag doctor`.");
}

/** What stands for a receipt, if it has been erased. */
export async function erasedOf(
  tx: Transaction,
  receipt: receipts.StoredReceipt,
): Promise<ErasedEntry | undefined> {
  const { mission, number, hash, seq, payload, erased_by: erasure } = receipt;
  if (payload !== "") return undefined;
  const event = await history.get(tx, seq);
  const attempt = event?.type === "settled" && (await attempts.get(tx, event.attemptId));
  if (!attempt || erasure === null) throw lostReceipts();
  const effect = attempt.claim.effect.type;
  return { type: "erased", mission, number, hash, seq, erasure, effect, status: event.status };
}

/** Gives a function that yields the signed record of an erasure, the first time that it is asked for. */
export function recordsOnce(ledger: LedgerAccess, scope: string): (number: number) => AsyncGenerator<Entry> {
  const shown = new Set<number>();
  return async function* (number) {
    if (shown.has(number)) return;
    shown.add(number);
    const stored = await ledger.read(scope, (tx) => erasures.get(tx, number));
    if (!stored) throw lostReceipts();
    yield { type: "erasure", jws: stored.record };
  };
}

/** A scope's or a mission's receipts, oldest first, with the erased ones and their records. */
export async function* storedReceipts(
  ledger: LedgerAccess,
  scope: string,
  mission: string | undefined,
): AsyncGenerator<Entry | ErasedEntry> {
  const recordOf = recordsOnce(ledger, scope);
  let after: receipts.StoredReceipt | undefined;
  do {
    const page = await ledger.read(scope, async (tx) => {
      const stored = await receipts.page(tx, { mission, after, limit: PAGE_SIZE });
      return Promise.all(stored.map(async (receipt) => ({ receipt, erased: await erasedOf(tx, receipt) })));
    });
    for (const { receipt, erased } of page) {
      if (erased) yield* recordOf(erased.erasure);
      yield erased ?? { type: "receipt", jws: await ledger.receipt(scope, receipt) };
    }
    after = page[PAGE_SIZE - 1]?.receipt;
  } while (after);
}
