import { indexable, stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

type Amounts = Readonly<Record<string, number>>;

/** A scope's resources, and the versions that admissions compare and swap. */
export interface Head<Resources> {
  readonly version: number;
  readonly capacityVersion: number;
  readonly resources: Resources;
  /** What finished and cancelled obligations used. */
  readonly spent: Amounts;
}

/** An obligation as the ledger keeps it. */
export interface Entry<Obligation> {
  /** `planned` is a proposal that an approved plan has changed, and that is not accepted yet. */
  readonly status: "planned" | "accepted" | "finished" | "cancelled";
  /** Its present form. */
  readonly obligation: Obligation;
  /** The fingerprint that it was proposed under. */
  readonly fingerprint: string;
  readonly allowance: Amounts;
  /** What its effects have drawn: reservations, corrected by actuals. */
  readonly used: Amounts;
  /** The sum of its effects' actuals, and the place in history of the latest. */
  readonly measured?: { readonly actuals: Amounts; readonly seq: number };
}

const heads = table("portfolios");
const entries = table("obligations");

const selectOne = entries.selecting(["id"], (query) => query.select("body"));
const selectAccepted = entries.selecting([], (query) =>
  query.select("body").where("status", "=", "accepted"),
);
const selectMeasured = entries.selecting(["class"], (query, p: { limit: number }) =>
  query.select("body").where("measured_seq", "is not", null).orderBy("measured_seq", "desc").limit(p.limit),
);

/** `undefined` until an owner has set a capacity. */
export async function head<Resources>(tx: Transaction): Promise<Head<Resources> | undefined> {
  const row = await heads.get(tx, {});
  return (
    row && {
      version: row.version,
      capacityVersion: row.capacity_version,
      resources: stored(row.resources),
      spent: stored(row.spent),
    }
  );
}

export async function saveHead(tx: Transaction, next: Head<unknown>): Promise<void> {
  await heads.put(tx, {
    version: next.version,
    capacity_version: next.capacityVersion,
    resources: JSON.stringify(next.resources),
    spent: JSON.stringify(next.spent),
  });
}

export async function get<Obligation>(tx: Transaction, id: string): Promise<Entry<Obligation> | undefined> {
  const [row] = await selectOne(tx, { id: indexable(id) });
  return row && stored(row.body);
}

export async function accepted<Obligation>(tx: Transaction): Promise<Entry<Obligation>[]> {
  return (await selectAccepted(tx, {})).map(({ body }) => stored(body));
}

/** The actuals of the obligations of a class that were measured last. */
export async function latestActuals(tx: Transaction, name: string, limit: number): Promise<Amounts[]> {
  const rows = await selectMeasured(tx, { class: indexable(name), limit });
  return rows.map(({ body }) => stored<Entry<unknown>>(body).measured?.actuals ?? {});
}

export async function save(
  tx: Transaction,
  entry: Entry<{ readonly id: string; readonly class?: string }>,
): Promise<void> {
  const { status, obligation, measured } = entry;
  await entries.put(tx, {
    id: indexable(obligation.id),
    status,
    class: obligation.class && indexable(obligation.class),
    measured_seq: measured?.seq,
    body: JSON.stringify(entry),
  });
}
