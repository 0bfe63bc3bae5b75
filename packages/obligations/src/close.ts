import type { CallRecord } from "@sprag/core";
import type { LocalCheck } from "@sprag/firewall";
import { type Obligation, reject } from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { entryState, saving } from "./accept.js";
import { plus, readHead } from "./book.js";

/** Closing an obligation frees its allowance. What it used stays spent. */
export async function checkClosing(
  tx: Transaction,
  call: CallRecord,
  status: "finished" | "cancelled",
): Promise<LocalCheck> {
  const id = String(call.effect.params.id);
  const head = await readHead(tx);
  const entry = await portfolio.getEvenErased<Obligation>(tx, id);
  const found = { before: entryState(head, entry), stillTrue: entry?.status === status };
  if (entry?.status !== "accepted") {
    const state = entry && entry.status !== "planned" ? `is already ${entry.status}` : "was never accepted";
    const message = `The obligation ${JSON.stringify(id)} ${state}.`;
    return { ...found, refusal: reject({ code: "invalid_effect", field: "id", message }) };
  }
  return { ...found, change: saving({ ...head, spent: plus(head.spent, entry.used) }, { ...entry, status }) };
}
