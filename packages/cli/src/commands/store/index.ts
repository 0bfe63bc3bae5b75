import type { Command } from "commander";

/** Adds the commands that look after a store. */
export function addStoreCommands(_program: Command): void {}
