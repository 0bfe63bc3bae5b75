import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { MissionView } from "../../../src/queries/mission.js";
import type { Moment } from "../../../src/queries/timeline.js";
import { counted, fileNameOf, listText, numberText, timeText } from "../../shared/format.js";
import { Pill, StatusCounts, StatusPill } from "../../shared/status.js";
import { Problem, Unread, useAction } from "../parts/action.js";
import { groundsText } from "../parts/attempt.js";
import { CapacityBars, PlanChanges } from "../parts/capacity.js";
import { EffectLine } from "../parts/effect-line.js";
import { LabelPill, MISSION_STATUSES } from "../parts/statuses.js";
import { Facts } from "../parts/values.js";
import { authorityText } from "../parts/words.js";
import { type ApiError, BASE, download } from "../state/client.js";
import { useLive } from "../state/live.js";
import { headlineOf, Timeline } from "./timeline.js";

function Question({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="card question" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function Earlier({ shown, total, what }: { shown: number; total: number; what: string }): VNode | null {
  return total > shown ? (
    <p class="soft">The timeline has {counted(total - shown, `earlier ${what}`)}.</p>
  ) : null;
}

function Decided({ moment }: { moment: Moment }): VNode {
  const { event, effect, description } = moment;
  const { label, tone, detail } = headlineOf(moment);
  const byOwner: Partial<Record<typeof event.type, string>> = { settled: "Resolved", claimed: "Granted" };
  const pill = <Pill tone={tone}>{byOwner[event.type] ?? label}</Pill>;
  return (
    <div>
      {effect ? <EffectLine call={{ effect, description }}>{pill}</EffectLine> : <p>{pill}</p>}
      <p class="soft">
        {event.type === "settled"
          ? `${event.resolvedBy} said that it ${event.status === "failed" ? "did not happen" : "happened"}.`
          : detail}
      </p>
    </div>
  );
}

function FourAnswers({ view }: { view: MissionView }): VNode {
  const { asked, askedMore, plan, answers, attempts, statuses, counts } = view;
  return (
    <div class="questions">
      <Question title="What was asked">
        {asked.length === 0 && <p class="soft">Nothing yet.</p>}
        {asked.map((effect) => (
          <EffectLine key={effect.fingerprint} call={{ effect, description: effect.description }} />
        ))}
        {askedMore && <p class="soft">The timeline has what was asked later.</p>}
      </Question>
      <Question title="What plan won">
        {plan ? (
          <>
            <EffectLine call={plan.claim}>
              <StatusPill status={plan.status} />
            </EffectLine>
            {!plan.claim.erased && <PlanChanges plan={plan.claim} />}
            <p class="soft">{authorityText(plan.claim.authority)}. It changed no other promise.</p>
          </>
        ) : (
          <p class="soft">No plan has been changed in this mission.</p>
        )}
      </Question>
      <Question title="What the owner decided">
        {answers.length === 0 && <p class="soft">No owner has answered in this mission.</p>}
        {answers.map((moment) => (
          <Decided key={moment.event.seq} moment={moment} />
        ))}
        <Earlier shown={answers.length} total={counts.decisions} what="answer" />
      </Question>
      <Question title="What is proved">
        {counts.attempts === 0 && <p class="soft">Nothing has run yet.</p>}
        {counts.attempts > attempts.length && <StatusCounts counts={statuses} />}
        {attempts.map(({ id, status, claim, settlement }) => (
          <div key={id}>
            <EffectLine call={claim}>
              <StatusPill status={status} />
            </EffectLine>
            {status !== "verified" && <p class="soft">{groundsText(status, settlement)}</p>}
            {status === "verified" && claim.alreadyTrue && (
              <p class="soft">It was already so before the tool ran.</p>
            )}
          </div>
        ))}
        <Earlier shown={attempts.length} total={counts.attempts} what="attempt" />
      </Question>
    </div>
  );
}

function Counts({ counts }: Pick<MissionView, "counts">): VNode {
  const { decisions, blocks, attempts, receipts } = counts;
  const figures = { Answers: decisions, Blocks: blocks, Attempts: attempts, Receipts: receipts };
  return (
    <dl class="card counts">
      {Object.entries(figures).map(([label, figure]) => (
        <div key={label}>
          <dt class="soft">{label}</dt>
          <dd>{numberText(figure)}</dd>
        </div>
      ))}
    </dl>
  );
}

function TakeAway({ mission }: { mission: string }): VNode {
  const action = useAction();
  const [error, setError] = useState<ApiError>();
  const save = (path: string, name: string) => async () =>
    setError((await action.run(() => download(path, name)))?.error);
  return (
    <section class="card tight">
      <h3>Check it offline</h3>
      <p class="soft">
        Anyone can drop the bundle and the keys into the verifier. It is one file, and needs no network.
      </p>
      <div class="row">
        <button
          type="button"
          disabled={action.busy}
          onClick={save(`bundle?${new URLSearchParams({ mission })}`, `${fileNameOf(mission)}.jsonl`)}
        >
          Download the bundle
        </button>
        <button type="button" disabled={action.busy} onClick={save("keys", "keys.json")}>
          Download the keys
        </button>
        <a class="button" href={`${BASE}verify.html`} download="verify.html">
          Download the verifier
        </a>
      </div>
      <Problem text={error?.message} error={error} />
    </section>
  );
}

export function ProofCenter({ mission }: { mission: string }): VNode {
  const live = useLive<MissionView>(`proof?${new URLSearchParams({ mission })}`);
  const view = live.data;
  if (!view) return <Unread live={live} />;
  const { status, owners, agents, complete, startedAt, closedBy, counts, statuses, capacity, plan } = view;
  const shownPlan = plan?.claim.erased ? undefined : plan?.claim;
  return (
    <article class="stack">
      <header class="tight">
        <div class="row spread">
          <h2 class="title">{mission}</h2>
          <div class="row">
            <LabelPill of={MISSION_STATUSES[status]} />
            {complete && <StatusCounts counts={statuses} />}
          </div>
        </div>
        <Facts
          facts={{
            Began: timeText(startedAt),
            [agents.length > 1 ? "Agents" : "Agent"]: listText(agents),
            [owners.length > 1 ? "Owners" : "Owner"]: listText(owners),
            "Closed by": closedBy,
          }}
        />
      </header>
      {complete ? (
        <>
          <FourAnswers view={view} />
          <Counts counts={counts} />
        </>
      ) : (
        <p class="notice" role="status">
          Counting a long history: {counted(counts.receipts, "receipt")} so far.
        </p>
      )}
      {complete && capacity && (
        <section class="card tight" aria-label="Capacity">
          <h3>{shownPlan ? "Capacity, before and after the plan" : "Capacity"}</h3>
          <CapacityBars capacity={capacity} plan={shownPlan} withNow />
        </section>
      )}
      <Timeline mission={mission} />
      {counts.receipts > 0 && <TakeAway mission={mission} />}
    </article>
  );
}
