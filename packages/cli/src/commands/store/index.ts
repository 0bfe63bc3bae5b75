import type { Command } from "commander";
import { addBackupCommand } from "./backup.js";
import { addDoctorCommand } from "./doctor.js";
import { addMigrateCommand } from "./migrate.js";

/** Adds `doctor`, `backup` and `migrate`. */
export function addStoreCommands(program: Command): void {
  addDoctorCommand(program);
  addBackupCommand(program);
  addMigrateCommand(program);
}
