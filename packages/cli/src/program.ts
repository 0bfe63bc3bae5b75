import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { addConsoleCommand } from "./commands/console.js";
import { addDenialCommands } from "./commands/denials.js";
import { addExportCommands } from "./commands/export.js";
import { addGrantCommands } from "./commands/grants.js";
import { addHistoryCommand } from "./commands/history.js";
import { addHookCommand } from "./commands/hook.js";
import { addKeyCommands } from "./commands/keys.js";
import { addMcpCommands } from "./commands/mcp/index.js";
import { addNotifyCommand } from "./commands/notify.js";
import { addPolicyCommands } from "./commands/policy/index.js";
import { addPortfolioCommand } from "./commands/portfolio.js";
import { addReceiptCommands } from "./commands/receipts.js";
import { addRequestCommands } from "./commands/requests.js";
import { addRunCommands } from "./commands/runs/index.js";
import { addStatsCommand } from "./commands/stats.js";
import { addStoreCommands } from "./commands/store/index.js";
import { addUnresolvedCommands } from "./commands/unresolved.js";
import { addVerifyCommand } from "./commands/verify.js";
import { examples } from "./output/layout.js";
import { warn } from "./output/terminal.js";

const EXIT_CODES = `
Exit codes:
  0  done
  1  the answer is no: a check failed, or an action was refused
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
  addRequestCommands(program);
  addDenialCommands(program);
  addGrantCommands(program);
  addUnresolvedCommands(program);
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
  addMcpCommands(program);
  addHookCommand(program);

  program.commandsGroup("Run an agent on a candidate:");
  addRunCommands(program);

  program.commandsGroup("Work on a policy:");
  addPolicyCommands(program);

  program.commandsGroup("Look after a store:");
  addStoreCommands(program);
  return program.commandsGroup("Help:").helpCommand(true);
}
