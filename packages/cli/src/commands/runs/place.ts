import { join } from "node:path";
import { type Command, Option } from "commander";
import { defaultStore } from "../../input/default-store.js";

export interface PlaceOptions {
  readonly root: string;
  readonly store?: string;
  readonly json?: boolean;
}

/** Adds `--root`, `--store` and `--json`. */
export function withPlaceOptions(command: Command, { needsRoot = true } = {}): Command {
  return command
    .addOption(
      new Option("--root <folder>", "the folder that holds every version")
        .env("SPRAG_ROOT")
        .makeOptionMandatory(needsRoot),
    )
    .addOption(
      new Option(
        "--store <store>",
        "the ledger: a SQLite file or a postgres:// URL (default: sprag.db in the root)",
      ).env("SPRAG_STORE"),
    )
    .option("--json", "print JSON");
}

export function storeOf({ root, store }: Partial<PlaceOptions>): string {
  return store ?? (root === undefined ? defaultStore() : join(root, "sprag.db"));
}
