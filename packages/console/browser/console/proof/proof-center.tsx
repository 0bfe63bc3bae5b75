import type { ComponentChildren, VNode } from "preact";
import type { MissionView } from "../../../src/queries/mission.js";
import { counted, numberText, timeText } from "../../shared/format.js";
import { Pill, StatusCounts, StatusPill } from "../../shared/status.js";
import { Problem, useAction } from "../parts/action.js";
import { groundsText } from "../parts/attempt.js";
import { CapacityBars, PlanChanges } from "../parts/capacity.js";
import { EffectLine } from "../parts/effect-line.js";
import { authorityText } from "../parts/words.js";
import { BASE, download } from "../state/client.js";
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

function FourAnswers({ view }: { view: MissionView }): VNode {
  const { asked, askedMore, plan, answers, attempts, statuses, counts } = view;
  return (
    <div class="questions">
      <Question title="What was asked">
        {asked.length === 0 && <p class="soft">Nothing yet.</p>}
        {asked.map((effect) => (
          <EffectLine key={effect.fingerprint} effect={effect} />
        ))}
        {askedMore && <p class="soft">The timeline has what was asked later.</p>}
      </Question>
      <Question title="What plan won">
        {plan ? (
          <>
            <EffectLine effect={plan.claim.effect}>
              <StatusPill status={plan.status} />
            </EffectLine>
            <PlanChanges plan={plan.claim} />
            <p class="soft">{authorityText(plan.claim.authority)}. It changed no other promise.</p>
          </>
        ) : (
          <p class="soft">No plan has been changed in this mission.</p>
        )}
      </Question>
      <Question title="What the owner decided">
        {answers.length === 0 && <p class="soft">No owner has answered in this mission.</p>}
        {answers.map(({ event, effect }) => {
          const { label, tone, detail } = headlineOf(event);
          return (
            <div key={event.seq}>
              {effect && (
                <EffectLine effect={effect}>
                  <Pill tone={tone}>{label}</Pill>
                </EffectLine>
              )}
              {event.type === "denied" && <p class="soft">{detail}</p>}
            </div>
          );
        })}
        <Earlier shown={answers.length} total={counts.approvals + counts.denials} what="answer" />
      </Question>
      <Question title="What is proved">
        {counts.attempts === 0 && <p class="soft">Nothing has run yet.</p>}
        {counts.attempts > attempts.length && <StatusCounts counts={statuses} />}
        {attempts.map(({ id, status, claim, settlement }) => (
          <div key={id}>
            <EffectLine effect={claim.effect}>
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
  const { approvals, denials, blocks, attempts, receipts } = counts;
  const figures = { Answers: approvals + denials, Blocks: blocks, Attempts: attempts, Receipts: receipts };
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
  const save = (path: string, name: string) => () => action.run(() => download(path, name));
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
          onClick={save(
            `bundle?${new URLSearchParams({ mission })}`,
            `${mission.replace(/[^\w-]+/g, "-")}.jsonl`,
          )}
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
      <Problem text={action.problem} />
    </section>
  );
}

export function ProofCenter({ mission }: { mission: string }): VNode {
  const { data: view, error } = useLive<MissionView>(`proof?${new URLSearchParams({ mission })}`);
  if (!view) return <Problem text={error?.message} />;
  const { complete, startedAt, closedBy, counts, statuses, capacity, plan } = view;
  return (
    <article class="stack">
      <header class="row spread">
        <div>
          <h2 class="title">{mission}</h2>
          <p class="soft">
            Began {timeText(startedAt)}
            {closedBy !== undefined && `, closed by ${closedBy}`}
          </p>
        </div>
        {complete && <StatusCounts counts={statuses} />}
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
          <h3>{plan ? "Capacity, before and after the plan" : "Capacity"}</h3>
          <CapacityBars capacity={capacity} plan={plan?.claim} withNow />
        </section>
      )}
      <Timeline mission={mission} />
      {counts.receipts > 0 && <TakeAway mission={mission} />}
    </article>
  );
}
