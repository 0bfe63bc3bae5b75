import { type AttemptRecord, amountOf, type Settlement } from "@sprag/core";
import { charged, type Hold } from "@sprag/firewall";
import type { Obligation, Resources } from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { plus } from "./book.js";

/** A claim draws on the allowance of its obligation, and a settlement corrects that to what was really used. */
export const allowances: Hold<"allowance"> = {
  load: async (tx, id) => (id === undefined ? undefined : portfolio.get<Obligation>(tx, id)),
  take: async (tx, attempt) => (attempt.settlement ? undefined : charge(tx, attempt)),
  settle: charge,
};

async function charge(tx: Transaction, attempt: AttemptRecord, settlement?: Settlement): Promise<void> {
  const { obligation: id, holdings } = attempt.claim;
  const entry = id !== undefined && holdings.uses && (await portfolio.get<Obligation>(tx, id));
  if (!entry) return;
  const resources = Object.keys(entry.allowance);
  const difference = (name: string) => {
    const reserved = amountOf(holdings.uses, name) ?? 0;
    return settlement
      ? charged(name, reserved, settlement) - charged(name, reserved, attempt.settlement)
      : reserved;
  };
  const drawn = Object.fromEntries(resources.map((name) => [name, difference(name)]));

  // An `unknown` attempt is settled again later, and is measured then.
  const figures = Object.entries((settlement?.status !== "unknown" && settlement?.actuals) || {});
  const actuals = figures.filter(([name]) => resources.includes(name));
  const measured =
    actuals.length > 0
      ? { actuals: plus(entry.measured?.actuals ?? {}, Object.fromEntries(actuals)), seq: tx.nextSeq }
      : entry.measured;
  await portfolio.save(tx, { ...entry, used: plus(entry.used, drawn), measured });

  // The obligation was closed while this attempt was open, so its reservation has gone into what is spent.
  const head = entry.status !== "accepted" && (await portfolio.head<Resources>(tx));
  if (head) {
    const spent = Object.entries(plus(head.spent, drawn)).map(([name, amount]) => [
      name,
      Math.max(0, amount),
    ]);
    await portfolio.saveHead(tx, { ...head, spent: Object.fromEntries(spent) });
  }
}
