import { type Kysely, type SqlBool, sql } from "kysely";
import type { Grammar } from "../dialect.js";
import { UPGRADED } from "../transaction.js";
import { builderOn } from "./builder.js";

export async function up(db: Kysely<unknown>, grammar: Grammar): Promise<void> {
  const { compactTable, index } = builderOn(db, grammar);
  const scope = "text";
  const mission = "text";

  // Finds grants and denials by their constraints, and attempts by their wording. `ref` is the id of what is filed.
  await compactTable(
    "filings",
    { scope, shelf: "text", term: "text", bound: "bigint", seq: "bigint" },
    { ref: "text", ends_at: "bigint" },
  );
  // The open requests, under the keys of the denials that would cover them and of the filters that would list them.
  await compactTable("request_keys", { scope, key: "text", mission, request_id: "text" });
  // With the scope in these two, PostgreSQL would sometimes scan them to find a key.
  await index("request_keys_by_request", "request_keys", ["request_id"]).execute();
  await index("denial_keys_by_seq", "denial_keys", ["seq"]).execute();
  // The blocked calls that have not gone through since.
  await compactTable("blocked_calls", { scope, mission, fingerprint: "text", code: "text", name: "text" });

  // When something falls due for a request: see `tables/deadlines.ts`.
  await compactTable("deadlines", { request_id: "text", kind: "text" }, { scope, due_at: "bigint" });
  const isTimed = sql<SqlBool>`due_at <> -1`;
  await index("deadlines_in_scope", "deadlines", ["scope", "kind", "due_at"]).where(isTimed).execute();
  await index("deadlines_by_kind", "deadlines", ["kind", "due_at"]).where(isTimed).execute();
  // The states that must be consumed by `due_at`, under the attempts that established them.
  await compactTable(
    "unconsumed",
    { scope, mission, attempt_id: "text", name: "text", key: "text" },
    { due_at: "bigint" },
  );
  await index("unconsumed_by_time", "unconsumed", ["due_at"]).execute();
  await index("unconsumed_in_scope", "unconsumed", ["scope", "due_at"]).where(isTimed).execute();
  // The circuits that are open, among the many that have failed once or twice.
  const hasFailed = sql<SqlBool>`failures <> 0`;
  await index("breakers_by_failures", "breakers", ["name", "failures"]).where(hasFailed).execute();
  await index("breakers_in_scope", "breakers", ["scope", "name", "failures"]).where(hasFailed).execute();
  // What the policy says that a process with no policy must know too, and which consumers follow every scope.
  await compactTable("settings", { name: "text" }, { body: "text" });

  // The part of each scope's history that these indexes do not have yet. Opening a firewall works it off.
  await compactTable("unindexed", { scope }, { after_seq: "bigint", last_seq: "bigint" });
  await sql`insert into unindexed select scope, 0, max(seq) from events group by scope`.execute(db);
  await sql`update ledger set moved = ${sql.lit(UPGRADED)} where moved is null`.execute(db);
}
