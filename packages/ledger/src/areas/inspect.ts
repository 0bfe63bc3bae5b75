import { type SqlBool, sql } from "kysely";
import type { Builder } from "../migrations/builder.js";

/** Row types, as in `schema.ts`. */
export interface Tables {
  gauges: { kind: string; name: string; body: string };
  reviews: { scope: string; attempt_id: string };
}

/** Each table's primary key. */
export const KEYS = { gauges: ["kind", "name"], reviews: ["scope", "attempt_id"] } as const;

export async function up({ compactTable, index }: Builder): Promise<void> {
  // The figures of each limit and breaker, for a process that has no policy. No decision reads them.
  await compactTable("gauges", { kind: "text", name: "text" }, { body: "text" });
  // The mismatches that an owner has looked into.
  await compactTable("reviews", { scope: "text", attempt_id: "text" });
  await index("attempts_mismatched", "attempts", ["scope", "claim_seq"])
    .where(sql<SqlBool>`status = 'mismatch'`)
    .execute();
}
