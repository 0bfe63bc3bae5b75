import type { Command } from "commander";

export function addRunCommands(_: Command): void {}
