import type { ApprovalRequest } from "@sprag/core";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Waiting } from "../../../src/queries/inbox.js";
import { countText } from "../../shared/format.js";
import { PagedList, useSectionPages } from "../parts/paging.js";
import { Blank, Entry, Split } from "../parts/split.js";
import { WaitingLine } from "../parts/waiting-line.js";
import { gistOf, titleOf } from "../parts/words.js";
import { useStanding } from "../state/live.js";
import { hrefOf, hrefWith } from "../state/route.js";
import { Batch } from "./batch.js";
import { clearFilters, currentFilters, FilterBar } from "./filters.js";
import { RequestDetail } from "./request.js";

function NothingOpen({ isFiltered }: { isFiltered: boolean }): VNode {
  const { pending, mine } = useStanding();
  if (pending === 0)
    return (
      <Blank title="You are up to date">When an agent needs your answer, its request appears here.</Blank>
    );
  return (
    <Blank title={`${countText(pending)} waiting, ${countText(mine)} for you`}>
      {isFiltered ? "The filters hide them." : "Choose a request from the list."}
    </Blank>
  );
}

export function Inbox({ id }: { id?: string }): VNode {
  const filters = currentFilters();
  const isFiltered = Object.keys(filters).length > 0;
  const pages = useSectionPages<Waiting>("inbox", filters);
  const rows = pages.data ?? [];
  // An answered request leaves the list. Its place stays, so that the next one is the one that stood below it.
  const [opened, setOpened] = useState<{ id: string; seq: number }>();
  const place =
    rows.find(({ request }) => request.id === id)?.seq ?? (opened?.id === id ? opened?.seq : undefined) ?? 0;
  const after = rows.filter(({ seq }) => seq > place);
  const before = rows.filter(({ seq }) => seq < place);
  const next = [...after, ...before].find(({ mine }) => mine)?.request.id;

  // Each is kept as it was when it was chosen, so that no later wording is answered unseen.
  const [chosen, setChosen] = useState<readonly ApprovalRequest[]>([]);
  const [batch, setBatch] = useState<readonly ApprovalRequest[]>();
  const isChosen = (request: ApprovalRequest) => chosen.some((other) => other.id === request.id);
  const toggle = (request: ApprovalRequest) =>
    setChosen(isChosen(request) ? chosen.filter((other) => other.id !== request.id) : [...chosen, request]);
  useEffect(() => setBatch(undefined), [id]);
  // Nothing stays chosen out of sight.
  useEffect(() => setChosen([]), [JSON.stringify(filters), pages.number]);

  const none = isFiltered ? (
    <>
      No waiting request matches.{" "}
      <button type="button" class="link" onClick={clearFilters}>
        Clear the filters
      </button>
    </>
  ) : (
    "Nothing is waiting."
  );
  const list = (
    <>
      <FilterBar />
      <PagedList pages={pages} kind="entries" label="Waiting requests" none={none}>
        {(waiting) => {
          const { request } = waiting;
          const box = (
            <label class="choose">
              <input
                type="checkbox"
                aria-label={`Choose: ${titleOf(request)} ${gistOf(request)}`}
                checked={isChosen(request)}
                onChange={() => toggle(request)}
              />
            </label>
          );
          return (
            <Entry
              key={request.id}
              href={hrefOf("inbox", request.id)}
              open={!batch && request.id === id}
              aside={box}
              onOpen={() => setBatch(undefined)}
            >
              <WaitingLine waiting={waiting} />
            </Entry>
          );
        }}
      </PagedList>
      {filters.q && (
        <a href={hrefWith("missions", { q: filters.q, id: undefined, from: undefined })}>
          Search past missions too
        </a>
      )}
      {chosen.length > 0 && (
        <div class="row chosen">
          <button
            type="button"
            class="primary"
            onClick={() => [setBatch(chosen), setChosen([]), scrollTo(0, 0)]}
          >
            Answer {chosen.length}…
          </button>
          <button
            type="button"
            onClick={() =>
              setChosen(rows.map((row) => chosen.find((one) => one.id === row.request.id) ?? row.request))
            }
          >
            Choose all
          </button>
          <button type="button" class="link" onClick={() => setChosen([])}>
            None
          </button>
        </div>
      )}
      {rows.length > 0 && chosen.length === 0 && (
        <p class="keys soft">
          <kbd>J</kbd> <kbd>K</kbd> move · <kbd>A</kbd> <kbd>Enter</kbd> approve · <kbd>D</kbd> deny
        </p>
      )}
    </>
  );
  const around = { next: after[0]?.request.id, previous: before.at(-1)?.request.id };
  return (
    <Split
      section="inbox"
      title="Inbox"
      ids={rows.map(({ request }) => request.id)}
      {...{ id, list, around }}
      covered={batch && (() => setBatch(undefined))}
    >
      {batch && <Batch key={batch} chosen={batch} onClose={() => setBatch(undefined)} />}
      {!batch && id !== undefined && (
        <RequestDetail key={id} id={id} next={next} onPlace={(seq) => setOpened({ id, seq })} />
      )}
      {!batch && id === undefined && pages.data && (
        <NothingOpen isFiltered={isFiltered && rows.length === 0} />
      )}
    </Split>
  );
}
