import { type Kysely, sql } from "kysely";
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
  // The open requests, under the keys of the denials that would cover them.
  await compactTable("request_keys", { scope, key: "text", mission, request_id: "text" });
  await index("request_keys_by_request", "request_keys", ["request_id", "scope"]).execute();
  await index("denial_keys_by_seq", "denial_keys", ["seq", "scope"]).execute();
  // The blocked calls that have not gone through since.
  await compactTable("blocked_calls", { scope, mission, fingerprint: "text", code: "text", name: "text" });

  // The part of each scope's history that these indexes do not have yet. Opening a firewall works it off.
  await compactTable("unindexed", { scope }, { after_seq: "bigint", last_seq: "bigint" });
  await sql`insert into unindexed select scope, 0, max(seq) from events group by scope`.execute(db);
  await sql`update ledger set moved = ${sql.lit(UPGRADED)} where moved is null`.execute(db);
}
