import type { Kysely } from "kysely";
import type { Grammar } from "../dialect.js";
import { builderOn } from "./builder.js";

export async function up(db: Kysely<unknown>, grammar: Grammar): Promise<void> {
  const { table, compactTable, index } = builderOn(db, grammar);
  // Every `seq` here is the place that the scope's next event had when the row was first written.
  const seq = "bigint";

  // The sources that a mission has seen. `shelf` is a keyed hash of the scope and mission, and `id` of those and the
  // source. `records` counts the writes for it.
  await compactTable(
    "sources",
    { scope: "text", mission: "text", id: "bigint" },
    { shelf: "bigint", name: "text", server: "text?", records: "bigint", too_large: "bigint", seq },
  );
  // The keyed hash of each word of a source, with the first record that had it.
  await compactTable(
    "source_words",
    { shelf: "bigint", hash: "bigint", source: "bigint", echoed: "bigint" },
    { record: "bigint", seq },
  );
  // One record's words in order, as short hashes, for values of several words.
  await table(
    "source_phrases",
    { source: "bigint", digest: "text" },
    { record: "bigint", seq, echoes: "text", phrases: "text" },
  );
  await index("source_phrases_in_order", "source_phrases", ["source", "record"]).execute();
}
