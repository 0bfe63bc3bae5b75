import { type ApprovalRequest, SpragError } from "@sprag/core";
import type { Owner } from "@sprag/firewall";
import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { type Ask, openPrompt } from "../input/prompt.js";
import { EXIT } from "../output/exit.js";
import { fileDiff } from "../output/file-diff.js";
import { card, examples } from "../output/layout.js";
import { print, warn } from "../output/terminal.js";
import { afterApproval, requestHeading, requestRows } from "./requests.js";

type Ending = "approved" | "denied" | "skipped" | "quit";

/** Adds `review`. */
export function addReviewCommand(program: Command): void {
  const command = program
    .command("review")
    .description("answer the waiting requests one by one, with a diff for a file's change");
  withOwnerOptions(command, { json: false })
    .addHelpText("after", examples("review", "review --as ana --key ana.key"))
    .action((options: OwnerOptions) =>
      asOwner(options, (owner, { name }) => review(owner, name, options.scope)),
    );
}

async function review(owner: Owner, name: string, scope: string): Promise<void> {
  await owner.check();
  const waiting = await owner.pending();
  if (waiting.length === 0) return print(`No request is waiting in the scope "${scope}".`);
  const { ask, close } = openPrompt();
  const endings: Ending[] = [];
  try {
    for (const [index, { id }] of waiting.entries()) {
      // Another owner may have answered it, or the agent reworded it, while the earlier ones were read.
      const request = await owner.request(id);
      if (request.status !== "pending") continue;
      const mine = request.approvals.some(
        ({ owner, at }) => owner === name && Date.now() < at + request.approvalTtlMs,
      );
      if (mine) continue;
      print(...card(`[${index + 1}/${waiting.length}] ${requestHeading(request)}`, requestRows(request)));
      for (const line of await fileDiff(request)) print(line);
      endings.push(await answer(owner, request, ask));
      if (endings.at(-1) === "quit") break;
      print("");
    }
  } finally {
    close();
  }
  const count = (wanted: Ending) => endings.filter((ending) => ending === wanted).length;
  print(
    `${count("approved")} approved, ${count("denied")} denied, ${(await owner.pending()).length} still waiting.`,
  );
}

/** An answer quotes the digest that was shown, so it never lands on a request that has changed since. */
async function answer(owner: Owner, { id, digest }: ApprovalRequest, ask: Ask): Promise<Ending> {
  try {
    for (;;) {
      const choice = (await ask("Approve, deny, skip or quit? [a/d/s/q] "))?.toLowerCase() ?? "q";
      if (choice === "q" || choice === "quit") return "quit";
      if (choice === "s" || choice === "skip") return "skipped";
      if (choice === "a" || choice === "approve") {
        print(`Approved. ${afterApproval(await owner.approve(id, { digest }))}`);
        return "approved";
      }
      if (choice === "d" || choice === "deny") {
        const reason = await ask("Why? The agent reads this. ");
        if (reason === undefined) return "quit";
        const denial = await owner.deny(id, { digest, reason: reason || "Not approved." });
        print(`Denied. To take that back, lift ${denial.id}.`);
        return "denied";
      }
    }
  } catch (error) {
    if (
      !(error instanceof SpragError) ||
      !["digest_mismatch", "request_closed", "not_an_approver"].includes(error.code)
    )
      throw error;
    warn(`Nothing was recorded. ${error.message}`);
    process.exitCode = EXIT.refused;
    return "skipped";
  }
}
