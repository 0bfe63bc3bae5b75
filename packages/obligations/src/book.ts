import { amountOf, type Basis } from "@sprag/core";
import {
  type Admission,
  type Amounts,
  admit,
  type Change,
  type Obligation,
  type Resources,
} from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";

export type Entry = portfolio.Entry<Obligation>;
export type Head = portfolio.Head<Resources>;

/** A scope's portfolio, as one transaction read it. */
export interface Book {
  readonly head: Head;
  readonly accepted: readonly Entry[];
  /** For each class: the greatest of its latest actuals, by resource. */
  readonly estimates: ReadonlyMap<string, Amounts>;
}

const ACTUALS_PER_CLASS = 10;

export const NO_CAPACITY: Head = { version: 0, capacityVersion: 0, resources: {}, spent: {} };

export async function readHead(tx: Transaction): Promise<Head> {
  return (await portfolio.head<Resources>(tx)) ?? NO_CAPACITY;
}

/** `proposal` is an obligation that is not accepted, whose class must be estimated too. */
export async function readBook(tx: Transaction, proposal?: Obligation): Promise<Book> {
  const head = await readHead(tx);
  const accepted = await portfolio.accepted<Obligation>(tx);
  const estimates = new Map<string, Amounts>();
  for (const name of new Set([proposal?.class, ...accepted.map(({ obligation }) => obligation.class)])) {
    if (name === undefined) continue;
    const nothing = Object.fromEntries(Object.keys(head.resources).map((resource) => [resource, 0]));
    estimates.set(name, raised(nothing, await portfolio.latestActuals(tx, name, ACTUALS_PER_CLASS)));
  }
  return { head, accepted, estimates };
}

export function versionsOf({ version, capacityVersion }: Head): Required<Omit<Basis, "policy">> {
  return { portfolio: version, capacity: capacityVersion };
}

/** Each of `amounts`, raised to the greatest of `floors` for the same resource. */
function raised(amounts: Amounts, floors: readonly (Amounts | undefined)[]): Amounts {
  if (floors.every((floor) => floor === undefined)) return amounts;
  return Object.fromEntries(
    Object.entries(amounts).map(([name, amount]) => [
      name,
      Math.max(amount, ...floors.map((floor) => amountOf(floor, name) ?? 0)),
    ]),
  );
}

/** What an obligation is expected to need: its declared demand, or more if its class has lately taken more. */
export function estimatedDemand({ estimates }: Book, obligation: Obligation): Amounts {
  return raised(obligation.demand, [
    obligation.class === undefined ? undefined : estimates.get(obligation.class),
  ]);
}

/** An obligation as admission counts it. No option can give back what is already used, or undercut the estimate. */
export function counted({ estimates }: Book, obligation: Obligation, entry?: Entry): Obligation {
  const floors = [obligation.class === undefined ? undefined : estimates.get(obligation.class), entry?.used];
  return {
    ...obligation,
    demand: raised(obligation.demand, [...floors, entry?.allowance]),
    options: obligation.options?.map((option) => ({ ...option, demand: raised(option.demand, floors) })),
  };
}

/** Runs `admit` on the book. What closed obligations spent is held back like a reserve. */
export function admitTo(
  book: Book,
  proposal: Obligation | undefined,
  search: { readonly exclude?: readonly (readonly Change[])[]; readonly budget?: number },
): Admission {
  const { resources, spent } = book.head;
  return admit({
    resources: Object.fromEntries(
      Object.entries(resources).map(([name, resource]) => [
        name,
        { ...resource, reserve: (resource.reserve ?? 0) + (amountOf(spent, name) ?? 0) },
      ]),
    ),
    obligations: book.accepted.map((entry) => counted(book, entry.obligation, entry)),
    proposal: proposal && counted(book, proposal),
    ...search,
  });
}

/** What is left and what is over, with no search for a way out. */
export function balanceOf(book: Book, proposal?: Obligation): Pick<Admission, "remaining" | "reasons"> {
  const { remaining, reasons } = admitTo(book, proposal, { budget: 0 });
  return { remaining, reasons: reasons.filter(({ code }) => code === "capacity") };
}

/** The sum of two sets of amounts. */
export function plus(left: Amounts, right: Amounts): Amounts {
  const names = new Set([...Object.keys(left), ...Object.keys(right)]);
  return Object.fromEntries(
    [...names].map((name) => [name, (amountOf(left, name) ?? 0) + (amountOf(right, name) ?? 0)]),
  );
}
