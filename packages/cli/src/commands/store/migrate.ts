import { existsSync } from "node:fs";
import { abandonMove, type Move, moveLedger } from "@sprag/ledger";
import type { Command } from "commander";
import { countText, examples } from "../../output/layout.js";
import { printResult } from "../../output/terminal.js";
import { timeoutOption } from "./options.js";

interface MigrateOptions {
  readonly from: string;
  readonly to: string;
  readonly timeout: number;
  readonly abandon?: boolean;
  readonly json?: boolean;
}

function describeMove(from: string, { ledgerId, to, rows, unresolved }: Move): string[] {
  const keyFile = `${from}.key`;
  return [
    rows
      ? `Moved the ledger ${ledgerId} to ${to}: ${countText(rows.events ?? 0, "event")} and ${countText(rows.receipts ?? 0, "receipt")}.`
      : `The ledger ${ledgerId} is already in ${to}.`,
    `${from} now refuses every call. Restart each worker with the URL as its store.`,
    existsSync(keyFile)
      ? `Workers on PostgreSQL need signingKey. Give them the JSON in ${keyFile}, through your secret store.`
      : "Workers on PostgreSQL need signingKey. Give them the one that they have now.",
    ...(unresolved > 0
      ? [`${countText(unresolved, "open attempt")} moved too. sprag doctor lists what is unresolved.`]
      : []),
  ];
}

export function addMigrateCommand(program: Command): void {
  program
    .command("migrate")
    .summary("move a SQLite ledger to PostgreSQL")
    .description(
      "Move a whole SQLite ledger into an empty PostgreSQL schema, in one transaction. The file then refuses every call, so stop its workers first. If this is interrupted, run it again, or give it up with --abandon.",
    )
    .requiredOption("--from <file>", "the SQLite ledger")
    .requiredOption("--to <url>", "a postgres:// URL")
    .option("--abandon", "give up an interrupted move, once the target shows that it has no copy")
    .addOption(timeoutOption())
    .option("--json", "print JSON")
    .addHelpText("after", examples("migrate --from .sprag/sprag.db --to postgres://app@db.internal/shop"))
    .action(async ({ from, to, abandon, timeout, json }: MigrateOptions) => {
      if (abandon) {
        const abandoned = await abandonMove(from, to, timeout * 1000);
        return printResult(
          json,
          abandoned,
          `Gave up the move to ${abandoned.to}. ${from} takes calls again.`,
        );
      }
      const move = await moveLedger(from, to, timeout * 1000);
      printResult(json, move, ...describeMove(from, move));
    });
}
