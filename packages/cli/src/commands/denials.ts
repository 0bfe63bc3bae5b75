import type { Denial } from "@sprag/core";
import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { withStoreOptions } from "../input/store.js";
import { followUp } from "../output/follow-up.js";
import { card, effectText, examples, timeText } from "../output/layout.js";
import { printResult } from "../output/terminal.js";
import { ownerList } from "./owner-list.js";

export function describeDenial(command: Command, denial: Denial): string[] {
  const { id, owner, at, effect, cover, everywhere, mission, reason } = denial;
  return card(`Denial ${id}, by ${owner} at ${timeText(at)}`, [
    ["effect", effectText(effect)],
    ["target", effect.targets.join(", ")],
    ["covers", cover === "target" ? "every effect on its target" : JSON.stringify(cover)],
    ["erased", denial.erased && "Its values are gone, and it still stands."],
    ["holds in", everywhere ? "every mission" : `the mission ${mission}`],
    ["reason", reason],
    ["lift", followUp(command, "lift", id)],
  ]);
}

/** Adds `denials` and `lift`. */
export function addDenialCommands(program: Command): void {
  withStoreOptions(program.command("denials"))
    .description("list the denials that stand")
    .addHelpText("after", examples("denials --scope acme"))
    .action(ownerList((owner) => owner.denials(), describeDenial, "No denial stands"));

  withOwnerOptions(program.command("lift <id>"))
    .description("end a denial; this approves nothing")
    .addHelpText("after", examples("lift ID --as ana"))
    .action(async (id: string, options: OwnerOptions) => {
      await asOwner(options, (owner) => owner.lift(id));
      printResult(options.json, { lifted: id }, `Lifted ${id}. The policy decides on its effect again.`);
    });
}
