import type { VNode } from "preact";
import type { RunView } from "../../../src/queries/run.js";
import { agoText, counted } from "../../shared/format.js";
import { PagedList, useSectionPages } from "../parts/paging.js";
import { Blank, Entry, Split } from "../parts/split.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { RunDetail, RunPill, runName } from "./run.js";

export function Runs({ id }: { id?: string }): VNode {
  const { now } = useStanding();
  const pages = useSectionPages<RunView>("runs");
  const list = (
    <PagedList pages={pages} kind="entries" label="Runs" none="No runs yet.">
      {(run) => (
        <Entry key={run.id} href={hrefOf("runs", run.id)} open={run.id === id}>
          <p class="line">
            <strong>{runName(run)}</strong>
            <RunPill run={run} />
          </p>
          <p class="line soft">
            <span>
              {run.mission} · {counted(run.changes.files, "change")}
            </span>
            <time>{agoText(run.startedAt, now)}</time>
          </p>
        </Entry>
      )}
    </PagedList>
  );
  return (
    <Split section="runs" title="Runs" ids={pages.data?.map((run) => run.id) ?? []} id={id} list={list}>
      {id !== undefined && <RunDetail key={id} id={id} />}
      {id === undefined && pages.data && (
        <Blank title="No run is selected">
          In a run, an agent works on a copy. Only work that passes its checks becomes real.
        </Blank>
      )}
    </Split>
  );
}
