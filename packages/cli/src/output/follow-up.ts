import type { Command } from "commander";
import type { StoreOptions } from "../input/store.js";

export function quoted(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A `sprag` command, quoted for a shell. */
export function commandLine(...words: readonly string[]): string {
  return ["sprag", ...words].map(quoted).join(" ");
}

/** Output is pasted into chats and kept in logs. */
export function withoutPassword(store: string): string {
  return store.replace(/^(\w+:\/\/[^:/]*):[^/]*@/, "$1@").replace(/([?&]\w*password=)[^&]*/gi, "$1");
}

/** A line to paste into the same shell, which runs `words` on the store and scope that `command` was given. */
export function followUp(command: Command, ...words: readonly string[]): string {
  const { store, scope } = command.opts<StoreOptions>();
  const repeated = Object.entries({ store: withoutPassword(store), scope })
    .filter(([name]) => command.getOptionValueSource(name) === "cli")
    .flatMap(([name, value]) => [`--${name}`, value]);
  return commandLine(...words, ...repeated);
}
