import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { addAcknowledgeCommand } from "./commands/acknowledge.js";
import { addConsoleCommand } from "./commands/console.js";
import { addDenialCommands } from "./commands/denials.js";
import { addExportCommands } from "./commands/export.js";
import { addGrantCommands } from "./commands/grants.js";
import { addHistoryCommand } from "./commands/history.js";
import { addHookCommand } from "./commands/hook.js";
import { addInstallCommand } from "./commands/install/command.js";
import { addKeyCommands } from "./commands/keys.js";
import { addProxyCommand } from "./commands/mcp/proxy.js";
import { addServeCommand } from "./commands/mcp/serve.js";
import { addNotifyCommand } from "./commands/notify.js";
import { addPendingCommands } from "./commands/pending.js";
import { addBacktestCommand } from "./commands/policy/backtest.js";
import { addCheckCommands } from "./commands/policy/check.js";
import { addExplainCommand } from "./commands/policy/explain.js";
import { addImportCommand } from "./commands/policy/import.js";
import { addInitCommand } from "./commands/policy/init.js";
import { addPolicyVersionCommand } from "./commands/policy-version.js";
import { addPortfolioCommand } from "./commands/portfolio.js";
import { addReceiptCommands } from "./commands/receipts.js";
import { addRequestCommands } from "./commands/requests.js";
import { addReviewCommand } from "./commands/review.js";
import { addArchiveCommands } from "./commands/runs/archive.js";
import { addExecuteCommand, addRepairCommands } from "./commands/runs/execute.js";
import { addStatsCommand } from "./commands/stats.js";
import { addStatusCommand } from "./commands/status.js";
import { addBackupCommand } from "./commands/store/backup.js";
import { addDoctorCommand } from "./commands/store/doctor.js";
import { addErasureCommands } from "./commands/store/erase.js";
import { addMigrateCommand } from "./commands/store/migrate.js";
import { addUnresolvedCommands } from "./commands/unresolved.js";
import { addVerifyCommand } from "./commands/verify.js";
import { report } from "./output/exit.js";
import { examples } from "./output/layout.js";
import { warn } from "./output/terminal.js";

const EXIT_CODES = `
Exit codes:
  0  done
  1  the answer is no: a check failed, something needs attention, or an action was refused
  2  the command line, or a file that it names, cannot be understood
  3  the store cannot be opened or used
  4  anything else, such as output that cannot be written`;

/** The `sprag` command. It throws where commander would exit, so that `report` chooses every failure's code. */
export function createProgram(): Command {
  const program = new Command("sprag")
    .description("Answer an agent's requests, inspect what it did, and check the proof.")
    // With no -V, which is how some keys' ids start.
    .version(manifest.version, "--version")
    .exitOverride()
    .configureOutput({ outputError: (text) => warn(...text.trimEnd().split("\n")) })
    .showHelpAfterError("(add --help for usage and examples)")
    .addHelpText("after", examples("pending --store .sprag/sprag.db", "approve --help"))
    .addHelpText("after", EXIT_CODES);

  program.commandsGroup("Answer as an owner:");
  addConsoleCommand(program);
  addStatusCommand(program);
  addPendingCommands(program);
  addRequestCommands(program);
  addReviewCommand(program);
  addDenialCommands(program);
  addAcknowledgeCommand(program);
  addGrantCommands(program);
  addUnresolvedCommands(program);
  addPolicyVersionCommand(program);
  addNotifyCommand(program);

  program.commandsGroup("Inspect and prove:");
  addHistoryCommand(program);
  addPortfolioCommand(program);
  addStatsCommand(program);
  addReceiptCommands(program);
  addExportCommands(program);
  addVerifyCommand(program);
  addKeyCommands(program);

  program.commandsGroup("Govern an agent's tools:");
  addProxyCommand(program);
  addInstallCommand(program);
  addServeCommand(program);
  addHookCommand(program);

  program.commandsGroup("Run an agent on a candidate:");
  addExecuteCommand(program);
  const runs = program.command("runs").description("list, inspect, apply, repair and export runs");
  addArchiveCommands(runs);
  addRepairCommands(runs);

  // Each of these loads the policy package only when it runs.
  program.commandsGroup("Work on a policy:");
  addInitCommand(program);
  addCheckCommands(program);
  addBacktestCommand(program);
  addExplainCommand(program);
  addImportCommand(program);

  program.commandsGroup("Look after a store:");
  addDoctorCommand(program);
  addBackupCommand(program);
  addMigrateCommand(program);
  addErasureCommands(program);
  return program.commandsGroup("Help:").helpCommand(true);
}

/** Runs one command line to its end. It reports a failure on standard error and in `process.exitCode`. */
export async function runProgram(args: readonly string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: "user" });
  } catch (error) {
    process.exitCode = report(error);
  }
}
