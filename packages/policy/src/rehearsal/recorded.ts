import { BUILT_IN } from "@sprag/builtins";
import type { CallRecord, HistoryEvent, Outlook, Reason } from "@sprag/core";

/** A decision on one call, as history has it. */
export interface Recorded {
  readonly call: CallRecord & Outlook;
  /** A call that an owner approved, or that was left to its host's prompt, counts as `ask`. */
  readonly answer: "allow" | "ask" | "block";
  readonly reasons: readonly Reason[];
  /** Set where it ran. */
  readonly attemptId?: string;
}

const BY_POLICY: readonly string[] = [
  "rule",
  "rule_error",
  "origin",
  "precondition",
  "breaker",
  "limit",
  "default",
  "opaque",
];

/** Whether a reason came from the policy, and not from an owner, the arguments or the ledger. */
export function isByPolicy({ code, denialId }: Reason): boolean {
  return BY_POLICY.includes(code) && denialId === undefined;
}

/** The decision that an event records, or `"skipped"` for one that a backtest cannot make again. */
export function recordedIn(event: HistoryEvent): Recorded | "skipped" | "erased" | undefined {
  const recorded = decisionIn(event);
  if (recorded && event.erased) return "erased";
  return typeof recorded === "object" && BUILT_IN.includes(recorded.call.effect.type) ? "skipped" : recorded;
}

function decisionIn(event: HistoryEvent): Recorded | "skipped" | undefined {
  // An amendment's request is an owner's answer, and no call.
  if (event.type === "requested" && !event.request.amends)
    return { call: event.request, answer: "ask", reasons: event.request.reasons };
  if (event.type === "claimed") {
    const answer = ["answer", "host"].includes(event.authority.kind) ? "ask" : "allow";
    return { call: event, answer, reasons: [], attemptId: event.attemptId };
  }
  if (event.type === "passed") return { call: event, answer: "allow", reasons: [] };
  if (event.type !== "blocked") return undefined;
  if (!event.effect || !event.reasons.every(isByPolicy)) return "skipped";
  return { call: event as CallRecord & Outlook, answer: "block", reasons: event.reasons };
}

/** What a first pass over history finds. */
export interface Survey {
  readonly events: number;
  /** The last event of each scope. A ledger in use goes on growing past it. */
  readonly ends: ReadonlyMap<string, number>;
  readonly types: ReadonlyMap<string, { readonly readsBack: boolean }>;
  /** The attempts whose workers never reported. */
  readonly lost: ReadonlySet<string>;
}

export async function survey(history: AsyncIterable<HistoryEvent>): Promise<Survey> {
  const types = new Map<string, { readsBack: boolean; ran: boolean }>();
  const ends = new Map<string, number>();
  const lost = new Set<string>();
  let events = 0;
  for await (const event of history) {
    events++;
    ends.set(event.scope, event.seq);
    if (event.type === "claimed" && !event.erased) lost.add(event.attemptId);
    if (event.type === "settled" && event.reply !== undefined) lost.delete(event.attemptId);
    const recorded = recordedIn(event);
    if (typeof recorded !== "object") continue;
    for (const part of recorded.call.parts ?? [])
      if (!types.has(part.type)) types.set(part.type, { ran: false, readsBack: false });
    const { type } = recorded.call.effect;
    const known = types.get(type);
    if (event.type === "claimed") {
      types.set(type, {
        ran: true,
        readsBack: event.readsBack || Boolean(known?.ran && known.readsBack),
      });
    } else if (!known) {
      types.set(type, { ran: false, readsBack: recorded.call.before !== undefined });
    }
  }
  return { events, ends, types, lost };
}
