import type { Command } from "commander";

export function addExportCommands(_: Command): void {}
