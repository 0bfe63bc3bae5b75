import { type HistoryEvent, SpragError } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import type { Command } from "commander";
import type { StoreOptions } from "../../input/store.js";
import { effectText, examples } from "../../output/layout.js";
import { printResult } from "../../output/terminal.js";
import { withEveryScope, withScopes } from "./scopes.js";
import { storyOf } from "./story.js";

/** The ids that tie an event to the others about the same call. */
function idsOf(event: HistoryEvent): string[] {
  if (event.type === "requested") return [event.request.id];
  if (event.type === "denied") return [event.denial.id, event.denial.requestId];
  if (event.type === "lifted") return [event.denialId];
  if (event.type === "amended") return [event.requestId, event.amendedRequestId];
  if ("requestId" in event) return [event.requestId];
  if (event.type === "claimed" && event.authority.kind === "answer")
    return [event.attemptId, event.authority.requestId];
  return "attemptId" in event ? [event.attemptId] : [];
}

async function eventNamed(firewall: Firewall, scope: string, id: string): Promise<HistoryEvent | undefined> {
  const seq = /^[1-9]\d{0,14}$/.test(id) ? Number(id) : undefined;
  for await (const event of firewall.history({ scope, after: seq && seq - 1 })) {
    if (seq !== undefined || idsOf(event).includes(id)) return event;
  }
  return undefined;
}

/** Every event about the same call, oldest first. A block has no id, and stands alone. */
async function eventsAround(firewall: Firewall, named: HistoryEvent): Promise<HistoryEvent[]> {
  const ids = new Set(idsOf(named));
  const { scope, mission } = named;
  // An id that is met late, such as the request behind an attempt, names earlier events too.
  for (let known = 0, events: HistoryEvent[] = [named]; ; ) {
    if (known === ids.size) return events;
    [known, events] = [ids.size, []];
    for await (const event of firewall.history({ scope, mission })) {
      if (!idsOf(event).some((id) => ids.has(id))) continue;
      events.push(event);
      for (const id of idsOf(event)) ids.add(id);
    }
  }
}

async function eventsAbout(
  firewall: Firewall,
  scopes: readonly string[],
  id: string,
): Promise<HistoryEvent[]> {
  const found: HistoryEvent[] = [];
  for (const scope of scopes) {
    const event = await eventNamed(firewall, scope, id);
    if (event) found.push(event);
  }
  if (found.length > 1)
    throw new SpragError(
      "invalid_argument",
      `${found.length} scopes have an event ${id}. Name one with --scope.`,
    );
  const events = found[0] ? await eventsAround(firewall, found[0]) : [];
  if (events.some(({ type }) => ["claimed", "requested", "blocked", "passed"].includes(type))) return events;
  throw new SpragError(
    "not_found",
    `${id} names no call. Give the id of an attempt, a request or a denial, or a call's number in sprag history.`,
  );
}

const VERDICTS = {
  run: "run: The policy lets it run.",
  ask: "ask: It would wait for an owner.",
  block: "block: It would be blocked.",
};

async function explainText(command: string, policy: string, json: boolean | undefined): Promise<void> {
  const { explainCommand } = await import("@sprag/policy");
  const explanation = await explainCommand(policy, command, process.cwd());
  const { verdict, parts, reasons } = explanation;
  printResult(
    json,
    explanation,
    parts.length > 0 ? "It amounts to:" : "It amounts to nothing that a rule could be about.",
    ...parts.map((part) => `  ${effectText(part)}${part.opaque ? " (opaque)" : ""}`),
    VERDICTS[verdict],
    ...reasons.map(({ name, code, message }) => `  ${name ?? code}: ${message}`),
  );
}

/** Adds `explain`. */
export function addExplainCommand(program: Command): void {
  const command = program
    .command("explain")
    .description(
      "say in plain words why a call was allowed, asked about or blocked, or what a shell command amounts to",
    )
    .argument("[id]", "an attempt's, request's or denial's id, or an event's number in `sprag history`")
    .option("--command <text>", "a shell command to judge, as if it ran in this folder; it is not run")
    .option("--policy <file>", "the policy for --command", "sprag.yaml");
  withEveryScope(command)
    .addHelpText(
      "after",
      examples("explain att_mjl4x0a1b2c3", "explain 42 --scope acme", 'explain --command "rm -rf build"'),
    )
    .action(
      async (
        id: string | undefined,
        { json, command: text, policy }: StoreOptions & { command?: string; policy: string },
      ) => {
        if (text !== undefined && id === undefined) return explainText(text, policy, json);
        if (id === undefined || text !== undefined)
          throw new SpragError("invalid_argument", "Give either an id or --command.");
        const events = await withScopes(command, (firewall, scopes) => eventsAbout(firewall, scopes, id));
        const explanation = storyOf(events);
        printResult(json, { explanation, events }, ...explanation);
      },
    );
}
