import type { Command } from "commander";

export function addConsoleCommand(_: Command): void {}
