import type { AttentionEntry } from "@sprag/firewall";
import type { Command } from "commander";
import { type ScopesOptions, scopesOf, withAllScopes, withFirewall } from "../input/store.js";
import { EXIT } from "../output/exit.js";
import { followUp } from "../output/follow-up.js";
import { card, effectText, examples, type Row, timeText } from "../output/layout.js";
import { printList } from "../output/terminal.js";

function describeEntry(command: Command, entry: AttentionEntry): string[] {
  const { kind, id, at, message, description, effect, mission, scope } = entry;
  const { allScopes } = command.opts<ScopesOptions>();
  const line = (...words: string[]) => followUp(command, ...words, ...(allScopes ? ["--scope", scope] : []));
  const remedies: Row[] =
    kind === "unknown"
      ? [
          ["yes", line("resolve", id, "--applied")],
          ["no", line("resolve", id, "--not-applied")],
        ]
      : [["review", line("review", id, "--note", "Looked into.")]];
  return card(`${kind} ${id}, since ${timeText(at)}`, [
    ["what", description],
    ["problem", message],
    ["effect", effect && effectText(effect)],
    ["mission", mission],
    ["scope", allScopes ? scope : undefined],
    ...remedies,
  ]);
}

/** Adds `status`. */
export function addStatusCommand(program: Command): void {
  withAllScopes(program.command("status"))
    .description("list what a person must look at, and exit 1 if there is anything")
    .addHelpText("after", examples("status", "status --all-scopes --json | jq '.[].kind'"))
    .action(async ({ store, json }: ScopesOptions, command: Command) => {
      const { filter, text: where } = scopesOf(command);
      const entries = await withFirewall(store, (firewall) => firewall.attention(filter));
      if (entries.length > 0) process.exitCode = EXIT.refused;
      await printList(entries, {
        json,
        describe: (entry) => describeEntry(command, entry),
        none: `Nothing needs attention in ${where}.`,
      });
    });
}
