import type { AmendOptions, DenyOptions, Owner } from "@sprag/firewall";
import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { parseConstraints, parseParams } from "../input/parse.js";
import { completed, completedId } from "../input/request.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { effectText, examples } from "../output/layout.js";
import { afterApproval } from "../output/request.js";
import { printResult } from "../output/terminal.js";
import { describeDenial } from "./denials.js";

interface AnswerOptions extends OwnerOptions {
  readonly digest: string;
}

function answerCommand(program: Command, name: string, description: string): Command {
  return program
    .command(`${name} <id>`)
    .description(description)
    .requiredOption(
      "--digest <digest>",
      "the digest that `sprag pending` showed, or its first 12 characters",
    );
}

/** Gives `act` the whole id and digest of the request that an owner has named. */
function answering<T>(
  id: string,
  options: AnswerOptions,
  act: (owner: Owner, id: string, digest: string) => Promise<T>,
): Promise<T> {
  return asOwner(options, async (owner, { firewall }) => {
    const named = await completed(firewall, options.scope, { id, digest: options.digest });
    return act(owner, named.id, named.digest);
  });
}

/** Adds the commands that end a request. */
export function addRequestCommands(program: Command): void {
  for (const add of [addApprove, addAmend, addDecline, addDeny, addWithdraw]) add(program);
}

function addApprove(program: Command): void {
  withOwnerOptions(answerCommand(program, "approve", "let one attempt of a request run"))
    .addHelpText("after", examples("approve ID --digest DIGEST --as ana"))
    .action(async (given: string, options: AnswerOptions) => {
      const request = await answering(given, options, (owner, id, digest) => owner.approve(id, { digest }));
      printResult(
        options.json,
        request,
        `Approved ${request.id}: ${effectText(request.effect)}`,
        afterApproval(request),
      );
    });
}

function addAmend(program: Command): void {
  const amend = answerCommand(program, "amend", "deny a request, and approve it with some params changed")
    .requiredOption(
      "--params <json>",
      "the params to change, in the form that `sprag pending` shows",
      parseParams,
    )
    .option("--reason <text>", "why; the agent reads this");
  withOwnerOptions(amend)
    .addHelpText("after", examples(`amend ID --digest DIGEST --params '{"cents":4000}' --as ana`))
    .action(async (given: string, options: AnswerOptions & AmendOptions) => {
      const { params, reason } = options;
      const request = await answering(given, options, (owner, id, digest) =>
        owner.amend(id, { digest, params, reason }),
      );
      const done = `Amended ${request.amends?.requestId} to ${request.id}: ${effectText(request.effect)}`;
      printResult(options.json, request, done, afterApproval(request));
    });
}

function addDecline(program: Command): void {
  const decline = answerCommand(
    program,
    "decline",
    "end a request, and leave no standing denial",
  ).requiredOption("--reason <text>", "why; the agent reads this");
  withOwnerOptions(decline)
    .addHelpText("after", examples('decline ID --digest DIGEST --reason "Not this address."'))
    .action(async (given: string, options: AnswerOptions & { readonly reason: string }) => {
      const { reason } = options;
      const request = await answering(given, options, (owner, id, digest) =>
        owner.decline(id, { digest, reason }),
      );
      printResult(options.json, request, `Declined ${request.id}. The agent may ask again.`);
    });
}

function addDeny(program: Command): void {
  const deny = answerCommand(program, "deny", "refuse a request's effect, however it is reworded")
    .requiredOption("--reason <text>", "why; the agent reads this")
    .option("--cover <target|json>", "also deny all effects on its target, or all params that fit", (text) =>
      text === "target" ? text : parseConstraints(text),
    )
    .option("--everywhere", "deny it in every mission of the scope");
  withOwnerOptions(deny)
    .addHelpText(
      "after",
      examples(
        'deny ID --digest DIGEST --reason "Under dispute." --cover target',
        `deny ID --digest DIGEST --reason "Too large." --cover '{"cents":{"min":5000}}' --everywhere`,
      ),
    )
    .action(async (given: string, options: AnswerOptions & DenyOptions) => {
      const { reason, cover, everywhere } = options;
      const denial = await answering(given, options, (owner, id, digest) =>
        owner.deny(id, { digest, reason, cover, everywhere }),
      );
      printResult(options.json, denial, ...describeDenial(deny, denial));
    });
}

function addWithdraw(program: Command): void {
  withStoreOptions(program.command("withdraw <id>"))
    .description("take back a request that is moot, with any approval that has not been used")
    .addHelpText("after", examples("withdraw ID"))
    .action((given: string, { store, scope, json }: StoreOptions) =>
      withFirewall(store, async (firewall) => {
        const id = await completedId(firewall, scope, given);
        await firewall.withdraw(id, { scope });
        printResult(json, { withdrawn: id }, `Withdrew ${id}. Nothing runs on it.`);
      }),
    );
}
