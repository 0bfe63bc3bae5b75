import { type Command, InvalidArgumentError, Option } from "commander";
import { storeOption } from "../../input/default-store.js";
import { parseWholeNumber } from "../../input/parse.js";

/** Adds `--store` and `--json`. These commands work on every scope at once, so there is no `--scope`. */
export function withLedgerOptions(command: Command, description?: string): Command {
  return command.addOption(storeOption(description)).option("--json", "print JSON");
}

/** A statement on a whole ledger takes longer than a call's. */
export function timeoutOption(): Option {
  return new Option("--timeout <seconds>", "the longest wait for PostgreSQL")
    .default(60)
    .argParser((text) => {
      const seconds = parseWholeNumber(text);
      if (seconds < 1 || seconds > 3600) throw new InvalidArgumentError("Give 1 to 3600 seconds.");
      return seconds;
    });
}
