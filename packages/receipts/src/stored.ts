import type { Entry, ErasedEntry } from "./bundle.js";
import { Chains, ERASED_LINK } from "./chain.js";
import { Erasures } from "./erasure.js";
import { type Findings, ofReceipts } from "./findings.js";
import { Tally, type TallyOptions } from "./tally.js";

/**
 * Checks the receipts of one scope as its store has them. That needs no signing key, unlike a bundle. The record of an
 * erasure must come before the first receipt that it took.
 */
export async function verifyStored(
  entries: AsyncIterable<Entry | ErasedEntry>,
  log: { readonly ledger: string; readonly scope: string },
  options: TallyOptions & { onReceipt(count: number): void },
): Promise<Findings> {
  const [tally, chains, erasures] = [new Tally(options), new Chains(), new Erasures(log, options)];
  for await (const entry of entries) {
    if (entry.type === "erasure") {
      await erasures.addRecord(entry.jws);
    } else if (entry.type === "erased") {
      const { mission, number, hash } = entry;
      erasures.addReceipt(entry);
      chains.add({ ...log, mission, seq: number, prev: ERASED_LINK }, hash);
      if (number === 1) tally.missions++;
    } else {
      const { claims, hash } = await tally.add(entry.jws);
      chains.add(claims, hash);
      options.onReceipt(tally.count);
    }
  }
  return ofReceipts(chains.heads, tally, options.owners !== undefined, erasures);
}
