import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { MissionEntry } from "../../../src/queries/mission.js";
import { agoText } from "../../shared/format.js";
import { PagedList, usePages } from "../parts/paging.js";
import { Blank, Entry, Split } from "../parts/split.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { ProofCenter } from "./proof-center.js";
import { headlineOf } from "./timeline.js";

export function Missions({ id }: { id?: string }): VNode {
  const { now } = useStanding();
  // Where the list by name starts. Until it is set, the list is of the missions that were active lately.
  const [from, setFrom] = useState<string>();
  const pages = usePages<MissionEntry>(
    from === undefined ? "missions/recent" : "missions",
    from ? { from } : {},
  );

  const list = (
    <>
      <div class="finder">
        <input
          type="search"
          aria-label="Go to a mission's name"
          placeholder="Go to a name"
          maxLength={200}
          value={from ?? ""}
          onInput={({ currentTarget }) => setFrom(currentTarget.value)}
        />
        <button type="button" onClick={() => setFrom(from === undefined ? "" : undefined)}>
          {from === undefined ? "All, A to Z" : "Recent"}
        </button>
      </div>
      <PagedList pages={pages} kind="entries" label="Missions" none="No missions here.">
        {({ name, latest }) => (
          <Entry key={name} href={hrefOf("missions", name)} open={name === id}>
            <strong>{name}</strong>
            <p class="line soft">
              <span>Last step: {headlineOf(latest.event).label.toLowerCase()}</span>
              <time>{agoText(latest.event.at, now)}</time>
            </p>
          </Entry>
        )}
      </PagedList>
    </>
  );
  return (
    <Split
      section="missions"
      title="Missions"
      ids={pages.data?.map(({ name }) => name) ?? []}
      id={id}
      list={list}
    >
      {id !== undefined && <ProofCenter key={id} mission={id} />}
      {id === undefined && pages.data && (
        <Blank title="No mission is open">A mission is one piece of an agent's work, such as a ticket.</Blank>
      )}
    </Split>
  );
}
