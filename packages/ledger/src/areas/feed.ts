import type { Builder } from "../migrations/builder.js";

/** Row types, as in `schema.ts`. */
export interface Tables {
  cursors: { scope: string; consumer: string; seq: number };
  notices: {
    scope: string;
    consumer: string;
    request_id: string;
    seq: number;
    digest: string;
    tries: number;
    due_at: number;
  };
}

/** Each table's primary key. */
export const KEYS = {
  cursors: ["scope", "consumer"],
  notices: ["request_id", "consumer"],
} as const;

export async function up({ compactTable, index }: Builder): Promise<void> {
  // How far each consumer has read a scope's history.
  await compactTable("cursors", { scope: "text", consumer: "text" }, { seq: "bigint" });
  // The requests behind a cursor that its consumer has yet to be told of. `due_at` is the next try, or a lease's end.
  await compactTable(
    "notices",
    { request_id: "text", consumer: "text" },
    { scope: "text", seq: "bigint", digest: "text", tries: "bigint", due_at: "bigint" },
  );
  await index("notices_due", "notices", ["consumer", "scope", "due_at", "seq"]).execute();
}
