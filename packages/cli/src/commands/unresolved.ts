import type { UnresolvedAttempt } from "@sprag/firewall";
import { type Command, Option } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { withStoreOptions } from "../input/store.js";
import { followUp } from "../output/follow-up.js";
import { callRows, card, examples, timeText } from "../output/layout.js";
import { printResult } from "../output/terminal.js";
import { ownerList } from "./owner-list.js";

interface ResolveFlags extends OwnerOptions {
  readonly applied?: true;
  readonly notApplied?: true;
}

function describeAttempt(command: Command, attempt: UnresolvedAttempt): string[] {
  const { id, at, lost, error } = attempt;
  return card(`Attempt ${id}, claimed at ${timeText(at)}. Look at its target: did it happen?`, [
    ...callRows(attempt),
    ["error", lost ? "Its worker went silent." : error],
    ["yes", followUp(command, "resolve", id, "--applied")],
    ["no", followUp(command, "resolve", id, "--not-applied")],
  ]);
}

/** Adds `unresolved` and `resolve`. */
export function addUnresolvedCommands(program: Command): void {
  withStoreOptions(program.command("unresolved"))
    .description("list the attempts that may or may not have happened")
    .addHelpText("after", examples("unresolved --json | jq length"))
    .action(ownerList((owner) => owner.unresolved(), describeAttempt, "No attempt is unresolved"));

  const resolve = program
    .command("resolve <id>")
    .description("settle an unresolved attempt on your word")
    .addOption(new Option("--applied", "it happened").conflicts("notApplied"))
    .option("--not-applied", "it did not happen and never will, so a retry may run");
  withOwnerOptions(resolve)
    .addHelpText("after", examples("resolve ID --applied", "resolve ID --not-applied --as ana"))
    .action(async (id: string, options: ResolveFlags) => {
      const { applied = false, notApplied = false } = options;
      if (!applied && !notApplied) resolve.error("error: say what happened, with --applied or --not-applied");
      const resolution = await asOwner(options, (owner) => owner.resolve(id, { applied }));
      const next = applied ? "It will not be sent again." : "A retry may run.";
      printResult(options.json, resolution, `Settled ${id} as ${resolution.status}. ${next}`);
    });
}
