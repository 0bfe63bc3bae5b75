import type { ApprovalRequest } from "@sprag/core";
import type { DenyOptions } from "@sprag/firewall";
import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { parseConstraints } from "../input/parse.js";
import { completed } from "../input/request.js";
import { withStoreOptions } from "../input/store.js";
import { followUp } from "../output/follow-up.js";
import { callRows, card, countText, effectText, examples, type Row, timeText } from "../output/layout.js";
import { printResult } from "../output/terminal.js";
import { describeDenial } from "./denials.js";
import { ownerList } from "./owner-list.js";

function approvalsText({ quorum, approvals }: ApprovalRequest): string {
  const names = approvals.map(({ owner }) => owner).join(", ");
  return `${approvals.length} of ${quorum} owners${names && `: ${names}`}`;
}

export function afterApproval(request: ApprovalRequest): string {
  const { status, quorum, approvals } = request;
  if (status === "spent") return "This approval has been used already, and nothing more will run.";
  if (status === "approved") return "It runs when the agent makes the call again.";
  return `It has ${approvalsText(request)}. It waits for ${countText(quorum - approvals.length, "more owner")}.`;
}

export function requestHeading({ id, requestedAt }: ApprovalRequest): string {
  return `Request ${id}, asked at ${timeText(requestedAt)}`;
}

export function requestRows(request: ApprovalRequest): Row[] {
  const { reasons, earlier } = request;
  return [
    ...callRows(request),
    ...reasons.map(({ message }): Row => ["why", message]),
    ...earlier.map(
      ({ attemptId, status, at }): Row => ["earlier", `${attemptId}, ${status}, ${timeText(at)}`],
    ),
    ["quorum", request.quorum > 1 ? approvalsText(request) : undefined],
  ];
}

function describeRequest(command: Command, request: ApprovalRequest): string[] {
  const { id, digest } = request;
  return card(requestHeading(request), [
    ...requestRows(request),
    ["approve", followUp(command, "approve", id, "--digest", digest)],
    ["deny", followUp(command, "deny", id, "--digest", digest, "--reason", "Not approved.")],
  ]);
}

/** Adds `pending`, `approve` and `deny`. */
export function addRequestCommands(program: Command): void {
  withStoreOptions(program.command("pending"))
    .description("list the requests that wait for an owner")
    .addHelpText("after", examples("pending --store .sprag/sprag.db", "pending --json | jq '.[].effect'"))
    .action(ownerList((owner) => owner.pending(), describeRequest, "No request is waiting"));

  const approve = program
    .command("approve <id>")
    .description("let one attempt of a request run")
    .requiredOption(
      "--digest <digest>",
      "the digest that `sprag pending` showed, or its first 12 characters",
    );
  withOwnerOptions(approve)
    .addHelpText("after", examples("approve ID --digest DIGEST --as ana"))
    .action(async (id: string, options: OwnerOptions & { readonly digest: string }) => {
      const request = await asOwner(options, async (owner, { firewall }) => {
        const named = await completed(firewall, options.scope, { id, digest: options.digest });
        return owner.approve(named.id, { digest: named.digest });
      });
      printResult(
        options.json,
        request,
        `Approved ${request.id}: ${effectText(request.effect)}`,
        afterApproval(request),
      );
    });

  const deny = program
    .command("deny <id>")
    .description("refuse a request's effect, however it is reworded")
    .requiredOption("--digest <digest>", "the digest that `sprag pending` showed, or its first 12 characters")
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
    .action(async (id: string, options: OwnerOptions & DenyOptions) => {
      const { digest, reason, cover, everywhere } = options;
      const denial = await asOwner(options, async (owner, { firewall }) => {
        const named = await completed(firewall, options.scope, { id, digest });
        return owner.deny(named.id, { digest: named.digest, reason, cover, everywhere });
      });
      printResult(options.json, denial, ...describeDenial(deny, denial));
    });
}
