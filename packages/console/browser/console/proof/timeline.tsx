import type { VNode } from "preact";
import type { Moment } from "../../../src/queries/timeline.js";
import { counted, timeText } from "../../shared/format.js";
import { Pill, STATUSES, type Tone } from "../../shared/status.js";
import { Findings, groundsText } from "../parts/attempt.js";
import { PagedList, usePages } from "../parts/paging.js";
import {
  authorityText,
  clipped,
  gistOf,
  grantedText,
  isBuiltIn,
  reasonTexts,
  saidText,
  titleOf,
  wordOf,
} from "../parts/words.js";
import { hrefOf } from "../state/route.js";

interface Headline {
  readonly label: string;
  readonly tone?: Tone;
  readonly detail?: string;
}

const MAX_NOTE = 1000;

export function headlineOf({ event, ended }: Moment): Headline {
  switch (event.type) {
    case "requested":
      return { label: "Asked" };
    case "approved":
      return {
        label: "Approved",
        tone: "accent",
        detail: `By ${event.owner}.${event.missing ? ` It needs ${counted(event.missing, "more owner")}.` : ""}`,
      };
    case "denied":
      return {
        label: event.denial.amendment ? "Replaced" : ended ? "Denied, then lifted" : "Denied",
        tone: ended || event.denial.amendment ? "plain" : "bad",
        detail: clipped(wordOf(event.denial), MAX_NOTE),
      };
    case "declined":
      return {
        label: "Declined",
        tone: "doubt",
        detail: saidText(event.owner, clipped(event.reason, MAX_NOTE)),
      };
    case "amended":
      return { label: "Amended", tone: "accent", detail: `By ${event.owner}.` };
    case "escalated":
      return { label: "Escalated", detail: `To ${event.to.join(", ")}.` };
    case "withdrawn":
      return { label: "Withdrawn", detail: "Its host took the question back." };
    case "expired":
      return { label: "Expired", tone: "doubt", detail: "Nobody answered in time." };
    case "lapsed":
      return { label: "Lapsed", tone: "doubt", detail: "It was approved, and nobody made the call in time." };
    case "blocked":
      return {
        label: "Blocked",
        tone: "doubt",
        detail: [
          ...(event.effect && isBuiltIn(event.effect) ? [] : [`Through ${event.tool}.`]),
          ...reasonTexts(event.reasons),
        ].join(" "),
      };
    case "passed":
      return {
        label: "Read in observe mode",
        detail: `Through ${event.tool}. Enforced, the policy would have stopped it. ${reasonTexts(event.wouldHaveStopped).join(" ")}`,
      };
    case "claimed":
      return { label: "Started", detail: `${authorityText(event.authority)}.` };
    case "settled":
      return { ...STATUSES[event.status], detail: groundsText(event.status, event) };
    case "resent":
      return { label: "Sent again", detail: "Under the same idempotency key." };
    case "superseded":
      return {
        label: "Late report",
        detail: "A worker reported after it had lost the attempt. That changed nothing.",
      };
    case "resolved":
      return { label: "Resolved", detail: `Signed by ${event.owner}.` };
    case "reviewed":
      return { label: "Reviewed", detail: `${event.owner}: “${clipped(event.note, MAX_NOTE)}”` };
    case "lifted":
      return { label: "Denial lifted", detail: `By ${event.owner}.` };
    case "granted":
      return {
        label: ended ? "Granted, now ended" : "Granted",
        tone: ended ? "plain" : "accent",
        detail: `${event.grant.owner} let ${grantedText(event.grant)} run without asking.`,
      };
    case "revoked":
      return { label: "Grant revoked", detail: `By ${event.owner}.` };
    case "acknowledged":
      return { label: "Blocks acknowledged", detail: `By ${event.owner}.` };
    case "erased":
      return {
        label: "Erased",
        detail: `By ${event.owner}${event.reason ? `: “${clipped(event.reason, MAX_NOTE)}”` : "."}`,
      };
    case "mission_closed":
      return { label: "Closed", detail: `By ${event.owner}.` };
    case "noted":
      return {
        label: "Agent's note",
        detail: `“${clipped(event.text, MAX_NOTE)}” A note authorizes nothing.`,
      };
    case "policy_version_set":
      return { label: "Policy version set", detail: `To ${event.version}, by ${event.owner}.` };
    case "capacity_set":
      return { label: "Capacity set", detail: `By ${event.owner}.` };
  }
}

export function Timeline({ mission }: { mission: string }): VNode {
  const pages = usePages<Moment>("timeline", { mission });
  return (
    <section class="card tight">
      <h3>
        Timeline <span class="soft">newest first</span>
      </h3>
      <PagedList pages={pages} kind="timeline" label="Timeline" none="Nothing has happened.">
        {(moment) => {
          const { event, effect, description } = moment;
          const { label, tone, detail } = headlineOf(moment);
          const call = effect && { effect, description };
          return (
            <li key={event.seq}>
              <time class="soft">{timeText(event.at)}</time>
              <span>
                <Pill tone={tone}>{label}</Pill>
              </span>
              <div>
                {call && (
                  <p>
                    {event.type === "requested" ? (
                      <a href={hrefOf("inbox", event.request.id)}>{titleOf(call)}</a>
                    ) : (
                      titleOf(call)
                    )}{" "}
                    <span class="soft">{gistOf(call)}</span>
                  </p>
                )}
                {detail && <p class="soft">{detail}</p>}
                {event.type === "settled" && <Findings settlement={event} />}
              </div>
            </li>
          );
        }}
      </PagedList>
    </section>
  );
}
