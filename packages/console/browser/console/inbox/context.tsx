// What bears on an answer: why it is asked, who may give it, and what has happened since.
import type { ApprovalRequest, Approvers } from "@sprag/core";
import type { VNode } from "preact";
import type { RequestView } from "../../../src/queries/request.js";
import { listText, timeText } from "../../shared/format.js";
import { STATUSES, type Status, StatusPill } from "../../shared/status.js";
import { Revoke } from "../parts/confirmed.js";
import { EffectLine } from "../parts/effect-line.js";
import { Changes } from "../parts/values.js";
import {
  gistOf,
  grantedText,
  grantTermsText,
  reachText,
  reasonTexts,
  titleOf,
  wordOf,
} from "../parts/words.js";

export function approversText(
  { approvers, quorum, requestedAt }: ApprovalRequest,
  admins: readonly string[] | undefined,
  now: number,
): string {
  const textOf = ({ owners, admins: withAdmins, quorum: needed, escalation }: Approvers) => {
    if (withAdmins && !admins) return needed > 1 ? `any ${needed} owners` : "any owner";
    const from = escalation && requestedAt + escalation.afterMs;
    const isEscalated = from !== undefined && from <= now;
    const names = [
      ...new Set([...owners, ...((withAdmins && admins) || []), ...((isEscalated && escalation?.to) || [])]),
    ];
    const later =
      escalation && from !== undefined && !isEscalated
        ? ` (from ${timeText(from)} also ${listText(escalation.to, "or")})`
        : "";
    return `${needed > 1 ? `${needed} of ${listText(names)}` : listText(names, "or")}${later}`;
  };
  return [...new Set((approvers ?? [{ owners: [], admins: true, quorum }]).map(textOf))].join(", and also ");
}

export function Why({ request: { reasons, earlier, status } }: { request: ApprovalRequest }): VNode {
  return (
    <section class="notice accent">
      <h3>{status === "pending" ? "Why an owner is asked" : "Why an owner was asked"}</h3>
      {reasonTexts(reasons).map((text) => (
        <p key={text}>{text}</p>
      ))}
      {earlier.map(({ attemptId, status: then, at }) => (
        <p key={attemptId}>
          Earlier attempt, {timeText(at)}, as it stood then: {STATUSES[then as Status].label.toLowerCase()}.
        </p>
      ))}
    </section>
  );
}

const comparable = ({
  description,
  tool,
  server,
  actor,
  args,
  before,
  expected,
  obligation,
  earlier,
  parts,
}: ApprovalRequest) => ({
  sentence: description,
  tool,
  server,
  agent: actor,
  arguments: args,
  parts: parts?.map(({ type, params }) => ({ type, params })),
  state: before,
  expected,
  "charged to": obligation,
  "earlier attempts": earlier.length,
});

/** `seen` is the wording that this page showed first. Unless that differs, the ledger's previous one is compared. */
export function WhatChanged({
  view: { request, previous },
  seen,
}: {
  view: RequestView;
  seen: ApprovalRequest;
}): VNode | null {
  const old = seen.digest === request.digest ? previous : seen;
  if (!old || request.status !== "pending") return null;
  const approvers = old.id === request.id ? [] : old.approvals.map(({ owner }) => owner);
  return (
    <section class="notice doubt" aria-label="What has changed">
      <h3>What has changed</h3>
      <p>
        {approvers.length > 0
          ? `${listText(approvers)} approved this before. It is asked again because it no longer fits that approval.`
          : "The agent has asked for the same thing again, with these differences."}
      </p>
      <Changes
        was={JSON.parse(JSON.stringify(comparable(old)))}
        now={JSON.parse(JSON.stringify(comparable(request)))}
      />
    </section>
  );
}

export function Since({ view: { since, request } }: { view: RequestView }): VNode | null {
  if (since.length === 0) return null;
  return (
    <section class="notice doubt" aria-label="Since it was asked">
      <h3>Since it was asked</h3>
      {since.map(({ id, claim, status }) => (
        <EffectLine key={id} call={claim}>
          <StatusPill status={status} />
        </EffectLine>
      ))}
      <p class="soft">
        That is the latest call on the same target.
        {request.expected !== undefined &&
          " The state here was read before it. If the outcome would now differ, the agent has to ask again."}
      </p>
    </section>
  );
}

export function RelatedDenials({ view: { denials, request } }: { view: RequestView }): VNode | null {
  const others = denials.filter(({ requestId }) => requestId !== request.id);
  if (others.length === 0) return null;
  return (
    <section class="notice doubt">
      <h3>Related denials</h3>
      {others.map((denial) => (
        <div key={denial.id}>
          <p>{wordOf(denial)}</p>
          <p class="soft">
            That was about “
            {denial.description ?? [titleOf(denial), gistOf(denial)].filter(Boolean).join(" · ")}”. It blocks{" "}
            {reachText(denial, "that action")}.
          </p>
        </div>
      ))}
    </section>
  );
}

export function OwnGrant({ view: { grant } }: { view: RequestView }): VNode | null {
  if (!grant) return null;
  return (
    <section class="notice" aria-label="Its grant">
      <h3>{grant.stands ? "A grant was given with it" : "The grant that was given with it has ended"}</h3>
      <p>
        It {grant.stands ? "lets" : "let"} {grantedText(grant)} run without asking.
      </p>
      {grant.stands && <p class="soft">{grantTermsText(grant)}</p>}
      {grant.stands && <Revoke id={grant.id} />}
    </section>
  );
}
