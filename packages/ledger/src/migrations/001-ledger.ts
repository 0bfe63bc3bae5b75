import { type Kysely, type SqlBool, sql } from "kysely";
import type { Grammar, Guard } from "../dialect.js";
import { builderOn } from "./builder.js";

export const GUARDS: readonly Guard[] = [
  { name: "events_stay", table: "events", change: "delete" },
  { name: "events_frozen", table: "events", change: "update" },
  { name: "receipts_stay", table: "receipts", change: "delete" },
  {
    name: "receipts_frozen",
    table: "receipts",
    change: "update of scope, seq, mission, number, hash, payload",
  },
  { name: "receipts_signed_once", table: "receipts", change: "update", when: "old.signature is not null" },
  { name: "owner_sets_stay", table: "owner_sets", change: "delete" },
  { name: "owner_sets_frozen", table: "owner_sets", change: "update" },
  { name: "marks_stay", table: "marks", change: "delete" },
  { name: "marks_frozen", table: "marks", change: "update" },
];

// The indexes of one table start with different columns, or are partial. To PostgreSQL a scope that is newer than
// its statistics has one row, so any index that starts with `scope` would look as good as the right one.
export async function up(db: Kysely<unknown>, grammar: Grammar): Promise<void> {
  const { table, compactTable, index } = builderOn(db, grammar);
  const scope = "text";
  const mission = "text";

  // One row: what the ledger is called, what it has pinned, and where it has gone if it was moved.
  await table("ledger", { id: "text" }, { policy_version: "bigint", secret_key_id: "text?", moved: "text?" });
  await table("signing_keys", { kid: "text" }, { body: "text" });

  // History. What an attempt was claimed with and how it ended are kept only here.
  await table("events", { scope, seq: "bigint" }, { at: "bigint", mission: "text?", body: "text" });
  await index("events_by_mission", "events", ["mission", "scope", "seq"]).execute();

  // The part of an attempt that changes. It points at its claim and its latest settlement in history.
  await compactTable(
    "attempts",
    { id: "text", scope },
    {
      mission,
      fingerprint: "text",
      status: "text",
      fence: "bigint",
      worker: "text",
      lease_until: "bigint",
      claim_seq: "bigint",
      settle_seq: "bigint?",
    },
  );
  await index("attempts_by_fingerprint", "attempts", [
    "mission",
    "scope",
    "fingerprint",
    "claim_seq",
  ]).execute();
  await index("attempts_open", "attempts", ["scope", "claim_seq"])
    .where(sql<SqlBool>`status in ('running', 'unknown')`)
    .execute();

  // One row for each settlement, under its seq. `number` is its place in the mission's chain.
  await table(
    "receipts",
    { scope, seq: "bigint" },
    { mission, number: "bigint", hash: "text", payload: "text", kid: "text?", signature: "text?" },
  );
  await index("receipts_chain", "receipts", ["mission", "scope", "number"]).unique().execute();
  await index("receipts_unsigned", "receipts", ["seq"]).where(sql<SqlBool>`signature is null`).execute();

  // What an attempt can hold: a target or a fingerprint. `open` lists the attempts that are unresolved on it.
  await compactTable(
    "targets",
    { scope, name: "text" },
    { version: "bigint", claimed: "bigint", acted: "bigint", open: "text" },
  );
  // What each of a mission's keys means.
  await compactTable(
    "operations",
    { scope, mission, key: "text" },
    { fingerprint: "text", attempt_id: "text?" },
  );

  await table(
    "requests",
    { id: "text" },
    { scope, seq: "bigint", mission, fingerprint: "text", status: "text", body: "text" },
  );
  await index("requests_by_status", "requests", ["status", "scope", "seq"]).execute();
  await index("requests_open", "requests", ["scope", "mission", "fingerprint"])
    .where(sql<SqlBool>`status in ('pending', 'approved')`)
    .execute();
  // Every digest that a request has had, since a denial may quote any of them.
  await compactTable("request_digests", { request_id: "text", digest: "text" });

  await table(
    "denials",
    { scope, seq: "bigint" },
    { id: "text", request_id: "text", lifted: "bigint", body: "text" },
  );
  await index("denials_by_id", "denials", ["id", "scope"]).unique().execute();
  await index("denials_by_request", "denials", ["request_id", "scope"]).execute();
  // The index of standing denials. The mission is empty for one that holds everywhere.
  await compactTable("denial_keys", { scope, mission, key: "text", seq: "bigint" });

  // A revoked grant has ended at 0.
  await table(
    "grants",
    { id: "text", scope },
    { seq: "bigint", ends_at: "bigint", uses: "bigint", body: "text" },
  );
  await index("grants_by_end", "grants", ["scope", "ends_at"]).where(sql<SqlBool>`ends_at <> 0`).execute();

  // `total` is the sum of the counter's entries that are later than `since`.
  await compactTable(
    "limit_totals",
    { scope, name: "text", key: "text" },
    { total: "bigint", since: "bigint" },
  );
  await compactTable(
    "limit_entries",
    { scope, name: "text", key: "text", at: "bigint", attempt_id: "text" },
    { amount: "bigint" },
  );

  // A circuit with no failures has no row.
  await compactTable(
    "breakers",
    { scope, name: "text", key: "text" },
    { failures: "bigint", failed_at: "bigint", trial: "text?" },
  );

  // A state holds while no attempt has consumed it, or has set out to establish it again.
  await compactTable(
    "states",
    { scope, mission, name: "text", key: "text" },
    { attempt_id: "text", at: "bigint", derived_from: "text", consumed_by: "text?", renewed_by: "text?" },
  );

  // How often each cause has blocked each type of effect. `streak` returns to 0 when that type then succeeds.
  await compactTable(
    "blocks",
    { scope, mission, effect: "text", code: "text", name: "text" },
    { total: "bigint", streak: "bigint", seq: "bigint", missing: "text" },
  );
  await compactTable("closed_missions", { scope, mission });

  // `spent` is what finished and cancelled obligations used.
  await table(
    "portfolios",
    { scope },
    { version: "bigint", capacity_version: "bigint", resources: "text", spent: "text" },
  );
  await table(
    "obligations",
    { id: "text", scope },
    { status: "text", class: "text?", measured_seq: "bigint?", body: "text" },
  );
  await index("obligations_by_status", "obligations", ["status", "scope"]).execute();
  await index("obligations_by_class", "obligations", ["class", "scope", "measured_seq"]).execute();

  // The first row is the owners that were pinned. Each later one is an owner's signed vote for a change.
  await table("owner_sets", { seq: "bigint" }, { body: "text" });
  // Places in history, by subject. Signed owners rely on this index, because it alone cannot be rewritten.
  await compactTable("marks", { scope, subject: "text", seq: "bigint" });

  // The upper levels of the Merkle tree over a scope's receipts, filled in by checkpoints and never by calls.
  // `seq` is that of the last receipt under the node.
  await compactTable(
    "tree_nodes",
    { scope, level: "bigint", position: "bigint" },
    { hash: "text", seq: "bigint" },
  );

  // The canonical version of each root folder.
  await table("run_roots", { scope, id: "text" }, { body: "text" });

  // Every run, numbered in its scope. Its files may be deleted only once `kept` is 0.
  await table(
    "runs",
    { scope, number: "bigint" },
    { id: "text", root: "text", kept: "bigint", body: "text" },
  );
  await index("runs_id", "runs", ["id", "scope"]).unique().execute();
  await index("runs_kept", "runs", ["root", "scope", "kept"]).execute();

  // The deferred calls of promoted runs. `due` is 1 until a call has its last outcome.
  await table(
    "outbox",
    { scope, run: "text", place: "bigint" },
    { root: "text", due: "bigint", body: "text" },
  );
  await index("outbox_due", "outbox", ["root", "scope", "due"]).execute();

  // The figures of each limit and breaker, for a process that has no policy. No decision reads them.
  await compactTable("gauges", { kind: "text", name: "text" }, { body: "text" });
  // The mismatches that an owner has looked into.
  await compactTable("reviews", { scope, attempt_id: "text" });
  await index("attempts_mismatched", "attempts", ["scope", "claim_seq"])
    .where(sql<SqlBool>`status = 'mismatch'`)
    .execute();

  // How far each consumer has read a scope's history.
  await compactTable("cursors", { scope, consumer: "text" }, { seq: "bigint" });
  // The requests behind a cursor that its consumer has yet to be told of. `due_at` is the next try, or a lease's end.
  await compactTable(
    "notices",
    { request_id: "text", consumer: "text" },
    { scope, seq: "bigint", digest: "text", tries: "bigint", due_at: "bigint" },
  );
  await index("notices_due", "notices", ["consumer", "scope", "due_at", "seq"]).execute();

  for (const text of GUARDS.flatMap(grammar.refuse)) await sql.raw(text).execute(db);
}
