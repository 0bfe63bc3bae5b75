import type { ApprovalRequest } from "@sprag/core";
import { owner, type PendingFilter } from "@sprag/firewall";
import type { Admins } from "@sprag/kernel";
import type { Command } from "commander";
import { adminsOf, asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { completedId, pendingFilterOf, withPendingFilter } from "../input/request.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { followUp } from "../output/follow-up.js";
import { card, examples, type Row, timeText } from "../output/layout.js";
import { noneWaiting, requestHeading, requestRows } from "../output/request.js";
import { printList, printResult } from "../output/terminal.js";

function statusText({ status, answer }: ApprovalRequest): string {
  if (!answer) return status;
  return `${status}, answered by ${answer.owner} at ${timeText(answer.at)}${answer.reason ? `: ${answer.reason}` : ""}`;
}

function describeRequest(command: Command, request: ApprovalRequest, admins: Admins): string[] {
  const { id, digest, status } = request;
  const last: Row[] =
    status === "pending"
      ? [
          ["approve", followUp(command, "approve", id, "--digest", digest)],
          ["deny", followUp(command, "deny", id, "--digest", digest, "--reason", "Not approved.")],
        ]
      : [["status", statusText(request)]];
  return card(requestHeading(request), [...requestRows(request, admins), ...last]);
}

async function listPending(options: OwnerOptions & PendingFilter, command: Command): Promise<void> {
  const { json, scope } = options;
  const filter = pendingFilterOf(options);
  // Only `--mine` needs to know who asks, and a container's user may have no name.
  const reader = filter.mine ? options : { ...options, as: "reader", key: undefined };
  const [requests, admins] = await asOwner(reader, (one, { firewall }) =>
    Promise.all([one.pending(filter), adminsOf(firewall, scope)]),
  );
  await printList(requests, {
    json,
    describe: (request) => describeRequest(command, request, admins),
    none: noneWaiting(filter, scope),
  });
}

/** Adds `pending` and `show`. */
export function addPendingCommands(program: Command): void {
  withOwnerOptions(withPendingFilter(program.command("pending")))
    .description("list the requests that wait for an owner")
    .addHelpText(
      "after",
      examples(
        "pending --store .sprag/sprag.db",
        "pending --mine --as ana --effect 'payment.*'",
        "pending --json | jq '.[].effect'",
      ),
    )
    .action(listPending);

  withStoreOptions(program.command("show <id>"))
    .description("show one request, whatever has become of it")
    .addHelpText("after", examples("show ID", "show ID --json | jq .status"))
    .action((id: string, { store, scope, json }: StoreOptions, command: Command) =>
      withFirewall(store, async (firewall) => {
        const request = await owner(firewall, "reader", { scope }).request(
          await completedId(firewall, scope, id),
        );
        printResult(json, request, ...describeRequest(command, request, await adminsOf(firewall, scope)));
      }),
    );
}
