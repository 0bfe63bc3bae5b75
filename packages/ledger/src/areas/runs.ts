import type { Builder } from "../migrations/builder.js";

/** Row types, as in `schema.ts`. */
export interface Tables {
  run_roots: { scope: string; id: string; body: string };
  runs: { scope: string; number: number; id: string; root: string; kept: number; body: string };
  outbox: { scope: string; run: string; place: number; root: string; due: number; body: string };
}

/** Each table's primary key. */
export const KEYS = {
  run_roots: ["scope", "id"],
  runs: ["scope", "number"],
  outbox: ["scope", "run", "place"],
} as const;

export async function up({ table, index }: Builder): Promise<void> {
  // The canonical version of each root folder.
  await table("run_roots", { scope: "text", id: "text" }, { body: "text" });

  // Every run, numbered in its scope. Its files may be deleted only once `kept` is 0.
  await table(
    "runs",
    { scope: "text", number: "bigint" },
    { id: "text", root: "text", kept: "bigint", body: "text" },
  );
  await index("runs_id", "runs", ["id", "scope"]).unique().execute();
  await index("runs_kept", "runs", ["root", "scope", "kept"]).execute();

  // The deferred calls of promoted runs. `due` is 1 until a call has its last outcome.
  await table(
    "outbox",
    { scope: "text", run: "text", place: "bigint" },
    { root: "text", due: "bigint", body: "text" },
  );
  await index("outbox_due", "outbox", ["root", "scope", "due"]).execute();
}
