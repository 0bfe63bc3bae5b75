import type { Grant } from "@sprag/core";
import { ERASED, isAlias } from "@sprag/core";
import type { VNode } from "preact";
import type { AttentionView } from "../../../src/queries/attention.js";
import type { LimitInUse, OpenBreaker } from "../../../src/queries/gauges.js";
import type { DenialView } from "../../../src/queries/request.js";
import { counted, durationText, numberText, timeText } from "../../shared/format.js";
import { Pill } from "../../shared/status.js";
import { Bar } from "../parts/bars.js";
import { Confirmed, Revoke } from "../parts/confirmed.js";
import { EffectLine } from "../parts/effect-line.js";
import { PagedList, usePages } from "../parts/paging.js";
import { grantedText, grantTermsText, reachText, titleOf, wordOf } from "../parts/words.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { AttentionEntry } from "./entries.js";

interface PanelProps<Item> {
  readonly list: string;
  readonly kind?: string;
  readonly title: string;
  /** Without it, an empty panel is left out. */
  readonly none?: string;
  readonly children: (item: Item) => VNode;
}

function Panel<Item>({ list, kind, title, none, children }: PanelProps<Item>): VNode | null {
  const pages = usePages<Item>(list, kind ? { kind } : {});
  if (!none && !pages.data?.length && !pages.back && !pages.error) return null;
  return (
    <section class="card tight" aria-label={title}>
      <h2>{title}</h2>
      <PagedList pages={pages} label={title} none={none}>
        {children}
      </PagedList>
    </section>
  );
}

const KINDS = [
  { kind: "unknown", title: "Did it happen?", none: "No attempt is in doubt." },
  { kind: "mismatch", title: "Not as expected", none: "No mismatch waits for a review." },
  { kind: "unconsumed", title: "Left half done" },
  { kind: "lapsed,expired", title: "Ran out of time" },
  { kind: "breaker", title: "Tools that keep failing" },
];

const LIFT = {
  label: "Lift",
  question: "The policy will decide again, and may allow it without asking.",
  done: "The denial no longer stands.",
};

function StandingDenial({ denial }: { denial: DenialView }): VNode {
  return (
    <li class="tight">
      <div>
        <EffectLine call={denial} />
        <p>{wordOf(denial)}</p>
        <p class="soft">
          It blocks {reachText(denial)}, since {timeText(denial.at)}.{" "}
          <a href={hrefOf("inbox", denial.requestId)}>
            {denial.amendment || denial.erased ? "See its request" : "Widen it on its request"}
          </a>
        </p>
      </div>
      <Confirmed subject={titleOf(denial)} path={`denials/${denial.id}/lift`} choices={[LIFT]} />
    </li>
  );
}

function StandingGrant({ grant }: { grant: Grant }): VNode {
  return (
    <li class="tight">
      <div>
        <strong>Lets {grantedText(grant)} run without asking</strong>
        <p class="soft">{grantTermsText(grant)}</p>
      </div>
      <Revoke id={grant.id} />
    </li>
  );
}

const keyText = (key: string) => (isAlias(key) ? ERASED : key);

function Limit({ limit: { name, key, used, max, windowMs } }: { limit: LimitInUse }): VNode {
  return (
    <li>
      <p>
        <strong>{name}</strong> {keyText(key)}{" "}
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
          <strong>{name}</strong> {keyText(key)}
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
          {KINDS.map((panel) => (
            <Panel<AttentionView> key={panel.kind} list="attention" {...panel}>
              {(entry) => <AttentionEntry key={`${entry.id} ${entry.name}`} entry={entry} />}
            </Panel>
          ))}
        </div>
        <div class="stack">
          <Panel<OpenBreaker> list="breakers" title="Open breakers" none="No breaker is open.">
            {(breaker) => <Breaker key={`${breaker.key}\n${breaker.name}`} breaker={breaker} />}
          </Panel>
          <Panel<LimitInUse> list="limits" title="Limits in use" none="Nothing counts against a limit.">
            {(limit) => <Limit key={`${limit.key}\n${limit.name}`} limit={limit} />}
          </Panel>
          <Panel<DenialView> list="denials" title="Standing denials" none="No denial stands.">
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
