import { type Authority, clip, ERASED, type HistoryEvent, type Reason } from "@sprag/core";
import type { Command } from "commander";
import { parseWholeNumber } from "../input/parse.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { countsText } from "../output/erasure.js";
import { effectText, examples, timeText } from "../output/layout.js";
import { printList } from "../output/terminal.js";

interface HistoryFlags extends StoreOptions {
  readonly mission?: string;
  readonly after?: number;
}

const MAX_SUMMARY_LENGTH = 300;

function authorityText(authority: Authority): string {
  switch (authority.kind) {
    case "none":
      return "nothing, since it was withheld";
    case "rule":
      return `the rule ${authority.name}`;
    case "answer":
      return authority.owners
        ? `the approvals of ${authority.owners.join(", ")}`
        : `${authority.owner}'s approval`;
    case "grant":
      return `${authority.owner}'s grant`;
    case "default":
      return "the policy's default";
    case "host":
      return "the host's own prompt";
    case "observe":
      return "observe mode";
  }
}

function reasonsText(reasons: readonly Reason[]): string {
  return reasons.map(({ code, name }) => (name ? `${code} ${name}` : code)).join(", ");
}

function summary(event: HistoryEvent): string {
  switch (event.type) {
    case "blocked":
      return `(${reasonsText(event.reasons)}) ${event.effect ? effectText(event.effect) : event.tool}`;
    case "passed":
      return `(despite ${reasonsText(event.wouldHaveStopped)}) ${effectText(event.effect)}`;
    case "requested":
      return `${event.request.id} ${effectText(event.request.effect)}`;
    case "approved":
      return `${event.requestId} by ${event.owner}${event.missing > 0 ? `, ${event.missing} more needed` : ""}`;
    case "denied":
      return `${event.denial.requestId} by ${event.denial.owner}: ${event.denial.reason}`;
    case "lifted":
      return `${event.denialId} by ${event.owner}`;
    case "granted":
      return `${event.grant.id} by ${event.grant.owner}: ${event.grant.effect.join(", ")}`;
    case "revoked":
      return `${event.grantId} by ${event.owner}`;
    case "claimed":
      return `${event.attemptId} under ${authorityText(event.authority)}: ${effectText(event.effect)}`;
    case "settled": {
      const word = event.resolvedBy ? `, on the word of ${event.resolvedBy}` : "";
      return `${event.attemptId} ${event.status}${word}${event.error ? `: ${event.error}` : ""}`;
    }
    case "resolved":
      return `${event.attemptId} by ${event.owner}: ${event.applied ? "applied" : "not applied"}`;
    case "reviewed":
      return `${"attemptId" in event ? event.attemptId : "requestId" in event ? event.requestId : event.breakerId} by ${event.owner}: ${event.note}`;
    case "declined":
      return `${event.requestId} by ${event.owner}: ${event.reason}`;
    case "amended":
      return `${event.requestId} by ${event.owner}, as ${event.amendedRequestId}: ${event.erased ? ERASED : JSON.stringify(event.params)}`;
    case "escalated":
      return `${event.requestId} to ${event.to.join(", ")}`;
    case "withdrawn":
    case "expired":
    case "lapsed":
      return event.requestId;
    case "resent":
    case "superseded":
      return event.attemptId;
    case "capacity_set":
      return `by ${event.owner}: ${JSON.stringify(event.resources)}`;
    case "erased":
      return `by ${event.owner}: ${countsText(event.counts)}${event.reason ? `. ${event.reason}` : ""}`;
    case "acknowledged":
    case "mission_closed":
      return `by ${event.owner}`;
    case "policy_version_set":
      return `to ${event.version} by ${event.owner}`;
    case "noted":
      return event.actor ? `${event.actor}: ${event.text}` : event.text;
  }
}

function describeEvent(event: HistoryEvent): string[] {
  const { seq, at, mission = "-", type } = event;
  const columns = [String(seq).padStart(4), timeText(at), mission, type.padEnd(9)];
  const text = clip(summary(event), MAX_SUMMARY_LENGTH);
  return [[...columns, event.erased && !text.includes(ERASED) ? `${text} ${ERASED}` : text].join("  ")];
}

/** Adds `history`. */
export function addHistoryCommand(program: Command): void {
  const history = program
    .command("history")
    .description("list a scope's events, oldest first")
    .option("--mission <name>", "only this mission's events")
    .option("--after <seq>", "only the events after this one", parseWholeNumber);
  withStoreOptions(history)
    .addHelpText(
      "after",
      examples("history --mission ticket-7", "history --after 1200 --json > new-events.json"),
    )
    .action(({ store, scope, json, mission, after }: HistoryFlags) =>
      withFirewall(store, (firewall) =>
        printList(firewall.history({ scope, mission, after }), {
          json,
          describe: describeEvent,
          none: `No event matches in the scope "${scope}".`,
        }),
      ),
    );
}
