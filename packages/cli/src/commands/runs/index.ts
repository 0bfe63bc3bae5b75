import type { Command } from "commander";
import { addArchiveCommands } from "./archive.js";
import { addExecuteCommand, addRepairCommands } from "./execute.js";

/** Adds `run` and `runs`. */
export function addRunCommands(program: Command): void {
  addExecuteCommand(program);
  const runs = program.command("runs").description("list, inspect, repair and export runs");
  addArchiveCommands(runs);
  addRepairCommands(runs);
}
