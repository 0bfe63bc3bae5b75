import { type ApprovalRequest, SpragError } from "@sprag/core";
import type { Owner, PendingFilter } from "@sprag/firewall";
import type { Admins } from "@sprag/kernel";
import { type Command, InvalidArgumentError } from "commander";
import { adminsOf, asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { parseParams } from "../input/parse.js";
import { type Ask, openPrompt } from "../input/prompt.js";
import { pendingFilterOf, withPendingFilter } from "../input/request.js";
import { EXIT } from "../output/exit.js";
import { fileDiff } from "../output/file-diff.js";
import { card, effectText, examples } from "../output/layout.js";
import { afterApproval, noneWaiting, requestHeading, requestRows } from "../output/request.js";
import { print, printResult, warn } from "../output/terminal.js";

type Ending = "approved" | "amended" | "declined" | "denied" | "skipped" | "quit";

interface ReviewOptions extends OwnerOptions, PendingFilter {
  readonly note?: string;
}

/** Adds `review`. */
export function addReviewCommand(program: Command): void {
  const command = program
    .command("review")
    .description("answer the waiting requests one by one, or take one entry off `sprag status`")
    .argument("[id]", "an entry of `sprag status` that you have looked into")
    .option("--note <text>", "with an id: what you found");
  withOwnerOptions(withPendingFilter(command))
    .addHelpText(
      "after",
      examples("review", "review --mine --key ana.key", 'review ID --note "Booked by hand."'),
    )
    .action(async (id: string | undefined, options: ReviewOptions) => {
      const { note, json, scope } = options;
      if (id === undefined) {
        if (note !== undefined || json)
          command.error("error: --note and --json need the id of an entry of `sprag status`");
        return asOwner(options, async (owner, { name, firewall }) =>
          review(owner, { name, scope, admins: await adminsOf(firewall, scope) }, pendingFilterOf(options)),
        );
      }
      if (note === undefined) return command.error("error: say what you found, with --note");
      await asOwner(options, (owner) => owner.review(id, { note }));
      printResult(json, { reviewed: id }, `Reviewed ${id}. It needs no more attention.`);
    });
}

async function review(
  owner: Owner,
  { name, scope, admins }: { name: string; scope: string; admins: Admins },
  filter: PendingFilter,
): Promise<void> {
  await owner.check();
  const waiting = await owner.pending(filter);
  if (waiting.length === 0) return print(noneWaiting(filter, scope));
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
      print(
        ...card(`[${index + 1}/${waiting.length}] ${requestHeading(request)}`, requestRows(request, admins)),
      );
      for (const line of await fileDiff(request)) print(line);
      endings.push(await answer(owner, request, ask));
      if (endings.at(-1) === "quit") break;
      print("");
    }
  } finally {
    close();
  }
  const count = (wanted: Ending) => endings.filter((ending) => ending === wanted).length;
  const given = (["amended", "declined"] as const).filter((ending) => count(ending) > 0);
  const counts = (["approved", ...given, "denied"] as const).map((ending) => `${count(ending)} ${ending}`);
  print(`${counts.join(", ")}, ${(await owner.pending(filter)).length} still waiting.`);
}

/** An answer quotes the digest that was shown, so it never lands on a request that has changed since. */
async function answer(owner: Owner, { id, digest }: ApprovalRequest, ask: Ask): Promise<Ending> {
  try {
    for (;;) {
      const choice =
        (await ask("Approve, deny, skip or quit? Or type amend or decline. [a/d/s/q] "))?.toLowerCase() ??
        "q";
      if (choice === "q" || choice === "quit") return "quit";
      if (choice === "s" || choice === "skip") return "skipped";
      if (choice === "a" || choice === "approve") {
        print(`Approved. ${afterApproval(await owner.approve(id, { digest }))}`);
        return "approved";
      }
      if (choice === "amend" && (await amended(owner, { id, digest }, ask))) return "amended";
      if (choice === "decline") {
        const reason = await ask("Why? The agent reads this. ");
        if (reason === undefined) return "quit";
        await owner.decline(id, { digest, reason: reason || "Not this one." });
        print("Declined. The agent may ask again.");
        return "declined";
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

/** After a slip in the params, the owner is asked about the same request again. */
async function amended(
  owner: Owner,
  { id, digest }: Pick<ApprovalRequest, "id" | "digest">,
  ask: Ask,
): Promise<boolean> {
  const text = await ask("Which params change? Give JSON. ");
  if (!text) return false;
  try {
    const request = await owner.amend(id, { digest, params: parseParams(text) });
    print(`Amended to ${effectText(request.effect)}. ${afterApproval(request)}`);
    return true;
  } catch (error) {
    const isSlip =
      error instanceof InvalidArgumentError ||
      (error instanceof SpragError && error.code === "invalid_argument");
    if (!isSlip) throw error;
    warn(error.message);
    return false;
  }
}
