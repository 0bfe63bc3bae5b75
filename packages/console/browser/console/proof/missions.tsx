import type { VNode } from "preact";
import type { MissionEntry } from "../../../src/queries/mission.js";
import type { Found } from "../../../src/queries/search.js";
import type { Moment } from "../../../src/queries/timeline.js";
import { agoText } from "../../shared/format.js";
import { PagedList, useSectionPages } from "../parts/paging.js";
import { queryOf, SearchBox } from "../parts/search-box.js";
import { Blank, Entry, Split } from "../parts/split.js";
import { LabelPill, MISSION_STATUSES } from "../parts/statuses.js";
import { WaitingLine } from "../parts/waiting-line.js";
import { gistOf, titleOf } from "../parts/words.js";
import { useStanding } from "../state/live.js";
import { currentRoute, hrefOf, setFilters } from "../state/route.js";
import { ProofCenter } from "./proof-center.js";
import { headlineOf } from "./timeline.js";

function MissionLine({
  entry: { name, status, latest, match },
}: {
  entry: MissionEntry & { match?: Moment };
}): VNode {
  const { now } = useStanding();
  const { effect, description } = match?.effect ? match : latest;
  const step = headlineOf(latest).label.toLowerCase();
  return (
    <>
      <p class="line">
        <strong>{name}</strong>
        {status !== "quiet" && <LabelPill of={MISSION_STATUSES[status]} />}
      </p>
      {effect && <p class="soft clamped">{description ?? `${titleOf({ effect })} ${gistOf({ effect })}`}</p>}
      <p class="line soft">
        <span>Last step: {step === "unknown" ? "outcome unknown" : step}</span>
        <time>{agoText(latest.event.at, now)}</time>
      </p>
    </>
  );
}

export function Missions({ id }: { id?: string }): VNode {
  const q = queryOf().trim();
  const byName = currentRoute().params.has("all");
  const pages = useSectionPages<MissionEntry | Found>(
    q ? "search" : byName ? "missions" : "missions/recent",
    q ? { q } : {},
  );

  const list = (
    <>
      <search class="finder">
        <SearchBox label="Search missions and waiting requests" />
        <button type="button" onClick={() => setFilters({ q: undefined, all: byName ? undefined : "true" })}>
          {byName ? "Recent" : "A to Z"}
        </button>
      </search>
      <PagedList
        pages={pages}
        kind="entries"
        label="Missions"
        none={q ? `No match for “${q}”.` : "No missions here."}
        waiting={q ? "Searching. The first search of a long history takes a while." : undefined}
      >
        {(item) =>
          "request" in item ? (
            <Entry key={item.request.id} href={hrefOf("inbox", item.request.id)} open={false}>
              <p class="soft">Waits in the inbox</p>
              <WaitingLine waiting={item} />
            </Entry>
          ) : (
            <Entry key={`mission ${item.name}`} href={hrefOf("missions", item.name)} open={item.name === id}>
              <MissionLine entry={item} />
            </Entry>
          )
        }
      </PagedList>
    </>
  );
  const ids = pages.data?.flatMap((item) => ("request" in item ? [] : item.name)) ?? [];
  return (
    <Split section="missions" title="Missions" ids={ids} id={id} list={list}>
      {id !== undefined && <ProofCenter key={id} mission={id} />}
      {id === undefined && pages.data && (
        <Blank title="No mission is selected">
          A mission is one piece of an agent's work, such as a ticket.
        </Blank>
      )}
    </Split>
  );
}
