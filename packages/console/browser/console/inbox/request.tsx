import type { ApprovalRequest } from "@sprag/core";
import type { VNode } from "preact";
import type { RequestView } from "../../../src/queries/request.js";
import { timeText } from "../../shared/format.js";
import { STATUSES, type Status } from "../../shared/status.js";
import { Problem } from "../parts/action.js";
import { CapacityBars, PlanChanges } from "../parts/capacity.js";
import { Facts, Outlook, Value } from "../parts/values.js";
import { gistOf, PROMOTION, REPLAN, reachText, titleOf } from "../parts/words.js";
import { useLive } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { Decision } from "./decision.js";
import { Origins } from "./origins.js";

function Why({ request: { reasons, earlier } }: { request: ApprovalRequest }): VNode {
  return (
    <section class="notice accent">
      <h3>Why you are asked</h3>
      {reasons.map(({ message }, index) => (
        <p key={index}>{message}</p>
      ))}
      {earlier.map(({ attemptId, status, at }) => (
        <p key={attemptId}>
          Earlier attempt, {timeText(at)}: {STATUSES[status as Status].label.toLowerCase()}.
        </p>
      ))}
    </section>
  );
}

function Change({ view: { request, capacity } }: { view: RequestView }): VNode {
  const { before, expected, effect, status } = request;
  const outlook = (
    <Outlook before={before} expected={expected} head={status === "pending" ? "Now" : "Before"} />
  );
  if (effect.type === REPLAN && capacity) {
    return (
      <section class="tight">
        <h3>What will change</h3>
        <PlanChanges plan={request} />
        <CapacityBars capacity={capacity} plan={request} />
        <details>
          <summary>Every field, before and after</summary>
          {outlook}
        </details>
      </section>
    );
  }
  return (
    <section class="tight">
      <h3>What will change</h3>
      {(before !== undefined || expected !== undefined) && outlook}
      {before !== undefined && (
        <p class="soft">As read when the agent asked, {timeText(request.requestedAt)}.</p>
      )}
      {expected === undefined && <p class="soft">This action names no state to expect afterwards.</p>}
    </section>
  );
}

export function RequestDetail({ id, next }: { id: string; next: string | undefined }): VNode {
  const { data: view, error } = useLive<RequestView>(`requests/${encodeURIComponent(id)}`);
  if (!view) return <Problem text={error?.message} />;
  const { request, denials } = view;
  const { effect, args, mission } = request;

  return (
    <article class="card request">
      <div class="stack">
        <header class="tight">
          <div>
            <h2 class="title">{titleOf(effect)}</h2>
            <p class="gist">{gistOf(effect)}</p>
          </div>
          <Facts
            facts={{
              Mission: <a href={hrefOf("missions", mission)}>{mission}</a>,
              Agent: request.actor ?? "not named",
              Tool: request.tool,
              "Acts on": effect.targets.join(", "),
              Run: effect.type === PROMOTION && (
                <a href={hrefOf("runs", String(effect.params.run))}>See its diff</a>
              ),
              "Charged to": request.obligation,
            }}
          />
        </header>
        <Why request={request} />
        <Origins reasons={request.reasons} />
        {denials.length > 0 && (
          <section class="notice doubt">
            <h3>Related denials</h3>
            {denials.map((denial) => (
              <div key={denial.id}>
                <p>
                  {denial.owner} said: “{denial.reason}”
                </p>
                <p class="soft">
                  {titleOf(denial.effect)} · {gistOf(denial.effect)}. {reachText(denial)}.
                </p>
              </div>
            ))}
          </section>
        )}
        <Change view={view} />
        {request.parts && (
          <section class="tight">
            <h3>What it amounts to</h3>
            <div class="inset">
              <Value value={request.parts.map(({ type, params }) => ({ [type]: params }))} />
            </div>
          </section>
        )}
        <section class="tight">
          <h3>Exact arguments</h3>
          <div class="inset">
            <Value value={args} />
          </div>
          {JSON.stringify(args) !== JSON.stringify(effect.params) && (
            <details>
              <summary>As the effect {effect.type} reads them</summary>
              <div class="inset">
                <Value value={effect.params} />
              </div>
            </details>
          )}
        </section>
        <p class="digest soft">
          Your answer holds for this digest only: <code>{request.digest}</code>
        </p>
      </div>
      <Decision view={view} next={next} />
    </article>
  );
}
