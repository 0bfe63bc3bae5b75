import type { Guard } from "../dialect.js";
import type { Builder } from "../migrations/builder.js";

/** Row types, as in `schema.ts`. */
export interface Tables {
  owner_sets: { seq: number; body: string };
  marks: { scope: string; subject: string; seq: number };
}

/** Each table's primary key. */
export const KEYS = { owner_sets: ["seq"], marks: ["scope", "subject", "seq"] } as const;

export const GUARDS: readonly Guard[] = [
  { name: "owner_sets_stay", table: "owner_sets", change: "delete" },
  { name: "owner_sets_frozen", table: "owner_sets", change: "update" },
  { name: "marks_stay", table: "marks", change: "delete" },
  { name: "marks_frozen", table: "marks", change: "update" },
];

export async function up({ table, compactTable }: Builder): Promise<void> {
  // The first row is the owners that were pinned. Each later one is an owner's signed vote for a change.
  await table("owner_sets", { seq: "bigint" }, { body: "text" });
  // Places in history, by subject. Signed owners rely on this index, because it alone cannot be rewritten.
  await compactTable("marks", { scope: "text", subject: "text", seq: "bigint" });
}
