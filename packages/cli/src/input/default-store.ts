import { existsSync } from "node:fs";
import { Option } from "commander";

/** The ledger of the current folder. */
export function defaultStore(): string {
  return existsSync("sprag.db") ? "sprag.db" : ".sprag/sprag.db";
}

/** `--store`, for a command that works on the ledger of the current folder unless told otherwise. */
export function storeOption(description = "the ledger: a SQLite file or a postgres:// URL"): Option {
  return new Option("--store <store>", description)
    .env("SPRAG_STORE")
    .default(defaultStore(), "sprag.db if it exists, or .sprag/sprag.db");
}
