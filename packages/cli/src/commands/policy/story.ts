import {
  type Authority,
  ERASED,
  type HistoryEvent,
  type Reason,
  type SettledStatus,
  type Settlement,
} from "@sprag/core";
import { callRows, card, timeText } from "../../output/layout.js";

const ENDINGS: Readonly<Record<SettledStatus, string>> = {
  verified: "an independent read showed the expected state",
  unverified: "it was carried out, and no read confirmed it",
  mismatch: "the tool finished, and the read after it disagreed",
  failed: "it is known not to have happened",
  unknown: "it may or may not have happened",
};

const SOURCES: Readonly<Partial<Record<Reason["code"], string>>> = {
  rule: "the rule",
  rule_error: "a fault in",
  origin: "the origin",
  limit: "the limit",
  breaker: "the breaker",
  precondition: "the missing state",
};

function because(reasons: readonly Reason[]): string[] {
  return reasons.flatMap(({ code, name, message, plan, origins = [] }) => {
    const source = name !== undefined && SOURCES[code] ? `Because of ${SOURCES[code]} "${name}": ` : "";
    return [
      `  - ${source}${message}${plan ? ` Run first: ${plan.join(", then ")}.` : ""}`,
      ...origins.map(
        ({ param, value, sources, accepted }) =>
          `      ${param} = ${JSON.stringify(value)}: from ${sources.join(", ") || "no source"}, ${accepted ? "accepted" : "not accepted"}`,
      ),
    ];
  });
}

function authorityOf(authority: Authority): string {
  switch (authority.kind) {
    case "none":
      return "it was withheld, and only that was recorded";
    case "rule":
      return `the rule "${authority.name}" allows it, and no rule denied it or asked about it`;
    case "default":
      return "no rule matched, and the policy's default is to allow";
    case "answer":
      return `${authority.owners?.join(" and ") ?? authority.owner} had approved exactly this call`;
    case "grant":
      return `${authority.owner}'s standing grant ${authority.grantId} covered it`;
    case "host":
      return "the policy asked, and the question was left to the host's own prompt, so no owner approved it";
    case "observe":
      return "the policy only observes";
  }
}

function endingOf({ status, resolvedBy, error, differences = [] }: Settlement): string[] {
  const shown = (value: unknown) => JSON.stringify(value) ?? "absent";
  return [
    `It ended ${status}${resolvedBy ? `, on the word of ${resolvedBy}` : ""}: ${ENDINGS[status]}.`,
    ...(error === undefined ? [] : [`  - The tool said: ${error}`]),
    ...differences.map(
      ({ path, expected, observed }) => `  - ${path} was ${shown(observed)}, not ${shown(expected)}.`,
    ),
  ];
}

function sentencesOf(event: HistoryEvent): string[] {
  switch (event.type) {
    case "blocked":
      return ["It was blocked, and nothing ran.", ...because(event.reasons)];
    case "passed":
      return [
        "It passed as a read, because the policy only observes. Enforced, the policy would have stopped it.",
        ...because(event.wouldHaveStopped),
      ];
    case "requested":
      return [`An owner was asked, in the request ${event.request.id}.`, ...because(event.request.reasons)];
    case "approved":
      return [`${event.owner} approved it${event.missing ? `, and it needed ${event.missing} more` : ""}.`];
    case "denied":
      return [`${event.denial.owner} denied it, in the denial ${event.denial.id}: ${event.denial.reason}`];
    case "declined":
      return [`${event.owner} declined it: ${event.reason}`];
    case "amended":
      return [
        `${event.owner} amended it to ${event.erased ? ERASED : JSON.stringify(event.params)}, in the request ${event.amendedRequestId}.`,
      ];
    case "escalated":
      return [`It escalated to ${event.to.join(", ")}.`];
    case "withdrawn":
      return ["Its host withdrew it."];
    case "expired":
      return ["It expired, since nobody answered in time."];
    case "lapsed":
      return ["Its approval lapsed, since nobody made the call in time."];
    case "reviewed":
      return [`${event.owner} reviewed it: ${event.note}`];
    case "lifted":
      return [`${event.owner} lifted the denial ${event.denialId}.`];
    case "claimed": {
      const { attemptId, authority, basis, wouldHaveStopped = [] } = event;
      const enforced = wouldHaveStopped.length > 0 ? " Enforced, the policy would have stopped it." : "";
      return [
        `It was allowed under policy version ${basis.policy}, as the attempt ${attemptId}, because ${authorityOf(authority)}.${enforced}`,
        ...because(wouldHaveStopped),
      ];
    }
    case "resent":
      return ["It was sent again, under the same idempotency key."];
    case "settled":
      return endingOf(event);
    case "superseded":
      return ["A worker reported after it had lost the attempt, which changed nothing."];
    default:
      return [];
  }
}

/** One call and what became of it, from its events. */
export function storyOf(events: readonly HistoryEvent[]): string[] {
  const [call] = events
    .flatMap((event) => (event.type === "requested" ? event.request : "tool" in event ? event : []))
    .slice(-1);
  const { effect, args = null, mission = "" } = call ?? {};
  const rows =
    call && effect ? callRows({ ...call, effect, args, mission }) : [["mission", mission] as const];
  return [
    ...card(`A call of ${call?.tool}, in the scope ${call?.scope ?? events[0]?.scope}`, rows),
    ...events.flatMap((event) =>
      sentencesOf(event).map((line, index) => (index === 0 ? `${timeText(event.at)}  ${line}` : line)),
    ),
    ...(events.some(({ erased }) => erased)
      ? ["What it said has been erased. sprag history shows when, and by whom."]
      : []),
  ];
}
