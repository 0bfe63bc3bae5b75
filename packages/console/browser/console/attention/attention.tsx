import type { Denial, Grant } from "@sprag/core";
import type { VNode } from "preact";
import type { AttemptView } from "../../../src/queries/attempt.js";
import type { LimitInUse, OpenBreaker } from "../../../src/queries/gauges.js";
import { counted, durationText, numberText, timeText } from "../../shared/format.js";
import { Pill } from "../../shared/status.js";
import { Bar } from "../parts/bars.js";
import { EffectLine } from "../parts/effect-line.js";
import { PagedList, usePages } from "../parts/paging.js";
import { constraintsText, reachText } from "../parts/words.js";
import { useStanding } from "../state/live.js";
import { Confirmed } from "./confirmed.js";
import { Mismatch, Unresolved } from "./doubts.js";

interface PanelProps<Item> {
  readonly list: string;
  readonly title: string;
  readonly none: string;
  readonly children: (item: Item) => VNode;
}

function Panel<Item>({ list, title, none, children }: PanelProps<Item>): VNode {
  const pages = usePages<Item>(list);
  return (
    <section class="card tight" aria-label={title}>
      <h2>{title}</h2>
      <PagedList pages={pages} label={title} none={none}>
        {children}
      </PagedList>
    </section>
  );
}

function StandingDenial({ denial }: { denial: Denial }): VNode {
  return (
    <li class="tight">
      <div>
        <EffectLine effect={denial.effect} />
        <p>
          {denial.owner}: “{denial.reason}”
        </p>
        <p class="soft">
          {reachText(denial)}, since {timeText(denial.at)}.
        </p>
      </div>
      <Confirmed
        path={`denials/${denial.id}/lift`}
        choices={[
          { label: "Lift", question: "The policy will decide again, and may allow it without asking." },
        ]}
      />
    </li>
  );
}

function StandingGrant({ grant }: { grant: Grant }): VNode {
  const { id, effect, where, mission, uses, maxUses, until, owner } = grant;
  return (
    <li class="tight">
      <div>
        <p>
          <strong>{effect.join(", ")}</strong> {where && `where ${constraintsText(where)}`}
        </p>
        <p class="soft">
          From {owner}, in {mission ?? "every mission"}, until {timeText(until)}.{" "}
          {counted(maxUses - uses, "use")} left of {numberText(maxUses)}.
        </p>
      </div>
      <Confirmed
        path={`grants/${id}/revoke`}
        choices={[{ label: "Revoke", question: "An owner will be asked again." }]}
      />
    </li>
  );
}

function Limit({ limit: { name, key, used, max, windowMs } }: { limit: LimitInUse }): VNode {
  return (
    <li>
      <p>
        <strong>{name}</strong> {key}{" "}
        <span class="soft">
          {windowMs === undefined ? "in all" : `in the last ${durationText(windowMs).replace(/^1 /, "")}`}
        </span>
      </p>
      {max === undefined ? (
        <p class="soft">{numberText(used)} used. The policy works out the most for each call.</p>
      ) : (
        <Bar label="Used" used={used} capacity={max} />
      )}
    </li>
  );
}

function Breaker({ breaker: { name, key, failures, retryAt } }: { breaker: OpenBreaker }): VNode {
  const resting = useStanding().now < retryAt;
  return (
    <li>
      <p class="line">
        <span>
          <strong>{name}</strong> {key}
        </span>
        <Pill tone={resting ? "bad" : "doubt"}>{resting ? "Blocking calls" : "On trial"}</Pill>
      </p>
      <p class="soft">
        {counted(failures, "failure")} in a row. One trial call may pass{" "}
        {resting ? `at ${timeText(retryAt)}` : "now"}.
      </p>
    </li>
  );
}

export function Attention(): VNode {
  return (
    <div class="stack">
      <h1>Needs attention</h1>
      <div class="columns">
        <div class="stack">
          <Panel<AttemptView> list="unresolved" title="Did it happen?" none="No attempt is in doubt.">
            {(attempt) => <Unresolved key={attempt.id} attempt={attempt} />}
          </Panel>
          <Panel<AttemptView>
            list="mismatches"
            title="Not as expected"
            none="No mismatch waits for a review."
          >
            {(attempt) => <Mismatch key={attempt.id} attempt={attempt} />}
          </Panel>
        </div>
        <div class="stack">
          <Panel<OpenBreaker> list="breakers" title="Open breakers" none="No breaker is open.">
            {(breaker) => <Breaker key={`${breaker.key}\n${breaker.name}`} breaker={breaker} />}
          </Panel>
          <Panel<LimitInUse> list="limits" title="Limits in use" none="Nothing counts against a limit.">
            {(limit) => <Limit key={`${limit.key}\n${limit.name}`} limit={limit} />}
          </Panel>
          <Panel<Denial> list="denials" title="Standing denials" none="No denial stands.">
            {(denial) => <StandingDenial key={denial.id} denial={denial} />}
          </Panel>
          <Panel<Grant> list="grants" title="Standing grants" none="No grant stands.">
            {(grant) => <StandingGrant key={grant.id} grant={grant} />}
          </Panel>
        </div>
      </div>
    </div>
  );
}
