import { type SqlBool, sql } from "kysely";
import { aliasOf, firstUnder, indexable, spellingsOf, stored } from "../statement.js";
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
  /** For one that is `planned`: the mission and the time of the replan. */
  readonly plannedIn?: { readonly mission: string; readonly at: number };
  /** Its `obligation` has only a class, and an alias for its id. */
  readonly erased?: true;
}

const PAGE_SIZE = 100;

const heads = table("portfolios");
const entries = table("obligations");

const selectOne = entries.selecting(["id"], (query) => query.select("body"));
// The scope is not matched by index, so that only the primary key gives the order for free.
const selectPage = entries.selecting([], (query, p: { scope: string; after: string }) =>
  query
    .clearWhere()
    .select(["id", "body"])
    .where("id", ">", p.after)
    .where(sql<SqlBool>`scope || '' = ${p.scope}`)
    .orderBy("id")
    .limit(PAGE_SIZE),
);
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

/** The same, or what an erasure has left of it. */
export async function getEvenErased<Obligation>(
  tx: Transaction,
  id: string,
): Promise<Entry<Obligation> | undefined> {
  const row = await firstUnder(spellingsOf(tx, id), (spelling) => selectOne(tx, { id: spelling }));
  return row && stored(row.body);
}

/** Some entries of any status, and the place to go on from if there may be more. */
export async function page<Obligation>(
  tx: Transaction,
  after: string,
): Promise<{ entries: Entry<Obligation>[]; last: string | undefined }> {
  const rows = await selectPage(tx, { after });
  return { entries: rows.map(({ body }) => stored(body)), last: rows[PAGE_SIZE - 1]?.id };
}

/** Erases an entry that still has this status. A closed one's id stays taken, and its actuals count for its class. */
export async function erase(tx: Transaction, id: string, status: Entry<unknown>["status"]): Promise<void> {
  const entry = await get<{ class?: string }>(tx, id);
  if (entry?.status !== status) return;
  await entries.remove(tx, { id: indexable(id) });
  if (status === "planned") return;
  const obligation = { id: aliasOf(tx, id), class: entry.obligation.class };
  await save(tx, {
    erased: true,
    status,
    obligation,
    fingerprint: "",
    allowance: {},
    used: {},
    measured: entry.measured,
  });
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
