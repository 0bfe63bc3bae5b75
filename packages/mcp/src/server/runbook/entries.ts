import type { HistoryEvent } from "@sprag/core";
import type { Refusal } from "@sprag/kernel";
import type { Runbook, RunbookStep, Workflow } from "./workflows.js";

/** One call for a step, as the ledger remembers it. One with no `refusal` and no `attemptId` asked an owner. */
export interface Entry {
  readonly workflow: Workflow;
  readonly step: RunbookStep;
  readonly trace: string;
  readonly at: number;
  readonly key?: string;
  readonly refusal?: Refusal;
  /** The attempt that executed it. */
  readonly attemptId?: string;
}

/** The calls for a runbook's steps among a ledger's events, oldest first. Replays leave no entry. */
export async function* entriesOf(
  { workflows }: Runbook,
  events: AsyncIterable<HistoryEvent>,
): AsyncGenerator<Entry> {
  const places = new Map(
    workflows.flatMap((workflow) =>
      workflow.steps.map((step) => [step.effect.type, { workflow, step }] as const),
    ),
  );
  const unsettled = new Map<string, Entry>();
  for await (const event of events) {
    if (event.type === "settled" && event.status !== "unknown") {
      const entry = unsettled.get(event.attemptId);
      unsettled.delete(event.attemptId);
      if (entry && (event.status === "verified" || event.status === "unverified")) yield entry;
    }
    const call = event.type === "requested" ? event.request : event;
    const place = "effect" in call && call.effect && places.get(call.effect.type);
    if (!place) continue;
    const entry = { ...place, trace: event.mission ?? "", at: event.at, key: call.key };
    if (event.type === "claimed") unsettled.set(event.attemptId, { ...entry, attemptId: event.attemptId });
    else yield event.type === "blocked" ? { ...entry, refusal: event } : entry;
  }
}

/** The first state that a refusal misses, if that is why it refuses. */
export function missingState(refusal: Pick<Refusal, "reasons"> | undefined): string | undefined {
  const first = refusal?.reasons[0];
  return first?.code === "precondition" ? first.name : undefined;
}
