import { amountOf } from "@sprag/core";
import type { Portfolio, Resource, ResourceUse } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";
import { balanceOf, readBook } from "./book.js";

export async function portfolioOf(tx: Transaction): Promise<Portfolio> {
  const book = await readBook(tx);
  const { version, capacityVersion, resources } = book.head;
  const { remaining, reasons } = balanceOf(book);
  const useOf = (name: string, { reserve = 0, ...resource }: Resource): ResourceUse => {
    const spent = amountOf(book.head.spent, name) ?? 0;
    const left = amountOf(remaining, name) ?? 0;
    return {
      ...resource,
      reserve,
      spent,
      committed: resource.capacity - reserve - spent - left,
      remaining: left,
    };
  };
  return {
    version,
    capacityVersion,
    resources: Object.fromEntries(
      Object.entries(resources).map(([name, resource]) => [name, useOf(name, resource)]),
    ),
    remaining,
    obligations: book.accepted
      .map(({ obligation, allowance, used, measured }) => ({
        ...obligation,
        allowance,
        used,
        actuals: measured?.actuals ?? {},
      }))
      .sort((left, right) => (left.id < right.id ? -1 : 1)),
    over: reasons.map((reason) => ({ ...reason, code: "capacity" })),
  };
}
