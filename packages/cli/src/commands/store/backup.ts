import { backUp } from "@sprag/ledger";
import type { Command } from "commander";
import { countText, examples } from "../../output/layout.js";
import { printResult } from "../../output/terminal.js";
import { withLedgerOptions } from "./options.js";

export function addBackupCommand(program: Command): void {
  withLedgerOptions(program.command("backup"), "the SQLite ledger to copy")
    .summary("copy a SQLite ledger while it is in use")
    .description("Copy one consistent snapshot of a SQLite ledger to a new file. Workers go on meanwhile.")
    .argument("<file>", "the copy, which must not exist yet")
    .addHelpText("after", examples("backup backups/monday.db --store .sprag/sprag.db"))
    .action(async (file: string, { store, json }: { store: string; json?: boolean }) => {
      const { ledgerId, bytes } = await backUp(store, file);
      printResult(
        json,
        { ledgerId, file, bytes },
        `Copied the ledger ${ledgerId} to ${file} (${countText(bytes, "byte")}).`,
        "The signing key is not in the copy. Keep it with your other secrets.",
      );
    });
}
