import { ALIAS_MARK } from "@sprag/core";
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { asInserted, type In, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as requests from "./requests.js";

// After an erasure, three indexes are read through for the rows that lead to something erased. Two have keys that no
// event repeats, such as a second key that a replay adopted. The third, of targets, is in no order that history has,
// so moving its rows with their events would write two pages for each.

const PAGE_SIZE = 1000;

/** A row that must move to its alias. Sorted by `place`, such rows are in the order of where they are going. */
export interface StaleRow<Row> {
  readonly row: Row;
  readonly alias: string;
  readonly place: string;
}

/** One pass through an index. Calls go on between any two of its steps. */
export interface Sweep<Row> {
  /** The rows of a page that must move, and where the next page starts. */
  read(tx: Transaction, after: Row | undefined): Promise<{ stale: StaleRow<Row>[]; last: Row | undefined }>;
  /** Writes a row under its alias. A lookup still prefers the row itself. */
  copy(tx: Transaction, stale: StaleRow<Row>): Promise<unknown>;
  /** Removes a row that has been copied, unless a call has changed it. Without this, `copy` does both. */
  remove?(tx: Transaction, stale: StaleRow<Row>): Promise<unknown>;
}

const operations = table("operations");
const targets = table("targets");
const filings = table("filings");

const fingerprintOf = (column: string, db: Kysely<Tables>, p: In) =>
  table("attempts").from(db, p).select("fingerprint").where("id", "=", sql.ref<string>(column)).as("attempt");
const isErased = (fingerprint: string | null) => fingerprint?.startsWith(ALIAS_MARK) === true;
const lastOf = <Row>(page: readonly Row[]) => page[PAGE_SIZE - 1];

function staleRow<Row>(tx: Transaction, row: Row, key: string, within = ""): StaleRow<Row> {
  const alias = tx.aliases.newest(key);
  return { row, alias, place: within + alias };
}

type Operation = Omit<Tables["operations"], "scope">;

const selectOperations = operations.selecting([], (query, p: In<Pick<Operation, "mission" | "key">>, db) =>
  query
    .select(["mission", "key", "fingerprint", "attempt_id", fingerprintOf("operations.attempt_id", db, p)])
    .where(sql<SqlBool>`(mission, key) > (${p.mission}, ${p.key})`)
    .orderBy("mission")
    .orderBy("key")
    .limit(PAGE_SIZE),
);
const deleteUnchanged = statement((db, p: In<Operation>) =>
  db
    .deleteFrom("operations")
    .where(sql<SqlBool>`scope = ${p.scope} and mission = ${p.mission} and key = ${p.key}`)
    .where(sql<SqlBool>`fingerprint = ${p.fingerprint}`)
    .where(sql<SqlBool>`coalesce(attempt_id, '') = coalesce(${p.attempt_id}, '')`)
    .returning("scope"),
);

const ofOperations: Sweep<Operation> = {
  async read(tx, after) {
    const page = await selectOperations(tx, after ?? { mission: "", key: "" });
    const stale: StaleRow<Operation>[] = [];
    for (const row of page) {
      const { mission, key, fingerprint, attempt_id, attempt } = row;
      if (fingerprint === "") continue;
      if (attempt_id === null ? await requests.areAllErased(tx, mission, fingerprint) : isErased(attempt))
        stale.push(staleRow(tx, row, key, mission));
    }
    return { stale, last: lastOf(page) };
  },

  // A call may have taken the name over since it was read, or have asked under it again.
  async copy(tx, { row, alias }) {
    const { mission, fingerprint, attempt_id } = row;
    if (attempt_id === null && !(await requests.areAllErased(tx, mission, fingerprint))) return;
    if ((await deleteUnchanged(tx, row)).length > 0)
      await operations.put(tx, { mission, key: alias, fingerprint: "", attempt_id });
  },
};

type Target = Omit<Tables["targets"], "scope" | "open">;

// The version of a row that no attempt holds is the seq of its last settlement. Until that is erased, history has the
// row's name too.
const selectTargets = targets.selecting([], (query, p: In<{ name: string }>, db) => {
  const settlement = table("events").from(db, p).where("seq", "=", sql.ref<number>("targets.version"));
  return query
    .select(["name", "version", "claimed", "acted", "open", settlement.select("erased_by").as("erased_by")])
    .where("name", ">", p.name)
    .where("name", "<", ALIAS_MARK)
    .orderBy("name")
    .limit(PAGE_SIZE);
});
// Another erasure may have moved a later version there.
const putUnlessOlder = targets.upserting((conflict) =>
  conflict
    .doUpdateSet(asInserted("version", "claimed", "acted"))
    .where(sql<SqlBool>`targets.version < excluded.version`),
);

const ofTargets: Sweep<Target> = {
  async read(tx, after) {
    const page = await selectTargets(tx, after ?? { name: "" });
    const rows = page.filter(({ open, erased_by }) => open === "[]" && erased_by !== null);
    return { stale: rows.map((row) => staleRow(tx, row, row.name)), last: lastOf(page) };
  },
  copy: (tx, { row: { version, claimed, acted }, alias }) =>
    putUnlessOlder(tx, { name: alias, version, claimed, acted, open: "[]" }),
  remove: (tx, { row: { name, version } }) => targets.remove(tx, { name, version }),
};

type Filing = Omit<Tables["filings"], "scope">;

const selectFilings = filings.selecting([], (query, p: In<Omit<Filing, "ref" | "ends_at">>, db) =>
  query
    .select(["shelf", "term", "bound", "seq", "ref", "ends_at", fingerprintOf("filings.ref", db, p)])
    .where(sql<SqlBool>`(shelf, term, bound, seq) > (${p.shelf}, ${p.term}, ${p.bound}, ${p.seq})`)
    .where("shelf", "<", ALIAS_MARK)
    .orderBy("shelf")
    .orderBy("term")
    .orderBy("bound")
    .orderBy("seq")
    .limit(PAGE_SIZE),
);

const ofFilings: Sweep<Filing> = {
  async read(tx, after) {
    const page = await selectFilings(tx, after ?? { shelf: "", term: "", bound: 0, seq: 0 });
    const rows = page.filter(({ attempt }) => isErased(attempt));
    return { stale: rows.map((row) => staleRow(tx, row, row.shelf)), last: lastOf(page) };
  },
  copy: (tx, { row: { term, bound, seq, ref, ends_at }, alias }) =>
    filings.insertIfAbsent(tx, { ref, ends_at, shelf: alias, term, bound, seq }),
  remove: (tx, { row: { shelf, term, bound, seq } }) => filings.remove(tx, { shelf, term, bound, seq }),
};

export const SWEEPS = [ofOperations, ofTargets, ofFilings] as readonly Sweep<unknown>[];
