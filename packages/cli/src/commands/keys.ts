import type { Command } from "commander";

export function addKeyCommands(_: Command): void {}
