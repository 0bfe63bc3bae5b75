import type { Kysely } from "kysely";
import type { Grammar } from "../dialect.js";
import { builderOn } from "./builder.js";

export async function up(db: Kysely<unknown>, grammar: Grammar): Promise<void> {
  const { compactTable, index } = builderOn(db, grammar);
  // The words of each mission's calls: see `tables/search.ts`. It starts empty, and a search fills it from history.
  await compactTable("search_words", { mission: "text", scope: "text", word: "text" }, { age: "bigint" });
  await index("search_words_by_word", "search_words", ["scope", "word", "age"]).execute();
}
