import { SpragError } from "@sprag/core";
import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { examples } from "../output/layout.js";
import { printResult } from "../output/terminal.js";

/** Adds `acknowledge`. */
export function addAcknowledgeCommand(program: Command): void {
  withOwnerOptions(program.command("acknowledge"))
    .summary("let a mission's opaque calls run again after a block")
    .description(
      "After a rule has blocked a call, code that Sprag cannot read waits for an owner. This ends that. Rules and denials stay in force.",
    )
    .argument("<mission>", "the mission, as sprag pending shows it")
    .addHelpText("after", examples("acknowledge ticket-7 --as ana"))
    .action(async (mission: string, options: OwnerOptions) => {
      const blocks = await asOwner(options, (owner) => owner.acknowledge(mission));
      if (blocks.length === 0) {
        throw new SpragError(
          "not_found",
          `The mission "${mission}" of the scope "${options.scope}" has no block to acknowledge. Check both names. If a denial holds its calls up, see \`sprag denials\`.`,
        );
      }
      printResult(
        options.json,
        { mission, blocks },
        `The blocks so far in ${mission} are acknowledged: ${blocks.join(", ")}. Its rules and denials stay in force.`,
      );
    });
}
