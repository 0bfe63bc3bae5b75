import { type In, indexable, statement, stored } from "../statement.js";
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

const selectHead = statement((db, p: In) =>
  db.selectFrom("portfolios").selectAll().where("scope", "=", p.scope),
);
const upsertHead = statement(
  (db, p: In<{ version: number; capacityVersion: number; resources: string; spent: string }>) => {
    const head = {
      version: p.version,
      capacity_version: p.capacityVersion,
      resources: p.resources,
      spent: p.spent,
    };
    return db
      .insertInto("portfolios")
      .values({ scope: p.scope, ...head })
      .onConflict((conflict) => conflict.column("scope").doUpdateSet(head));
  },
);
const selectOne = statement((db, p: In<{ id: string }>) =>
  db.selectFrom("obligations").select("body").where("scope", "=", p.scope).where("id", "=", p.id),
);
const selectAccepted = statement((db, p: In) =>
  db.selectFrom("obligations").select("body").where("scope", "=", p.scope).where("status", "=", "accepted"),
);
const selectMeasured = statement((db, p: In<{ class: string; limit: number }>) =>
  db
    .selectFrom("obligations")
    .select("body")
    .where("scope", "=", p.scope)
    .where("class", "=", p.class)
    .where("measured_seq", "is not", null)
    .orderBy("measured_seq", "desc")
    .limit(p.limit),
);
const upsertOne = statement(
  (db, p: In<{ id: string; status: string; class?: string; measuredSeq?: number; body: string }>) => {
    const entry = { status: p.status, class: p.class, measured_seq: p.measuredSeq, body: p.body };
    return db
      .insertInto("obligations")
      .values({ scope: p.scope, id: p.id, ...entry })
      .onConflict((conflict) => conflict.columns(["id", "scope"]).doUpdateSet(entry));
  },
);

/** `undefined` until an owner has set a capacity. */
export async function head<Resources>(tx: Transaction): Promise<Head<Resources> | undefined> {
  const [row] = await selectHead(tx, {});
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
  await upsertHead(tx, {
    ...next,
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
  await upsertOne(tx, {
    id: indexable(obligation.id),
    status,
    class: obligation.class && indexable(obligation.class),
    measuredSeq: measured?.seq,
    body: JSON.stringify(entry),
  });
}
