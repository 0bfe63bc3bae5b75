import type { Command } from "commander";
import { addBacktestCommand } from "./backtest.js";
import { addCheckCommands } from "./check.js";
import { addExplainCommand } from "./explain.js";
import { addImportCommand } from "./import.js";
import { addInitCommand } from "./init.js";

/** Adds the commands that work on a policy. Each loads the policy package only when it runs. */
export function addPolicyCommands(program: Command): void {
  addInitCommand(program);
  addCheckCommands(program);
  addBacktestCommand(program);
  addExplainCommand(program);
  addImportCommand(program);
}
