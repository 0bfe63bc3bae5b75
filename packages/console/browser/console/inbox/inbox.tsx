import type { ApprovalRequest } from "@sprag/core";
import type { VNode } from "preact";
import { agoText } from "../../shared/format.js";
import { Pill } from "../../shared/status.js";
import { EffectLine } from "../parts/effect-line.js";
import { PagedList, usePages } from "../parts/paging.js";
import { Blank, Entry, Split } from "../parts/split.js";
import { useStanding } from "../state/live.js";
import { hrefOf } from "../state/route.js";
import { asOf } from "./approvals.js";
import { RequestDetail } from "./request.js";

export function Inbox({ id }: { id?: string }): VNode {
  const { now } = useStanding();
  const pages = usePages<ApprovalRequest>("pending");
  const ids = pages.data?.map((request) => request.id) ?? [];
  const next = ids[ids.indexOf(id ?? "") + 1] ?? ids.find((other) => other !== id);

  const list = (
    <>
      <PagedList pages={pages} kind="entries" label="Waiting requests" none="Nothing is waiting for you.">
        {(request) => (
          <Entry key={request.id} href={hrefOf("inbox", request.id)} open={request.id === id}>
            <EffectLine effect={request.effect}>
              {request.quorum > 1 && (
                <Pill>
                  {asOf(now, request).approvals.length} of {request.quorum}
                </Pill>
              )}
            </EffectLine>
            <p class="line soft">
              <span>{request.mission}</span>
              <time>{agoText(request.requestedAt, now)}</time>
            </p>
          </Entry>
        )}
      </PagedList>
      {ids.length > 0 && (
        <p class="keys soft">
          <kbd>J</kbd> <kbd>K</kbd> move · <kbd>A</kbd> <kbd>Enter</kbd> approve · <kbd>D</kbd> deny
        </p>
      )}
    </>
  );
  return (
    <Split section="inbox" title="Inbox" ids={ids} id={id} list={list}>
      {id !== undefined && <RequestDetail key={id} id={id} next={next} />}
      {id === undefined && pages.data && (
        <Blank title="You are up to date">When an agent needs your answer, its request appears here.</Blank>
      )}
    </Split>
  );
}
