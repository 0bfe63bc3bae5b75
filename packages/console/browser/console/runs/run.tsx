import type { Run } from "@sprag/runs/ledger";
import type { VNode } from "preact";
import { timeText } from "../../shared/format.js";
import { Pill, STATUSES, type Status, type Tone } from "../../shared/status.js";
import { Problem } from "../parts/action.js";
import { Facts, Value } from "../parts/values.js";
import { useLive } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { Diff } from "./diff.js";

const DISPOSITIONS: Readonly<Record<Run["disposition"], { label: string; tone: Tone; meaning: string }>> = {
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
  conflict: {
    label: "Conflict",
    tone: "doubt",
    meaning: "The real state changed while it worked, so nothing of this run became real.",
  },
  open: { label: "Under way", tone: "plain", meaning: "The agent is still working on its copy." },
  abandoned: {
    label: "Abandoned",
    tone: "plain",
    meaning: "It ended before it was decided. Nothing real changed.",
  },
};

export function DispositionPill({ run }: { run: Run }): VNode {
  const { label, tone } = DISPOSITIONS[run.disposition];
  return <Pill tone={tone}>{label}</Pill>;
}

const useRun = (id: string) => useLive<Run>(`runs/${encodeURIComponent(id)}`);

/** A run that was repaired, after those that it repaired in turn. */
function Ancestor({ id }: { id: string }): VNode | null {
  const { data: run } = useRun(id);
  if (!run) return null;
  return (
    <>
      {run.parent && <Ancestor id={run.parent} />}
      <li>
        <a href={hrefOf("runs", id)}>Run {run.number}</a>
        <DispositionPill run={run} />
      </li>
    </>
  );
}

function Version({ number, fingerprint }: { number: number; fingerprint?: string }): VNode {
  return (
    <li>
      <span>Version {number}</span>
      <code class="soft">{fingerprint?.slice(0, 12)}</code>
    </li>
  );
}

function Lineage({ run }: { run: Run }): VNode {
  const role = run.rollbackTo === undefined ? run.parent && "a repair" : `back to version ${run.rollbackTo}`;
  return (
    <section class="tight">
      <h3>Lineage</h3>
      <ol class="lineage" aria-label="Lineage">
        <Version number={run.base.version} fingerprint={run.base.fingerprint} />
        {run.parent && <Ancestor id={run.parent} />}
        <li aria-current="step">
          <strong>
            Run {run.number}
            {role && `, ${role}`}
          </strong>
          <DispositionPill run={run} />
        </li>
        {run.version !== undefined && <Version number={run.version} fingerprint={run.candidate} />}
      </ol>
    </section>
  );
}

function Evidence({ run: { evidence, disposition } }: { run: Run }): VNode {
  return (
    <section class="tight">
      <h3>Evidence</h3>
      {evidence.length === 0 && (
        <p class="soft">
          {disposition === "promoted" ? "Every check of its contract passed." : "No check has failed."}
        </p>
      )}
      {evidence.map(({ check, message, output }, index) => (
        <div key={index} class="notice bad">
          <strong>{check}</strong>
          <p>{message}</p>
          {output && <pre>{output}</pre>}
        </div>
      ))}
    </section>
  );
}

function Deliveries({ run: { deliveries } }: { run: Run }): VNode {
  return (
    <section class="tight">
      <h3>Calls held until promotion</h3>
      <ul class="rows">
        {deliveries.map(({ index, tool, args, status, requestId, message }) => {
          const known = STATUSES[status as Status] as (typeof STATUSES)[Status] | undefined;
          return (
            <li key={index} class="tight">
              <p class="line">
                {requestId ? <a href={hrefOf("inbox", requestId)}>{tool}</a> : <strong>{tool}</strong>}
                <Pill tone={known?.tone}>{known?.label ?? status.replace("_", " ")}</Pill>
              </p>
              <div class="inset">
                <Value value={args} />
              </div>
              {message && <p class="soft">{message}</p>}
            </li>
          );
        })}
      </ul>
    </section>
  );
}

export function RunDetail({ id }: { id: string }): VNode {
  const { data: run, error } = useRun(id);
  if (!run) return <Problem text={error?.message} />;
  const { mission, disposition, requestId, publication } = run;
  return (
    <article class="card stack">
      <header class="tight">
        <div>
          <h2 class="title">Run {run.number}</h2>
          <p class="gist">{DISPOSITIONS[disposition].meaning}</p>
        </div>
        <Facts
          facts={{
            Mission: <a href={hrefOf("missions", mission)}>{mission}</a>,
            Agent: run.actor,
            Started: timeText(run.startedAt),
            Contract: `version ${run.contract.version}`,
            Request: requestId && <a href={hrefOf("inbox", requestId)}>Open it</a>,
          }}
        />
      </header>
      {publication && publication.status !== "done" && (
        <p class="notice doubt">{publication.message ?? "Its remote resources have not been written yet."}</p>
      )}
      <Lineage run={run} />
      <Evidence run={run} />
      {run.candidate && <Diff run={run} />}
      {run.deliveries.length > 0 && <Deliveries run={run} />}
    </article>
  );
}
