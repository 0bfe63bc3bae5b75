import { ALIAS_MARK } from "@sprag/core";
import { type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import type { In } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as requests from "./requests.js";

// Two indexes have keys that no event repeats, such as a second key that a replay adopted. After an erasure, each
// is read through for the rows that lead to an erased attempt.

const PAGE_SIZE = 500;

/** One pass through an index. `read` gives the rows of a page that must go, and where the next page starts. */
export interface Sweep<Row> {
  read(tx: Transaction, after: Row | undefined): Promise<{ stale: Row[]; last: Row | undefined }>;
  clear(tx: Transaction, row: Row): Promise<void>;
}

const operations = table("operations");
const filings = table("filings");

const fingerprintOf = (column: string) => (db: Parameters<typeof operations.from>[0], p: In) =>
  table("attempts").from(db, p).select("fingerprint").where("id", "=", sql.ref<string>(column)).as("attempt");
const isErased = (fingerprint: string | null) => fingerprint?.startsWith(ALIAS_MARK) === true;
const lastOf = <Row>(page: readonly Row[]) => page[PAGE_SIZE - 1];

type Operation = Omit<Tables["operations"], "scope">;

const selectOperations = operations.selecting([], (query, p: In<Pick<Operation, "mission" | "key">>, db) =>
  query
    .select(["mission", "key", "fingerprint", "attempt_id", fingerprintOf("operations.attempt_id")(db, p)])
    .where(sql<SqlBool>`(mission, key) > (${p.mission}, ${p.key})`)
    .orderBy("mission")
    .orderBy("key")
    .limit(PAGE_SIZE),
);

const ofOperations: Sweep<Operation> = {
  async read(tx, after) {
    const page = await selectOperations(tx, after ?? { mission: "", key: "" });
    const stale: Operation[] = [];
    for (const row of page) {
      const { mission, fingerprint, attempt_id, attempt } = row;
      if (fingerprint === "") continue;
      if (attempt_id === null ? await requests.areAllErased(tx, mission, fingerprint) : isErased(attempt))
        stale.push(row);
    }
    return { stale, last: lastOf(page) };
  },

  async clear(tx, { mission, key, fingerprint, attempt_id }) {
    // A call may have taken the name over since it was read.
    const now = await operations.get(tx, { mission, key });
    if (now?.attempt_id !== attempt_id || now.fingerprint !== fingerprint) return;
    await operations.remove(tx, { mission, key });
    await operations.put(tx, { mission, key: tx.aliases.newest(key), fingerprint: "", attempt_id });
  },
};

type Filing = Omit<Tables["filings"], "scope">;

const selectFilings = filings.selecting([], (query, p: In<Omit<Filing, "ref" | "ends_at">>, db) =>
  query
    .select(["shelf", "term", "bound", "seq", "ref", "ends_at", fingerprintOf("filings.ref")(db, p)])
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
    return { stale: page.filter(({ attempt }) => isErased(attempt)), last: lastOf(page) };
  },

  async clear(tx, { shelf, term, bound, seq, ref, ends_at }) {
    await filings.remove(tx, { shelf, term, bound, seq });
    await filings.insertIfAbsent(tx, { ref, ends_at, shelf: tx.aliases.newest(shelf), term, bound, seq });
  },
};

export const SWEEPS = [ofOperations, ofFilings] as readonly Sweep<unknown>[];
