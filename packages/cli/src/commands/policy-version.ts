import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { parseWholeNumber } from "../input/parse.js";
import { examples } from "../output/layout.js";
import { printResult } from "../output/terminal.js";

/** Adds `policy-version`. */
export function addPolicyVersionCommand(program: Command): void {
  withOwnerOptions(program.command("policy-version"))
    .summary("set the ledger's policy version, after a rollback")
    .description(
      "Set the policy version of the whole ledger. Stop the newer workers first, since their next call raises it again.",
    )
    .argument("<version>", "the version that the workers now have", parseWholeNumber)
    .addHelpText("after", examples("policy-version 6 --as ana"))
    .action(async (version: number, options: OwnerOptions) => {
      await asOwner(options, (owner) => owner.setPolicyVersion(version));
      printResult(options.json, { version }, `The ledger's policy version is ${version}.`);
    });
}
