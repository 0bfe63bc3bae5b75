import type { VNode } from "preact";
import type { DeliveryView, RunView } from "../../../src/queries/run.js";
import type { RunStatus } from "../../../src/queries/status.js";
import { timeText } from "../../shared/format.js";
import { Pill, STATUSES, type Tone } from "../../shared/status.js";
import { Unread } from "../parts/action.js";
import { EffectLine } from "../parts/effect-line.js";
import { type Label, LabelPill, REQUEST_STATUSES } from "../parts/statuses.js";
import { Facts, Value } from "../parts/values.js";
import { useLive } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { Diff } from "./diff.js";

const RUN_STATUSES: Readonly<Record<RunStatus, { label: string; tone: Tone; meaning: string }>> = {
  promoted: {
    label: "Promoted",
    tone: "proved",
    meaning: "It passed its checks, and its changes became real.",
  },
  quarantined: {
    label: "Quarantined",
    tone: "bad",
    meaning: "It was stopped. Nothing real changed, and nothing was sent.",
  },
  pending: { label: "Waiting", tone: "accent", meaning: "It passed its checks, and waits for an owner." },
  approved: {
    label: "Approved",
    tone: "accent",
    meaning: "An owner approved it. It is decided when its host next takes up its runs.",
  },
  denied: {
    label: "Denied",
    tone: "bad",
    meaning: "An owner denied it. Nothing real changed, and nothing was sent.",
  },
  declined: {
    label: "Declined",
    tone: "doubt",
    meaning: "An owner declined it. Nothing real changed, and nothing was sent.",
  },
  unanswered: {
    label: "Not answered",
    tone: "doubt",
    meaning: "Its request ended with no answer that stands. Nothing real has changed.",
  },
  conflict: {
    label: "Conflict",
    tone: "doubt",
    meaning: "It clashes with a change that was made while it worked. Nothing of this run became real.",
  },
  open: { label: "Under way", tone: "plain", meaning: "It has not ended yet. Nothing real has changed." },
  abandoned: {
    label: "Abandoned",
    tone: "plain",
    meaning: "It ended before it was decided. Nothing real changed.",
  },
};

/** The contract is for agents, so an import has passed no check. */
const IMPORT_MEANINGS: Readonly<Partial<Record<RunStatus, string>>> = {
  promoted: "It brought in the project's own changes, for later runs to start from.",
  pending: "It would bring in the project's own changes. No run starts until an owner has answered.",
};

function meaningOf({ status, imported, branch }: RunView): string {
  if (imported) return IMPORT_MEANINGS[status] ?? RUN_STATUSES[status].meaning;
  // A promotion on a repository leaves the project's own folder as it is.
  return branch && status === "promoted"
    ? "It passed its checks, and was promoted."
    : RUN_STATUSES[status].meaning;
}

export const runName = ({ number, imported }: RunView): string =>
  `Run ${number}${imported ? ", an import" : ""}`;

export function RunPill({ run }: { run: RunView }): VNode {
  const { label, tone } = RUN_STATUSES[run.status];
  return <Pill tone={tone}>{label}</Pill>;
}

const useRun = (id: string) => useLive<RunView>(`runs/${encodeURIComponent(id)}`);

/** A run that was repaired, after those that it repaired in turn. */
function Ancestor({ id }: { id: string }): VNode | null {
  const { data: run } = useRun(id);
  if (!run) return null;
  return (
    <>
      {run.parent && <Ancestor id={run.parent} />}
      <li>
        <a href={hrefOf("runs", id)}>Run {run.number}</a>
        <RunPill run={run} />
      </li>
    </>
  );
}

function Version({ number }: { number: number }): VNode {
  return <li>Version {number}</li>;
}

function Lineage({ run }: { run: RunView }): VNode {
  const role = run.rollbackTo === undefined ? run.parent && "a repair" : `back to version ${run.rollbackTo}`;
  return (
    <section class="tight">
      <h3>Lineage</h3>
      <ol class="lineage" aria-label="Lineage">
        <Version number={(run.began ?? run.base).version} />
        {run.parent && <Ancestor id={run.parent} />}
        <li aria-current="step">
          <strong>
            {runName(run)}
            {role && `, ${role}`}
            {run.began && `, merged with version ${run.base.version}`}
          </strong>
          <RunPill run={run} />
        </li>
        {run.version !== undefined && <Version number={run.version} />}
        {run.repairs?.map(({ id, number }) => (
          <li key={id}>
            <a href={hrefOf("runs", id)}>Run {number}, its repair</a>
          </li>
        ))}
      </ol>
    </section>
  );
}

/** What was wrong. A finding also tells the agent how to mend it, which is nothing for an owner to do. */
function findingText({ code, check, message }: RunView["evidence"][number]): string {
  if (code === "conflict")
    return message
      .replace(/^Canonical state/, "The real state")
      .replace(/ (?:A repair finds|Merge the two changes|Run again,|Repair it,) [^.]+\.$/, "");
  if (code === "check") return message.slice(Math.max(0, message.lastIndexOf(`The check "${check}"`)));
  const hasAdvice = ["protected_path", "required_path", "limit", "secret", "unsealable"].includes(code);
  return hasAdvice ? message.replace(/(?<=\.) [^.]+\.$/, "") : message;
}

function Evidence({ run: { evidence, status, imported } }: { run: RunView }): VNode {
  return (
    <section class="tight">
      <h3>Evidence</h3>
      {evidence.length === 0 && (
        <p class="soft">
          {imported
            ? "An import is no agent's work, so the contract does not judge it."
            : status === "promoted"
              ? "Every check of its contract passed."
              : "No check has failed."}
        </p>
      )}
      {evidence.map((finding, index) => (
        <div key={index} class="notice bad">
          <p>{findingText(finding)}</p>
          {finding.output && <pre class="output">{finding.output}</pre>}
        </div>
      ))}
    </section>
  );
}

const DELIVERIES: Readonly<Record<DeliveryView["status"], Label>> = {
  ...STATUSES,
  ...REQUEST_STATUSES,
  queued: { label: "Not sent yet" },
  cancelled: { label: "Cancelled" },
  blocked: { label: "Blocked", tone: "doubt" },
  in_progress: { label: "Waits for its turn" },
};

function Deliveries({ run: { deliveries } }: { run: RunView }): VNode {
  return (
    <section class="tight">
      <h3>Calls held until promotion</h3>
      <ul class="rows">
        {deliveries.map(({ index, tool, args, effect, description, status, requestId, message, erased }) => {
          const pill = <LabelPill of={DELIVERIES[status]} />;
          return (
            <li key={index} class="tight">
              {effect ? (
                <EffectLine call={{ effect, description }}>{pill}</EffectLine>
              ) : (
                <p class="line">
                  <strong>{tool}</strong>
                  {pill}
                </p>
              )}
              {message && <p class="soft">{message}</p>}
              {requestId && <a href={hrefOf("inbox", requestId)}>Open its request</a>}
              <details open={!effect}>
                <summary>The arguments of {tool}</summary>
                <div class="inset">{erased ? "They have been erased." : <Value value={args} />}</div>
              </details>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

export function RunDetail({ id }: { id: string }): VNode {
  const live = useRun(id);
  const run = live.data;
  if (!run) return <Unread live={live} />;
  const { mission, status, refusal, requestId, publication } = run;
  return (
    <article class="card stack">
      <header class="tight">
        <div>
          <h2 class="title">{runName(run)}</h2>
          <p class="gist">{meaningOf(run)}</p>
          {run.erased && <p>Its paths, its evidence and its files have been erased.</p>}
          {refusal?.reason && (
            <p>
              {refusal.owner} said: “{refusal.reason}”
            </p>
          )}
        </div>
        <Facts
          facts={{
            Mission: <a href={hrefOf("missions", mission)}>{mission}</a>,
            Agent: run.actor,
            Started: timeText(run.startedAt),
            Project: run.project,
            Contract: run.imported ? undefined : `version ${run.contract.version}`,
            Request: requestId && <a href={hrefOf("inbox", requestId)}>Open it</a>,
          }}
        />
      </header>
      {status === "promoted" && publication && publication.status !== "done" && (
        <p class="notice doubt">{publication.message ?? "Its remote resources have not been written yet."}</p>
      )}
      {run.branch && (
        <div class="notice">
          <p>It is on this branch, and reaches the project's own folder only when it is applied or merged.</p>
          <code>{run.branch}</code>
        </div>
      )}
      <Lineage run={run} />
      <Evidence run={run} />
      {run.candidate && <Diff run={run} />}
      {run.deliveries.length > 0 && <Deliveries run={run} />}
      <details>
        <summary>Ids and fingerprints</summary>
        <div class="inset">
          <Value value={{ run: id, base: run.base.fingerprint, candidate: run.candidate ?? null }} />
        </div>
      </details>
    </article>
  );
}
